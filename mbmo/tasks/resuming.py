"""Opening a task's study in a folder that may hold earlier results, and finding its task again later."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mbmo.errors import InputError
from mbmo.files import write_whole
from mbmo.folder import FILES, JOURNAL
from mbmo.space import Predicate
from mbmo.study import Results, Study, load, stored_results
from mbmo.tasks.costs import COSTS, TRAINING_TIME, Cost
from mbmo.tasks.data import Dataset
from mbmo.tasks.ensembles.members import ENSEMBLE
from mbmo.tasks.folder import BASELINE, is_of_a_task
from mbmo.tasks.learners import LEARNERS
from mbmo.tasks.metrics import Metric
from mbmo.tasks.origin import FILE as ORIGIN
from mbmo.tasks.origin import Origin
from mbmo.tasks.problems import problem_of
from mbmo.tasks.records import Learner
from mbmo.tasks.search import task_study
from mbmo.tasks.split import Split
from mbmo.tasks.task import Task

logger = logging.getLogger("mbmo")

SET_ASIDE = "first-split", "second-split"  # subfolders for old results; 0.2 may have taken the first


@dataclass(frozen=True)
class Request:
    """What is to be tuned, and how."""

    solvers: Sequence[str] | None = None
    metric: str | Metric | None = None
    cost: Cost = TRAINING_TIME
    seed: int = 0
    method: str = "ehvi"
    warm_start: Sequence[Results] = ()


def read_for(folder: Path | None, origin: Origin) -> Dataset:
    """The data as the folder's results have read it, unless those are from an earlier release and leak."""
    stored = stored_results(folder / JOURNAL) if folder else None
    if not (folder and stored and is_of_a_task(stored)):
        return origin.read()
    if _split_version(stored) < Split.VERSION:
        earlier = _dataset_of(stored, origin)
        today = replace(
            origin, task="regression" if earlier.is_regression else origin.task or "classification"
        ).read()
        return earlier if _still_holds(earlier, today) else today
    if (
        (folder / ORIGIN).exists()
        and (saved := Origin.load(folder)).options == origin.options
        and not origin.schema
    ):
        origin = replace(origin, schema=saved.schema, split=saved.split)
    dataset = origin.read()
    if origin.schema and not origin.split and dataset.checksum() != stored.fingerprint["data"]:
        raise InputError(f"{folder} holds results for other data or other columns; choose another --out")
    return dataset


def open_study(
    request: Request, dataset: Dataset, origin: Origin | None = None, folder: Path | None = None
) -> Study:
    """The task's study, new or resumed from the folder. Without a folder nothing is stored."""
    stored = stored_results(folder / JOURNAL) if folder else None
    if stored and not is_of_a_task(stored):
        raise InputError(f"{folder} holds results that are not from mbmo tune; choose another --out")
    version = dataset.release or Split.VERSION
    task = Task(
        problem_of(dataset, request.seed, version),
        request.solvers,
        request.metric,
        request.cost,
        request.seed,
    )
    earlier, space, allowed = list(request.warm_start), None, None
    if stored and folder and _split_version(stored) < version:  # `read_for` has found that its split leaks
        earlier.append(_set_aside(folder))
    elif stored:
        searched = _searched(stored)
        absent = [learner for learner in searched if not learner.is_installed]
        kept = [*task.learners, *searched]  # a journal's space cannot lose a choice
        space = task.space_of([learner for learner in LEARNERS.values() if learner in kept])
        allowed = _forbidding(absent) if absent else None
    storage, fingerprint = folder and folder / JOURNAL, _fingerprint(dataset, request.seed, version)
    study = task_study(
        task, request.method, earlier, space, storage=storage, fingerprint=fingerprint, allowed=allowed
    )
    if folder and origin:
        origin.save(folder, dataset)
        write_whole(folder / BASELINE, json.dumps({task.metric.name: task.baseline()[1].value}).encode())
    return study


def stored_task(results: Results, origin: Origin, solvers: Sequence[str]) -> tuple[Task, Dataset]:
    """The task that these results were measured on."""
    dataset, seed = _dataset_of(results, origin), results.fingerprint["seed"]
    metric, cost = results.goals.objectives
    return Task(
        problem_of(dataset, seed, _split_version(results)), solvers, metric, COSTS[cost], seed
    ), dataset


def _searched(stored: Results) -> list[Learner]:
    names = stored.space.describe().get("solver", {}).get("choices", [])
    return [learner for learner in LEARNERS.values() if learner.name in names]


def _forbidding(absent: Sequence[Learner]) -> Predicate:
    """A predicate that forbids ensembles and the learners that are not installed.

    A forbidden trial is neither retried nor measured again, and leaves the front to what can be trained.
    """
    for learner in absent:
        logger.warning(
            "the extra %r is not installed, so trials of the solver %s are kept but left off the front, "
            "as are ensembles; resume with the extra to bring them back",
            learner.extra,
            learner.name,
        )
    names = {ENSEMBLE, *(learner.name for learner in absent)}
    return lambda params: params["solver"] not in names


def _dataset_of(results: Results, origin: Origin) -> Dataset:
    version = _split_version(results)
    if version < Split.VERSION:
        task = "regression" if results.goals.main in ("rmse", "mae", "r2") else "classification"
        origin = replace(origin, task=task, time=origin.time if version > 1 else None, schema=None)
    dataset = origin.read(release=version if version < Split.VERSION else None)
    if _fingerprint(dataset, results.fingerprint["seed"], version) != results.fingerprint:
        raise InputError(
            f"{origin.data} or its test file no longer has the rows that the results were tuned on"
        )
    return dataset


def _fingerprint(dataset: Dataset, seed: int, version: int) -> dict[str, Any]:
    """What a journal must match to be resumed: the data, and the seed and the version that decide the split."""
    data = {"data": dataset.checksum(), "test data": dataset.test and dataset.test.checksum(), "seed": seed}
    return data | ({} if version == 1 else {"split": version})


def _split_version(results: Results) -> int:
    return int(results.fingerprint.get("split", 1))


def _still_holds(earlier: Dataset, today: Dataset) -> bool:
    """Whether results on an earlier release's labels, columns and split are honest by today's rules."""
    rows = len(today.labels)
    kept_together = earlier.groups if earlier.release == 1 else earlier.inseparable()
    counts = [rows if ids is None else len(np.unique(ids)) for ids in (kept_together, today.inseparable())]
    columns = [set(getattr(each.features, "columns", ())) for each in (earlier, today)]
    labels = [
        (len(each.labels), len(np.unique(each.labels)), each.times is None, each.weights is None)
        for each in (earlier, today)
    ]
    return counts[0] <= counts[1] and columns[0] <= columns[1] and labels[0] == labels[1]


def _set_aside(folder: Path) -> Results:
    """Move the folder's results into a subfolder, and return them.

    The journal moves last, so that after an interruption the folder is set aside again.
    """
    place = folder / SET_ASIDE[(folder / SET_ASIDE[0] / JOURNAL).exists()]
    place.mkdir(exist_ok=True)
    for name in sorted([*FILES, ORIGIN], key=lambda name: name == JOURNAL):
        if (folder / name).exists():
            (folder / name).replace(place / name)
    logger.warning(
        "the earlier results were measured on other columns or on a split that leaks, so they cannot be compared "
        "with new ones; they are now in %s, and the search starts from their best configurations",
        place,
    )
    return load(place / JOURNAL)
