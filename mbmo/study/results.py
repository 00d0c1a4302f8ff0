"""What a study has found, in the user's units."""

import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mbmo.errors import InputError, is_number, listing, require
from mbmo.space import Space
from mbmo.study.effects import Effects
from mbmo.study.estimates import Estimates
from mbmo.study.growth import HypervolumeGrowth
from mbmo.study.notebook import TrialList, study_as_html
from mbmo.study.picking import Rule, estimate_of, front_of
from mbmo.trials import Goals, Ledger, State, Trial
from mbmo.trials.journal import Journal, journal_of
from mbmo.trials.measurements import Measurements

if TYPE_CHECKING:
    import pandas as pd

Reference = Mapping[str, float] | Sequence[float] | None


def load(path: str | os.PathLike[str]) -> "Results":
    """Read the results in a journal. The file is not changed, and its study may still be running.

    Parameters
    ----------
    path : str or path
        The `storage` of a study, or a results folder of the `mbmo` command.

    Returns
    -------
    Results
        The trials so far. A choice that is an object, such as a class or a function, is replaced by one
        that prints like it.

    Raises
    ------
    InputError
        If the file is not a journal or has no trial yet.

    Examples
    --------
    >>> import mbmo
    >>> study = mbmo.Study({"x": mbmo.Real(0, 1)}, {"loss": "min"}, storage="study.jsonl")
    >>> known = study.add({"x": 0.5}, {"loss": 0.25})
    >>> mbmo.load("study.jsonl").best.values
    {'loss': 0.25}
    """
    journal = journal_of(path)
    if Path(path).is_dir() and not journal.is_file():
        raise InputError(f"{path} is not a folder of results: it has no {journal.name}")
    return Results(Ledger.read(journal))


def stored_results(journal: Path) -> "Results | None":
    """The results in a journal that a run may resume, or None if there is no such file or no result in it."""
    if not (journal.is_file() and any(Journal(journal).read(only="open"))):
        return None
    results = load(journal)
    return results if results.has_result else None


