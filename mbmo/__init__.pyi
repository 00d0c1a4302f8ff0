from .benchmark.comparison import bench
from .errors import InputError, MbmoError, RunError
from .infill import (
    EI,
    LCB,
    NSGA2,
    AdditiveEpsilon,
    BulkSearch,
    ExpectedHypervolumeImprovement,
    FocusSearch,
    HypervolumeContribution,
    Mean,
)
from .methods import EHVI, MSPOT, SMSEGO, EpsEGO, ParEGO, RandomSearch
from .space import Categorical, Integer, Real
from .study import Study
from .surrogates import GaussianProcess, RandomForest
from .tasks.fronts import portfolio
from .trials import Objective, Outcome, State, Trial
from .tuning import run, tune
from .workers import DaskWorkers, LocalWorkers, timed

__all__ = [
    "EHVI",
    "EI",
    "LCB",
    "MSPOT",
    "NSGA2",
    "SMSEGO",
    "AdditiveEpsilon",
    "BulkSearch",
    "Categorical",
    "DaskWorkers",
    "EpsEGO",
    "ExpectedHypervolumeImprovement",
    "FocusSearch",
    "GaussianProcess",
    "HypervolumeContribution",
    "InputError",
    "Integer",
    "LocalWorkers",
    "MbmoError",
    "Mean",
    "Objective",
    "Outcome",
    "ParEGO",
    "RandomForest",
    "RandomSearch",
    "Real",
    "RunError",
    "State",
    "Study",
    "Trial",
    "bench",
    "portfolio",
    "run",
    "timed",
    "tune",
]
