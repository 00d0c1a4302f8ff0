"""The earlier studies that `warm_start` names, loaded and checked."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mbmo.errors import InputError, listing, require
from mbmo.study.results import Results, load
from mbmo.trials import Definition
from mbmo.trials.journal import journal_of

logger = logging.getLogger("mbmo")

FilePath = str | os.PathLike[str]
WarmStart = FilePath | Results | Sequence[FilePath | Results] | None


def earlier_studies(
    warm_start: WarmStart, definition: Definition, storage: FilePath | None
) -> tuple[Results, ...]:
    """The studies to learn from. Each has a result, and shares a parameter and an objective with the new one."""
    if warm_start is None:
        return ()
    studies: dict[object, Results] = {}  # one that is named twice counts once
    for source in warm_start if isinstance(warm_start, list | tuple) else [warm_start]:
        key, study = (source, source) if isinstance(source, Results) else _loaded(source, storage)
        _require_overlap(source, "parameter", study.space.parameters, definition.space.parameters)
        _require_overlap(source, "objective", study.goals.objectives, definition.goals.objectives)
        if study.has_result:
            studies[key] = study
        else:
            logger.warning("warm_start: %s has no result to learn from", source)
    return tuple(studies.values())


def _loaded(source: Any, storage: FilePath | None) -> tuple[Path, Results]:
    accepted = "the path of a journal or a results folder, a Study, loaded results, or a list of them"
    require(isinstance(source, str | os.PathLike), "warm_start", accepted, source)
    path = journal_of(source).resolve()
    if storage is not None and path == Path(storage).expanduser().resolve():
        raise InputError(
            f"warm_start names this study's own journal, {path}; leave it out to resume that study, "
            "or store the new one elsewhere"
        )
    try:
        return path, load(path)
    except InputError as error:
        raise InputError(f"warm_start: {error}") from None


def _require_overlap(
    source: object, kind: str, theirs: Mapping[str, object], ours: Mapping[str, object]
) -> None:
    if not theirs.keys() & ours.keys():
        raise InputError(
            f"warm_start: {source} shares no {kind} with this study; it has {listing(theirs)}, "
            f"and this study has {listing(ours)}"
        )
