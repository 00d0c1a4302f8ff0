"""`tune` and `run`."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from mbmo.errors import require
from mbmo.methods import Method
from mbmo.space import Categorical, Predicate
from mbmo.study import Study
from mbmo.study.baselines import Initial
from mbmo.study.warm_start import WarmStart
from mbmo.trials import Bounds, Objective
from mbmo.tuning.interrupts import deferred_interrupt
from mbmo.tuning.loop import INTERRUPTED, SPACE_USED_UP, Loop
from mbmo.tuning.plan import Callback, Plan
from mbmo.tuning.progress import progress_display
from mbmo.workers import Cluster, DaskWorkers, LocalWorkers, as_workers
from mbmo.workers.launchers import refuse_relaunch
from mbmo.workers.live.objective import WithTrial, takes_trial
from mbmo.workers.package import pickled

logger = logging.getLogger("mbmo")


def tune(
    objective: Callable[..., Any],
    space: Mapping[str, Any],
    objectives: Mapping[str, Objective | str],
    *,
    budget: int | None = None,
    time_budget: float | None = None,
    workers: Any = None,
    cluster: str | os.PathLike[str] | None = None,
    trial_timeout: float | Callable[[Study], float] | None = None,
    trial_memory: float | None = None,
    batch_size: int | None = None,
    remeasure: bool = False,
    callbacks: Sequence[Callback] = (),
    progress: bool = False,
    prune_checkpoints: bool = False,
    method: Method | str = "ehvi",
    constraints: Mapping[str, Bounds] | None = None,
    storage: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    initial_size: int | None = None,
    fingerprint: Mapping[str, Any] | None = None,
    max_steps: int | None = None,
    min_steps: int | None = None,
    resumable: bool = False,
    partial_results: bool | None = None,
    initial: Initial = None,
    allowed: Predicate | None = None,
    warm_start: WarmStart = None,
    check_noise: bool | None = None,
) -> Study:
    """Search a space for the best trade-offs among one or more objectives.

    This makes a `Study` and evaluates its trials with `run`. Ctrl-C ends the run and returns the study so far.

    Parameters
    ----------
    objective : callable
        `objective(params)` gets a dict with a value for each active parameter. It returns a dict with a number
        for each objective and constraint, or just the number if there is only one. Other keys are kept in
        `trial.extras`, as JSON values. If it has a second parameter without a default, or `trial=None`, it also
        gets a `LiveTrial`, to report its steps and to be stopped early.
    space : dict
        The parameters by name, each a `Real`, `Integer`, `Ordinal` or `Categorical`. A list stands for its
        choices, a `range` for an `Integer`, and a single value for a constant.
    objectives : dict
        One to 20 objectives by name, each `"min"`, `"max"` or an `Objective`.
    budget : int, default=None
        The number of evaluations, including those of earlier runs of the study. If there is no `time_budget`
        either, it is 100.
    time_budget : float, default=None
        The seconds of wall time, including those of earlier runs. Trials that are still running at the end are
        stopped, and keep only what they have reported.
    workers : int, str, dask Client or workers object, default=None
        Where trials run: a number of local processes, a dask `Client`, a dask scheduler's address, or a
        `LocalWorkers`, `DaskWorkers`, `Cluster` or `InDriver`. The default is a process for each available core,
        but no more than `batch_size` or, without that, an eighth of `budget` (at least two).
    cluster : str or path, default=None
        A cluster profile, to run trials in batch jobs instead of on `workers`. See `Cluster`.
    trial_timeout : float or callable, default=None
        The seconds of wall time after which a trial is stopped, or a function of the study that returns them.
        They include its runs before a pause.
    trial_memory : float, default=None
        The bytes of resident memory that a trial and its child processes may use, with the loaded data.
        It is checked about every 50 ms, and a trial that uses more fails.
    batch_size : int, default=None
        Propose this many trials at a time, and wait for all of them. By default, a worker gets a new trial as
        soon as it is free.
    remeasure : bool, default=False
        Whether to spend the end of the budget, up to 15%, on repeating the trials of the Pareto front. Their
        values become the means of all measurements, geometric ones with `log=True`. A repeat uses one evaluation.
    callbacks : list of callable, default=()
        Each is called as `callback(study, trial)` once for a trial: when it has ended or, if it is left paused,
        when the run does. It can end the run with `study.stop()`, as `StopWhenStalled` does.
    progress : bool, default=False
        Whether to show a progress bar. If standard error is a file, it gets occasional lines instead.
    prune_checkpoints : bool, default=False
        Whether to delete the checkpoints that the callbacks of `mbmo.frameworks` have saved, as soon as neither
        the front nor a resumption can need them. No other file is touched.
    method : str or method object, default="ehvi"
        What proposes the trials: `"ehvi"`, `"parego"`, `"sms-ego"`, `"eps-ego"`, `"mspot"` or `"random"`, or an
        object such as an `EHVI` with other settings.
    constraints : dict, default=None
        Bounds `(low, high)` on returned values that are not objectives, as in `{"memory": (None, 2e9)}`. Trials
        outside the bounds are left off the front, and the search avoids them.
    storage : str or path, default=None
        The journal, a file to which every result is written. If it exists, its study is resumed. A journal
        of another study is refused, or moved to `no-results-1` if it has no result. Trials' folders that the
        journal does not know are moved aside too, so that a new trial finds no old checkpoint.
    seed : int, default=None
        Seeds the search. By default it is random, or that of the resumed journal. Equal results lead to equal
        trials if there is no `time_budget`, and either one worker or a `batch_size`.
    initial_size : int, default=None
        The number of trials in the space-filling design that comes before the method. The default is the number
        of parameters plus 3, and at most 13.
    fingerprint : dict, default=None
        Whatever else the results depend on, such as `{"data": checksum}`. A journal whose results have another
        fingerprint is refused.
    max_steps : int, default=None
        The last step of a full training, if trials report their steps. By default, the longest learning curve so
        far counts as a full training.
    min_steps : int, default=None
        No trial is stopped before this step.
    resumable : bool, default=False
        Whether the objective can carry on after `trial.resume_step`, from a checkpoint that it saves in
        `trial.folder` before each report. Trials are then paused instead of stopped, and a lost one carries on.
    partial_results : bool, default=None
        Whether a step before the end, or a `fidelity` below the top, gives a model that you could take. By
        default it does, unless the objective returns the objectives that it also reports and none of them is a
        cost. Then the returned value is the result, and a trial that was stopped has none.
    initial : list of dict, default=None
        Configurations to evaluate first, after the parameters' defaults, and once per study. A parameter that is
        left out takes its default, or else the middle of its range or its first choice.
    allowed : callable, default=None
        `allowed(params)` returns whether a configuration may be evaluated. It is called thousands of times for
        each proposal, so it should be fast. It is an error if it forbids the defaults, an entry of `initial`, or
        200,000 random configurations in a row. A queued or lost trial that it now forbids is dropped.
    warm_start : str, path, Results or list, default=None
        Earlier studies for the models to learn from: journals, results folders or studies. Their trials use no
        budget, and are never on the new front. Trials with a choice that no longer exists are left out, and so
        are those more than three widths beyond a narrowed range. Earlier failures count only once a new trial
        has failed too, since you may have fixed the cause.
    check_noise : bool, default=None
        Whether to repeat a trial to test for noise. By default this is done if the results look noisy. If the
        repeat differs, the front is chosen by a model's estimates instead of the measured values. The default
        makes no test if the method has no Gaussian process, or if the objective returns its own standard error
        as `<name>_se`. There is never one if trials report their steps, or if the budget covers the whole space.

    Returns
    -------
    Study
        The trials and their Pareto front. Its `stop_reason` says why the run ended.

    Raises
    ------
    InputError
        If an argument is invalid, or the journal belongs to another study.
    RunError
        If the run gives no result, for example because its first trials all fail with the same exception.
        Also if the journal is in use by another study.

    Examples
    --------
    >>> import mbmo
    >>> def train(params):
    ...     return {"error": 1 / params["trees"], "size": params["trees"]}
    >>> space = {"trees": mbmo.Integer(1, 8)}
    >>> study = mbmo.tune(train, space, {"error": "min", "size": "min"}, budget=8, workers=1)
    >>> study.pick("size", limits={"error": 0.25}).params
    {'trees': 4}
    """
    refuse_relaunch()
    study = Study(
        space,
        objectives,
        method=method,
        constraints=constraints,
        storage=storage,
        seed=seed,
        initial_size=initial_size,
        fingerprint=fingerprint,
        max_steps=max_steps,
        min_steps=min_steps,
        resumable=resumable,
        partial_results=partial_results,
        initial=initial,
        allowed=allowed,
        warm_start=warm_start,
        check_noise=check_noise,
    )
    return run(
        study,
        objective,
        budget=budget,
        time_budget=time_budget,
        workers=workers,
        cluster=cluster,
        trial_timeout=trial_timeout,
        trial_memory=trial_memory,
        batch_size=batch_size,
        remeasure=remeasure,
        callbacks=callbacks,
        progress=progress,
        prune_checkpoints=prune_checkpoints,
    )


def run(
    study: Study,
    objective: Callable[..., Any],
    *,
    budget: int | None = None,
    time_budget: float | None = None,
    workers: Any = None,
    cluster: str | os.PathLike[str] | None = None,
    trial_timeout: float | Callable[[Study], float] | None = None,
    trial_memory: float | None = None,
    batch_size: int | None = None,
    remeasure: bool = False,
    callbacks: Sequence[Callback] = (),
    progress: bool = False,
    prune_checkpoints: bool = False,
) -> Study:
    """Evaluate the trials of an existing study until its budget is spent.

    Use it to continue a study, or to start one to which you have added results. Ctrl-C ends the run and returns
    the study so far.

    Parameters
    ----------
    study : Study
        The study to continue. The evaluations and seconds that it has had count towards the budgets.
    objective, budget, time_budget, workers, cluster, trial_timeout, trial_memory
        As for `tune`.
    batch_size, remeasure, callbacks, progress, prune_checkpoints
        As for `tune`.

    Returns
    -------
    Study
        The study that was given. Its `stop_reason` says why the run ended.

    Raises
    ------
    InputError
        If an argument is invalid.
    RunError
        If the run gives no result, or the journal is in use by another study.

    Examples
    --------
    >>> import mbmo
    >>> study = mbmo.Study({"x": mbmo.Real(0, 1)}, {"loss": "min"})
    >>> known = study.add({"x": 0.5}, {"loss": 0.25})
    >>> mbmo.run(study, lambda params: params["x"] ** 2, budget=3, workers=1).evaluations
    3
    """
    refuse_relaunch()
    require(callable(objective), "the objective", "a function of the parameters", objective)
    plan = Plan(
        budget, time_budget, trial_timeout, trial_memory, batch_size, remeasure, callbacks, prune_checkpoints
    )
    if cluster is not None:
        require(workers is None, "workers", "left out if there is a cluster", workers)
        workers = Cluster(cluster)
    workers = as_workers(plan.default_workers if workers is None else workers)
    if isinstance(workers, LocalWorkers | DaskWorkers | Cluster):
        for name, parameter in study.space.parameters.items():
            if isinstance(parameter, Categorical):
                pickled(parameter.choices, f"a choice of parameter {name!r}")

    is_live = takes_trial(objective)
    study.stop_reason = ""
    with ExitStack() as stack:
        stack.enter_context(study.exclusive())
        interrupted = stack.enter_context(deferred_interrupt())
        pool = stack.enter_context(workers.start(WithTrial(objective) if is_live else objective))
        show_progress = stack.enter_context(progress_display(study, plan)) if progress else lambda: None
        study.end_run(Loop(study, pool, plan, interrupted, is_live).run(show_progress))
    early = study.stop_reason in (INTERRUPTED, SPACE_USED_UP)
    logger.log(logging.WARNING if early else logging.INFO, "the run has stopped: %s", study.stop_reason)
    return study
