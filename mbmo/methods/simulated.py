"""SMS-EGO and ε-EGO: an indicator of the lower confidence bound, with simulated evaluations for a batch."""

from dataclasses import dataclass
from typing import ClassVar

from mbmo.infill import EI, LCB, AdditiveEpsilon, Criterion, HypervolumeContribution
from mbmo.methods.batch import Batch, ModelBased, bounds
from mbmo.methods.blocks import blocks


@dataclass(frozen=True)
class _Simulated(ModelBased):
    """A method that adds each pending point's bound to the front as if observed, and keeps a block's models."""

    criterion: Criterion = LCB()
    unsuitable = (EI,)
    indicator: ClassVar[type[HypervolumeContribution | AdditiveEpsilon]]

    def fill(self, batch: Batch, n: int) -> None:
        criterion = self.indicator(self.criterion) if isinstance(self.criterion, LCB) else self.criterion
        bound = getattr(criterion, "bound", LCB())
        for block in blocks(batch, n):
            front, pending = block.front, block.pending
            while len(batch.points) < block.end:
                front = front.adding(bounds(bound, block.models, pending))
                pending = batch.add_best(criterion, block.models.predict, front)


@dataclass(frozen=True)
class SMSEGO(_Simulated):
    """SMS-EGO: proposes the point whose lower confidence bound adds most hypervolume to the front.

    Parameters
    ----------
    criterion : Criterion, default=LCB()
        `LCB` or `Mean` sets the bound of `HypervolumeContribution`. A criterion of all objectives at once
        replaces that indicator. With one objective, `EI` replaces the default.
    surrogate : Surrogate, default=GaussianProcess()
        As for `EHVI`.
    optimizer : InfillOptimizer, default=BulkSearch()
        As for `EHVI`.
    """

    indicator = HypervolumeContribution


@dataclass(frozen=True)
class EpsEGO(_Simulated):
    """ε-EGO: proposes the point whose lower confidence bound gains most in the additive ε-indicator.

    Parameters
    ----------
    criterion : Criterion, default=LCB()
        `LCB` or `Mean` sets the bound of `AdditiveEpsilon`. A criterion of all objectives at once replaces
        that indicator. With one objective, `EI` replaces the default.
    surrogate : Surrogate, default=GaussianProcess()
        As for `EHVI`.
    optimizer : InfillOptimizer, default=BulkSearch()
        As for `EHVI`.
    """

    indicator = AdditiveEpsilon
