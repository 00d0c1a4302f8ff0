"""What a model's quality can be traded against."""

from dataclasses import dataclass

from mbmo.errors import listing, require
from mbmo.trials import Objective

PREDICTED_ROWS = 1000  # a prediction time is given for so many rows
PREPROCESSING = "preprocessing"  # an extra: the part of a size or a prediction time that is not the learner's
INSTANT = 0.005  # seconds: below this a fit's time is mostly overhead and noise


@dataclass(frozen=True)
class Cost:
    option: str
    name: str  # of the objective
    label: str
    unit: str  # for a column's heading
    objective: Objective
    spec: str  # to format a value


TRAINING_TIME = Cost(
    "train-time", "seconds", "training time", "seconds", Objective(log=True, cost=True, enough=INSTANT), ".4f"
)
PREDICTION_TIME = Cost(
    "predict-time", "predict_seconds", "prediction time", "seconds per 1,000 rows", Objective(log=True), ".5f"
)
SIZE = Cost("size", "bytes", "size", "bytes", Objective(log=True), ",.0f")
COSTS = {cost.name: cost for cost in (TRAINING_TIME, PREDICTION_TIME, SIZE)}


def named_cost(option: str) -> Cost:
    options = {cost.option: cost for cost in COSTS.values()}
    key = str(option).strip().lower().replace("_", "-")
    require(key in options, "cost", f"one of {listing(options)}", option)
    return options[key]
