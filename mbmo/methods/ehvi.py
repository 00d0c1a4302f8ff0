"""The default method: expected hypervolume improvement."""

from dataclasses import dataclass

from mbmo.arrays import spans
from mbmo.infill import EI, LCB, Criterion, ExpectedHypervolumeImprovement
from mbmo.infill.warped import WarpedImprovement, warped, warped_front
from mbmo.methods.batch import Batch, ModelBased, medians

NEAR = 0.05  # the margin of a reference point beyond the front, as a share of its range
FAR = 0.15  # the margin of a reference point beyond all trials, as a share of their range
TINY = 0.05  # of an objective's range: a front within this is searched on the models' own scales
EXPLORING = 0.85  # the share of the budget after which every point refines the known front
ACCURATE = 0.02  # of the front's range: models with smaller errors count as accurate


@dataclass(frozen=True)
class Step:
    """A step of the acquisition schedule. Some explore, since models of few trials are overconfident."""

    far: bool = False  # the reference point is beyond all trials, and not just beyond the front
    inflation: float = 1.0  # the factor on the models' standard deviations
    probing: bool = False  # the search is only among changes of a single parameter of a front trial


PLAIN, WIDE, PROBE = Step(), Step(far=True), Step(far=True, inflation=2, probing=True)
BOLD, BOLD_AND_WIDE = Step(inflation=2.5), Step(far=True, inflation=2.5)
# The schedules: while the models predict new results poorly, once they predict them well, and at the end.
SEARCHING = (PLAIN, WIDE, PROBE, BOLD, PLAIN, WIDE, PROBE, BOLD_AND_WIDE)
FILLING = (PLAIN,) * 7 + (BOLD_AND_WIDE,)
FINISHING = (Step(inflation=1.2),)
# With noise, one more result hardly lowers a standard deviation. So the last points rely more on the means.
HARVESTING = (Step(inflation=0.5), Step(far=True, inflation=0.5))


@dataclass(frozen=True)
class EHVI(ModelBased):
    """Expected hypervolume improvement, the default method.

    It fits one model per objective, and proposes the point that is expected to add most hypervolume to the
    front. While it chooses the next point of a batch, it takes its predictions for the earlier ones as results.

    Parameters
    ----------
    criterion : Criterion, default=ExpectedHypervolumeImprovement()
        Scores a candidate on all objectives at once. With one objective, `EI` replaces the default.
    surrogate : Surrogate, default=GaussianProcess()
        The regressor that predicts an objective. Each model of a study is a copy of it.
    optimizer : InfillOptimizer, default=BulkSearch()
        Searches the space for the best score.
    """

    criterion: Criterion = ExpectedHypervolumeImprovement()
    unsuitable = (EI, LCB)

    def fill_for_one_objective(self, batch: Batch, n: int) -> None:
        # Early stopping makes a poor trial cheap, so the exploring steps pay with one objective too.
        # With noise, the best observed value is too optimistic, and `fill` uses the predicted one.
        if (batch.history.is_stepped or batch.history.is_noisy) and not isinstance(self.criterion, LCB):
            self.fill(batch, n)
        else:
            super().fill_for_one_objective(batch, n)

    def fill(self, batch: Batch, n: int) -> None:
        history = batch.history
        models, pending = batch.modeller.objectives, history.running
        # With noise the observed front is too optimistic, and no point would be expected to improve on it.
        expected = batch.modeller.expected_front()
        near = batch.front(expected.max(axis=0) + NEAR * spans(expected), expected)
        far = batch.front(batch.modeller.worst() * (1 + FAR), expected)
        # A reference point close to a small front would let it collapse to one end.
        small = len(expected) < 2 * history.objectives
        first = history.evaluations
        finish = EXPLORING * (first + history.evaluations_left)
        may_fill = first < finish and not history.is_stepped
        accurate = may_fill and batch.modeller.predicts_recent(ACCURATE * spans(expected))
        batch.modeller.is_inaccurate = may_fill and not accurate
        last = HARVESTING if history.is_noisy else FINISHING
        criterion, scales = self.criterion, None
        # A user's criterion expects the objectives' own scales. Warping a wide front costs more than it gains.
        is_tiny = batch.modeller.is_inaccurate and expected.max(axis=0).min() < TINY
        if is_tiny and history.objectives > 1 and type(criterion) is ExpectedHypervolumeImprovement:
            criterion, scales = WarpedImprovement(), models.predict(history.points[:1])
            near, far = warped_front(near, scales), warped_front(far, scales)
        for number in range(first, first + n):
            believed = warped(medians(models, pending), scales) if scales else medians(models, pending)
            models, near, far = models.believing(pending), near.adding(believed), far.adding(believed)
            schedule = last if number >= finish else FILLING if accurate else SEARCHING
            step = schedule[number % len(schedule)]
            predict = models.widened(step.inflation).predict
            front = far if step.far or small else near
            # Exploring steps ignore an objective's limit, or regions predicted to be beyond it would never be
            # sampled.
            pending = batch.add_best(criterion, predict, front, step.probing, step != PLAIN, per_second=True)
