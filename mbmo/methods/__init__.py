"""The ways of proposing a batch of points."""

from mbmo.errors import listing, require, require_methods
from mbmo.methods.batch import ModelBased
from mbmo.methods.ehvi import EHVI
from mbmo.methods.history import History, Method
from mbmo.methods.mspot import MSPOT
from mbmo.methods.parego import ParEGO
from mbmo.methods.random_search import RandomSearch
from mbmo.methods.simulated import SMSEGO, EpsEGO

__all__ = [
    "EHVI",
    "METHODS",
    "MSPOT",
    "SMSEGO",
    "EpsEGO",
    "History",
    "Method",
    "ModelBased",
    "ParEGO",
    "RandomSearch",
]

METHODS: dict[str, Method] = {
    "ehvi": EHVI(),
    "parego": ParEGO(),
    "sms-ego": SMSEGO(),
    "eps-ego": EpsEGO(),
    "mspot": MSPOT(),
    "random": RandomSearch(),
}
"""The methods that can be chosen by name, each with its default parts."""


def as_method(method: Method | str, objectives: int = 1) -> Method:
    """The method of this name, or the given object once it is checked for this number of objectives."""
    if isinstance(method, str):
        require(method in METHODS, "method", f"one of {listing(METHODS)}", method)
        return METHODS[method]
    require_methods("method", method, "propose")
    if isinstance(method, ModelBased) and objectives > 1:
        method.check_for_several_objectives()
    return method
