"""Model-based multi-objective hyperparameter tuning. __init__.pyi lists the public names."""

import lazy_loader

# Names load on first use: worker processes and `mbmo --help` need few of them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
