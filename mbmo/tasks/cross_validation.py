"""The cross-validator of `mbmo tune` and of the scikit-learn estimators. It reports as it goes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple, TypeVar

from mbmo.workers import LiveTrial

Measured = TypeVar("Measured")


class Report(NamedTuple):
    step: int
    values: dict[str, Any]
    seconds: float | None = None
    is_last: bool = False  # although the folds could go on


def cross_validate(
    folds: Sequence[Iterable[Measured]],
    side_by_side: bool,
    summarise: Callable[[Sequence[Measured]], Report | None],
    trial: LiveTrial | None,
) -> tuple[Sequence[Measured], bool]:
    """Run the folds, and return the last measurements and whether the study has stopped the trial.

    Each fold trains and validates as it is iterated. Models that grow in stages do so `side_by_side`, and
    `summarise` gets each fold's newest measurement. Otherwise the folds take turns, and it gets all so far.
    """
    rounds: Iterator[Sequence[Measured]] = (
        zip(*folds, strict=True) if side_by_side else accumulate([each] for each in chain(*folds))
    )
    measured: Sequence[Measured] = ()
    for measured in rounds:
        if not (report := summarise(measured)):
            continue
        # Without its checkpoint, a resumed trial has to pass its earlier steps again.
        if trial and report.step >= trial.resume_step:
            trial.report(report.step, report.values, report.seconds)
            if trial.should_stop():
                return measured, True
        if report.is_last:
            break
    return measured, False
