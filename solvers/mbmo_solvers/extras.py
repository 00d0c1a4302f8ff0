"""The optional dependencies, for `mbmo` too. pyproject.toml has an extra for each."""

from importlib.util import find_spec

MODULES = {
    "libsvm": "libsvm",
    "optuna": "optuna",
    "pictures": "vl_convert",
    "pymoo": "pymoo",
    "torch": "torch",
}


class MissingExtraError(ModuleNotFoundError):
    """An optional dependency is missing. The message says which extra to install, and how."""


def has_extra(extra: str) -> bool:
    """Whether the extra is installed. The check imports nothing."""
    spec = find_spec(MODULES[extra])
    # A folder of the user's that is called libsvm counts as a package too, but one without an origin.
    return spec is not None and spec.origin is not None


def require_extras(purpose: str, *extras: str) -> None:
    if missing := [extra for extra in extras if not has_extra(extra)]:
        names = f"extra{'s' if len(missing) > 1 else ''} {' and '.join(map(repr, missing))}"
        command = f'pip install ".[{",".join(missing)}]"'
        raise MissingExtraError(f"{purpose} needs the {names}; in a clone of mbmo, run: {command}")
