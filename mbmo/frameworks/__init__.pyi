from .keras import KerasCallback
from .lightgbm import LightGBMCallback
from .lightning import LightningCallback
from .script_trial import ScriptTrial
from .shared_trial import SharedTrial
from .transformers import TransformersCallback
from .xgboost import XGBoostCallback

__all__ = [
    "KerasCallback",
    "LightGBMCallback",
    "LightningCallback",
    "ScriptTrial",
    "SharedTrial",
    "TransformersCallback",
    "XGBoostCallback",
]