class Results:
    """The trials of a study and their Pareto front, in your own units.

    `load` returns one, and every `Study` is one.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._denoised = ledger, Estimates(ledger)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self._ledger.trials)} trials, {len(self.front)} on the front>"

    def _repr_html_(self) -> str:
        return study_as_html(self.front, self._ledger)

    @property
    def space(self) -> Space:
        """The search space."""
        return self._ledger.space

    @property
    def goals(self) -> Goals:
        return self._ledger.goals

    @property
    def fingerprint(self) -> Mapping[str, Any]:
        """The `fingerprint` that the study was given, or an empty dict."""
        return self._ledger.definition.fingerprint

    @property
    def max_steps(self) -> int | None:
        """The last step of a full training, or `None` if it was not given."""
        return self._ledger.training.max_steps

    @property
    def resumable(self) -> bool:
        """Whether trials can be paused and continued."""
        return self._ledger.training.resumable

    @property
    def partial_results(self) -> bool:
        """Whether a step before the end counts as a result."""
        return self._ledger.partial_results

    @property
    def trials_folder(self) -> Path:
        """The folder that holds each trial's own. It may not exist."""
        return self._ledger.root

    @property
    def trials(self) -> list[Trial]:
        """All trials, in the order of their numbers and whatever their state."""
        return TrialList(self._ledger.trials, self._ledger)

    @property
    def results(self) -> list[Trial]:
        """The ok trials, and a copy of a trial for each of its reports that is on the front."""
        return self._ledger.results(now=True)

    @property
    def seed(self) -> int:
        """The seed of the search, also if it was chosen at random."""
        return self._ledger.seed

    @property
    def clock(self) -> float:
        """Seconds since the study began, without the time between runs."""
        return self._ledger.last_time

    @property
    def counts(self) -> Counter[State]:
        """The number of trials in each state, as in `counts["failed"]`."""
        ensembles = sum(bool(self._ledger.trials[number].values) for number in self.voided)
        return self._ledger.states - Counter({State.OK: ensembles})

    @property
    def has_result(self) -> bool:
        return self._ledger.has_result

    @property
    def evaluations(self) -> int:
        """How much of the budget has been used: the repeats, and the trials that are neither running nor lost."""
        return self._ledger.evaluations

    @property
    def repeats(self) -> Counter[int]:
        """The number of repeats by trial number, including those that gave no result."""
        return self._ledger.repeats

    @property
    def voided(self) -> set[int]:
        """The numbers of the trials that use no budget and teach nothing: a program's faults, and ensembles."""
        return self._ledger.voided

    @property
    def measurements(self) -> Measurements:
        """The values as workers measured them, and the workers' speed factors."""
        return self._ledger.measurements

    @property
    def front(self) -> list[Trial]:
        """The Pareto front: the non-dominated trials within all limits and constraints.

        It is sorted by the first objective, best first. A trial that has reported its steps may appear several
        times, each with the `values` of one `step`. Trials are compared by their `estimate`.
        """
        return TrialList(front_of(self.results, self.goals, self._denoised.by_number()), self._ledger)

    @property
    def is_noisy(self) -> bool:
        """Whether the test for noise has repeated a trial and got a different result."""
        return bool(self._denoised.by_number())

    def estimate(self, trial: Trial) -> dict[str, float]:
        """Estimate a trial's values without noise.

        If the study `is_noisy`, the estimate is from a Gaussian process of all trials. For a step of a learning
        curve that goes up and down, it is from the neighbouring steps.

        Parameters
        ----------
        trial : Trial
            One of the study's trials.

        Returns
        -------
        dict
            A number for each objective. Without either kind of noise, these are the trial's `values`.
        """
        return dict(estimate_of(trial, self._denoised.by_number()))

    @property
    def best(self) -> Trial:
        """The best trial of a study with one objective.

        Raises
        ------
        InputError
            If the study has several objectives, or its front is empty.
        """
        if len(objectives := self.goals.objectives) > 1:
            raise InputError(
                f"no one trial is best in {listing(objectives)}; use study.front or study.pick()"
            )
        return self.pick(self.goals.main)

    def pick(
        self,
        objective: str | None = None,
        *,
        within: Mapping[str, float] | None = None,
        limits: Mapping[str, float] | None = None,
    ) -> Trial:
        """Choose one trial from the Pareto front.

        Parameters
        ----------
        objective : str, default=None
            The objective in which the trial should be best. By default the knee is chosen: the trial with the
            best sum of the objectives, each scaled to [0, 1] over the trials that are considered.
        within : dict, default=None
            Consider only trials that are this close to the best one within `limits`, as in `{"error": 0.005}`.
        limits : dict, default=None
            Consider only trials that are no worse than these values, as in `{"seconds": 10}`.

        Returns
        -------
        Trial
            An entry of `front`.

        Raises
        ------
        InputError
            If no trial of the front meets the conditions.
        """
        return Rule(self.goals, objective, within, limits).pick(self.front, self._denoised.by_number())

    def hypervolume(self, reference: Reference = None, *, until: float = math.inf) -> float:
        """Compute the volume that the front dominates. An objective with `log=True` counts in powers of ten.

        Parameters
        ----------
        reference : dict or list, default=None
            The reference point in the objectives' units, by name or in their order. The default is each
            objective's `limit`, or else a tenth of the range beyond its worst value, ignoring extreme values. To
            compare studies, give them the same reference.
        until : float, default=inf
            Leave out the results that came later than this many seconds into the study.

        Returns
        -------
        float
            The hypervolume. For a large front in four or more objectives, it is estimated by sampling, with a
            standard error of at most 0.8%. That starts at 2,500 points in five objectives, and at 33 in ten.
        """
        growth = self.growth(reference)
        return float(growth.volumes(growth.ended_by(until))[0])

    def hypervolume_curve(
        self, reference: Reference = None, max_points: int = 200
    ) -> list[tuple[Trial, float]]:
        """Compute how the hypervolume grew during the study.

        Parameters
        ----------
        reference
            As for `Results.hypervolume`.
        max_points : int, default=200
            The largest number of points to return. They are evenly spaced, and include the last.

        Returns
        -------
        list of (Trial, float)
            Trials that improved the front, each with the hypervolume after it.
        """
        growth = self.growth(reference)
        trials, counts = growth.steps(max_points)
        return list(zip(trials, growth.volumes(counts).tolist(), strict=True))

    def importances(self, trial: Trial | None = None) -> "pd.DataFrame":
        """Estimate how much each parameter matters for each objective, from a Gaussian process of all trials.

        Starting from the best trial, each parameter alone is moved over the range in which it was tried. Its
        importance is its share of the variance that these changes cause, in the logarithm with `log=True`. Failed
        and diverged trials are left out, and the step stays as in that trial.

        Parameters
        ----------
        trial : Trial, default=None
            The trial to start from. By default, the best in the first objective that is not the cost.

        Returns
        -------
        pandas.DataFrame
            A row for each parameter, the most important first, and a column for each objective, which sums to 1.
            NaN is where the trials cannot tell: for a parameter that is inactive in that trial, or has shown no
            effect in the narrow range that was tried, and for a whole objective if there are too few results or
            they cannot be predicted.
        """
        import pandas as pd  # slow to import

        effects, names = self.effects(trial), list(self.goals.objectives)
        columns = {name: {p: e.importance for p, e in effects.on(name).items()} for name in names if effects}
        frame = pd.DataFrame(columns, index=list(self.space.parameters), columns=names, dtype=float)
        return frame.sort_values(self.goals.main, ascending=False, kind="stable")

    def effects(self, trial: Trial | None = None) -> Effects | None:
        """The profiles behind `importances`, or None while there is no trial to start from."""
        if trial is None:
            goals, estimates = self.goals, self._denoised.by_number()
            results = [result for result in self.results if result.number not in self.voided]
            # While no trial is within the limits, the parameters matter all the more.
            losses = [goals.objectives[goals.main].sign * result.values[goals.main] for result in results]
            if front := front_of(results, goals, estimates):
                trial = Rule(goals, goals.main).pick(front, estimates)
            elif results:
                trial = results[np.argmin(losses)]
        else:
            is_own = isinstance(trial, Trial) and trial.number < len(self._ledger.trials)
            require(is_own, "trial", "one of the study's trials", trial)
        return Effects(self._ledger, trial) if trial else None

    def at_step(self, trial: Trial, step: int) -> Trial:
        """A copy of a trial with the values that it has reported at this step."""
        return self._ledger.at_step(trial, step)

    def growth(self, reference: Reference = None) -> HypervolumeGrowth:
        return HypervolumeGrowth(self._ledger, self._read_reference(reference))

    def to_frame(self, trials: Sequence[Trial] | None = None) -> "pd.DataFrame":
        """Make a table with a row for each trial.

        Parameters
        ----------
        trials : list of Trial, default=None
            The trials to include, such as `study.front`. By default, all.

        Returns
        -------
        pandas.DataFrame
            The columns are `number`, `state`, `finished`, the objectives, `param_<name>`, the extras and
            `message`. Where they apply, there are also `baseline`, `forbidden`, `step`, `last_step`,
            `<objective>_se`, `<objective>_estimate`, `repeats` and `host`.
        """
        from mbmo.study.frames import to_frame  # pandas is slow to import, and not needed to tune

        trials = self._ledger.trials if trials is None else trials
        frame = to_frame(trials, self._ledger)
        if estimates := self._denoised.by_number():
            for name in self.goals.objectives:
                column = [estimates.get(trial.number, trial.values).get(name, np.nan) for trial in trials]
                frame.insert(
                    frame.columns.get_loc(name) + 1, f"{name}_estimate", column, allow_duplicates=True
                )
        return frame

    def _read_reference(self, reference: Reference) -> dict[str, float] | None:
        if reference is None:
            return None
        objectives = self.goals.objectives
        accepted = f"a number for each of {listing(objectives)}, positive on a log scale"
        require(
            hasattr(reference, "__len__") and len(reference) == len(objectives),
            "reference",
            accepted,
            reference,
        )
        named = dict(reference if isinstance(reference, Mapping) else zip(objectives, reference, strict=True))
        for name, objective in objectives.items():
            value = named.get(name, np.nan)
            require(is_number(value) and (value > 0 or not objective.log), "reference", accepted, reference)
        return named
