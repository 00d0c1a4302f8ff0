"""Model-based multi-objective hyperparameter tuning. __init__.pyi lists the public names."""

import lazy_loader

# Names load on first use: worker processes and `mbmo --help` need few of them.
__getattr__, _, _names = lazy_loader.attach_stub(__name__, __file__)
# Optuna is optional, and `import *` and `help` load every name that is listed.
__all__ = [name for name in _names if "optuna" not in name.lower() and name != "integrations"]


def __dir__() -> list[str]:
    return __all__
