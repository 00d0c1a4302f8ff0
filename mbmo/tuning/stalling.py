"""A callback that ends a run which has stopped getting better."""

from dataclasses import dataclass

from mbmo.errors import is_number, require, require_count
from mbmo.study import Study
from mbmo.trials import Trial

CHECKS = 10  # per `patience` trials, since hypervolume is costly in many objectives


@dataclass(frozen=True)
class StopWhenStalled:
    """Stops when the last `patience` trials have added less than the share `tolerance` of the hypervolume."""

    patience: int = 50
    tolerance: float = 1e-3

    def __post_init__(self) -> None:
        require_count("patience", self.patience)
        require(
            is_number(self.tolerance) and 0 <= self.tolerance < 1, "tolerance", "in [0, 1)", self.tolerance
        )

    def __call__(self, study: Study, trial: Trial) -> None:
        beyond = study.ledger.counted - self.patience
        if beyond <= 0 or beyond % max(self.patience // CHECKS, 1):
            return
        ended = sorted(
            trial.finished or 0 for trial in study.trials if trial.state not in ("running", "lost")
        )
        earlier, now = study.hypervolume(until=ended[beyond - 1]), study.hypervolume()
        if earlier > 0 and now - earlier <= self.tolerance * now:
            study.stop(f"the hypervolume has stalled for {self.patience} trials")
