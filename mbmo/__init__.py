"""Model-based multi-objective hyperparameter tuning. __init__.pyi lists the public names."""

from typing import Any

import lazy_loader

from mbmo_solvers.extras import require_extras

__version__ = "0.3.0"

# Names load on first use: worker processes and `mbmo --help` need few of them.
_load, _, _names = lazy_loader.attach_stub(__name__, __file__)
# Optuna is optional, and `import *` and `help` load every name that is listed.
_NEED_OPTUNA = ("OptunaSampler", "from_optuna")
__all__ = [name for name in _names if name not in (*_NEED_OPTUNA, "integrations")]


def __getattr__(name: str) -> Any:
    if name in _NEED_OPTUNA:
        require_extras(f"mbmo.{name}", "optuna")
    return _load(name)


def __dir__() -> list[str]:
    return __all__
