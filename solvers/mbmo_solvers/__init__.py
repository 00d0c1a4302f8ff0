"""The learners that mbmo tunes, as scikit-learn estimators. __init__.pyi lists the public names."""

import lazy_loader

# A worker that fits one family of learners need not load the other.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
