"""Workers whose trials each get the folds of the front as it is when they start."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

from mbmo.integrations.folds import RIVALS
from mbmo.space import Params
from mbmo.study import Study
from mbmo.trials import Outcome
from mbmo.workers import Limits, ObjectiveFunction, Pool, Slot, Workers


@dataclass(frozen=True)
class Informed:
    workers: Workers
    study: Study
    folds: int

    @contextmanager
    def start(self, objective: ObjectiveFunction) -> Iterator[Pool]:
        with self.workers.start(objective) as pool:
            yield _InformedPool(pool, self)


@dataclass(frozen=True)
class _InformedPool:
    pool: Pool
    source: Informed

    def __str__(self) -> str:
        return str(self.pool)

    def slots(self) -> Sequence[Slot]:
        return self.pool.slots()

    def submit(self, params: Params, limits: Limits, slot: Slot | None = None) -> Future[Outcome]:
        rivals = [trial.extras["folds"] for trial in self.source.study.front]
        complete = [folds for folds in rivals if len(folds["fit_time"]) == self.source.folds]
        return self.pool.submit(params | {RIVALS: complete}, limits, slot)
