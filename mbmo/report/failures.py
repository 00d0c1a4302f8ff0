"""The trials without a result, by cause, and what their configurations share."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlogy

from mbmo.arrays import Mask
from mbmo.report.labels import counted, is_numeric, label, listed, shown
from mbmo.report.table import grouping_of
from mbmo.space import Space
from mbmo.study import Results
from mbmo.trials import State, Trial

MAX_CAUSES = 12
MAX_LINE, MAX_EXAMPLE = 240, 3000  # characters
MAX_CONDITIONS = 2  # conditions that describe the trials of one cause
MIN_EVIDENCE = 4  # the log-likelihood ratio of a condition, beyond the log of the number that were tried

# What differs between messages of one cause: addresses, paths and numbers, but not exit codes or signals.
VARYING = re.compile(
    r"(0x[0-9a-f]+|(?<![\w/])/[\w./-]+|"
    r"(?<!code )(?<!signal )(?<!\d)-?\d(?:[\d,.]*\d)?(?:e[-+]?\d+)?(?: ?[KMGT]iB)?)"
)


@dataclass(frozen=True)
class Cause:
    title: str
    trials: list[Trial]
    shared: str
    example: str


@dataclass(frozen=True)
class _Condition:
    text: str
    holds: Mask
    alternatives: int = 1  # how many conditions of its form it was chosen among


def causes(results: Results) -> list[Cause]:
    """The causes of failure, the commonest first. Lost trials come last: their configurations are not at fault."""
    alike = defaultdict(list)
    for trial in results.trials:
        if trial.state in (State.FAILED, State.TIMEOUT, State.LOST):
            alike[trial.state, *VARYING.split(_headline(trial))[::2]].append(trial)
    groups = sorted(alike.values(), key=lambda trials: (trials[0].state == State.LOST, -len(trials)))
    ended = [trial for trial in results.trials if trial.state not in (State.RUNNING, State.LOST)]
    columns = _columns(results.space, ended) if groups else []
    return [
        Cause(_title(trials), trials, _shared(results.space, columns, ended, trials), _example(trials[0]))
        for trials in groups[:MAX_CAUSES]
    ]


def _headline(trial: Trial) -> str:
    """The first and the last line of a trial's message, since a program's output has the cause at its end."""
    first, *rest = trial.message.strip().splitlines() or [str(trial.state)]
    if trial.time_limit is not None and trial.state == State.TIMEOUT:
        return "stopped at the time limit"
    return " ".join(line.strip()[:MAX_LINE] for line in (first, *rest[-1:]))


def _title(trials: list[Trial]) -> str:
    parts = zip(*(VARYING.split(_headline(trial)) for trial in trials), strict=True)
    return "".join(texts[0] if len(set(texts)) == 1 else "…" for texts in parts)


def _example(trial: Trial) -> str:
    text, half = "\n\n".join(filter(None, [trial.message, trial.traceback])), MAX_EXAMPLE // 2
    return text if len(text) <= MAX_EXAMPLE else f"{text[:half]}\n…\n{text[-half:]}"


def _columns(space: Space, trials: list[Trial]) -> list[tuple[str, Any]]:
    """The trials' values of each parameter, and their hosts.

    A column has numbers, with NaN where the parameter is inactive; or labels, with None.
    """
    columns = [("host", np.array([trial.host for trial in trials], dtype=object))]
    for name, parameter in space.parameters.items():
        if is_numeric(parameter):
            columns.append((name, np.array([trial.params.get(name) for trial in trials], dtype=float)))
        else:
            labels = [label(trial.params[name]) if name in trial.params else None for trial in trials]
            columns.append((name, np.array(labels, dtype=object)))
    return columns


def _shared(space: Space, columns: list[tuple[str, Any]], ended: list[Trial], trials: list[Trial]) -> str:
    """The conditions that set these trials apart from the others, if chance cannot explain them."""
    if trials[0].state == State.LOST:
        return ""
    hit = np.isin([trial.number for trial in ended], [trial.number for trial in trials])
    within, texts = np.ones(len(ended), dtype=bool), []
    for _ in range(MAX_CONDITIONS):
        candidates = [each for name, column in columns for each in _conditions(name, column, hit & within)]
        scores = [_evidence(c.holds[within], hit[within]) - math.log(c.alternatives) for c in candidates]
        if not candidates or max(scores) < MIN_EVIDENCE + math.log(len(candidates)):
            break
        best = candidates[np.argmax(scores)]
        within &= best.holds
        texts.append(best.text)

    sentences = []
    if texts:
        count = int((within & hit).sum())
        sentences.append(
            f"{'All' if count == len(trials) else f'{count:,} of them'} have {' and '.join(texts)}, "
            f"as do {(within & ~hit).sum():,} of the other {counted(int((~hit).sum()), 'trial')}."
        )
    if (name := grouping_of(space)) and not (texts and within[hit].all()):
        counts = Counter(label(trial.params[name]) for trial in trials).most_common()
        sentences.append(f"By {name}: {', '.join(f'{choice} {count:,}' for choice, count in counts)}.")
    return " ".join(sentences)


def _conditions(name: str, column: Any, hit: Mask) -> Iterator[_Condition]:
    """The conditions on one column that hold for all or most of the `hit` rows."""
    if column.dtype == object:
        choices = [choice for choice, _ in Counter(column[hit]).most_common() if choice is not None]
        holds, count = np.zeros(len(column), dtype=bool), len(set(column))
        for size, choice in enumerate(choices[:5], start=1):
            holds = holds | (column == choice)
            if holds[hit].mean() > 0.5:
                yield _Condition(f"{name} = {listed(choices[:size])}", holds, math.comb(count, size))
    elif np.isfinite(column[hit]).mean() > 0.5:
        values = np.sort(column[hit & np.isfinite(column)]).tolist()
        for skipped in {0, len(values) // 10, len(values) // 4}:
            low, high = values[skipped], values[-1 - skipped]
            yield _Condition(f"{name} ≥ {shown(low)}", column >= low)
            yield _Condition(f"{name} ≤ {shown(high)}", column <= high)


def _evidence(holds: Mask, hit: Mask) -> float:
    """The log-likelihood ratio of a higher rate of hits where a condition holds, against one rate for all."""

    def likelihood(rows: Mask) -> float:
        counts = np.array([rows.sum(), (~rows).sum()])
        return float(xlogy(counts, counts / len(rows)).sum())

    if holds.all() or hit[holds].mean() <= hit.mean():
        return 0.0
    return likelihood(hit[holds]) + likelihood(hit[~holds]) - likelihood(hit)
