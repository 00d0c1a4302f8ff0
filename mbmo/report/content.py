"""All that a page shows, as JSON values. The page's script only selects among them, and draws."""

from itertools import combinations
from typing import Any

from mbmo.errors import is_number
from mbmo.report import answers, learning
from mbmo.report.data import described_data
from mbmo.report.failures import causes
from mbmo.report.progress import Progress
from mbmo.report.specs.common import CONFIG, PALETTE, Chart, shared_params
from mbmo.report.specs.effects import effect_panels
from mbmo.report.specs.front import front_chart
from mbmo.report.specs.over_time import curves_chart, progress_chart, timeline_chart
from mbmo.report.specs.parallel import parallel_chart
from mbmo.report.strengths import effects_of, strengths
from mbmo.report.subject import Subject
from mbmo.report.table import TrialTable

MAX_PAIRED = 6  # the first objectives, of which any two can be drawn against each other


def content_of(subjects: list[Subject], title: str) -> dict[str, Any]:
    table = TrialTable(subjects)
    progress = Progress(table)
    for (study, entry), row in zip(table.kept, table.rows, strict=True):
        row["command"] = subjects[study].command(entry.trial)
    leader = subjects[progress.leader]
    pairs = list(combinations(range(min(len(table.objectives), MAX_PAIRED)), 2)) or [(0, 0)]
    return {
        "title": title,
        "studies": [_study(table, progress, study) for study in range(len(subjects))],
        "objectives": [
            {"name": name, "field": f"v{j}", "error": f"e{j}", "sign": objective.sign}
            for j, (name, objective) in enumerate(table.goals.objectives.items())
        ],
        "parameters": [{"name": name, "field": field} for name, field in table.fields.items()],
        "extras": [{"name": name, "field": field} for name, field in table.extras.items()],
        "grouping": table.grouping,
        "groups": [{"name": name, "colour": PALETTE[i]} for name, i in table.groups.items()],
        "rows": table.rows,
        "leftOut": sum(map(len, table.entries)) - len(table.rows),
        "choice": answers.choice(table, progress),
        "picked": table.row_of(leader.pick())["id"] if leader.front else None,
        "offers": answers.offers(table),
        "fronts": [
            _plain(chart) | {"name": " against ".join(table.objectives[j] for j in pair)}
            for pair in pairs
            if (chart := front_chart(table, *pair))
        ],
        "parallel": _plain(parallel_chart(table)),
        "progress": _plain(progress_chart(table, progress)),
        "shared": {"params": shared_params(None), "config": CONFIG},
    }


def _study(table: TrialTable, progress: Progress, study: int) -> dict[str, Any]:
    subject = table.subjects[study]
    failures = causes(subject)
    return {
        "name": subject.name,
        "facts": answers.facts(subject, progress.timed),
        "trivial": [v if is_number(v := subject.trivial.get(name)) else None for name in table.objectives],
        "strengths": strengths(subject),
        "effects": [
            list(map(_plain, effect_panels(table, study, objective, each)))
            for objective, each in effects_of(subject).items()
        ],
        "verdict": progress.verdict(study),
        "stopping": learning.stopping(subject),
        "foresight": learning.foresight(subject),
        "curves": _plain(curves_chart(table, study)),
        "timeline": _plain(timeline_chart(table, study)) if progress.timed else {},
        "data": described_data(subject.origin),
        "trouble": answers.trouble(subject),
        "causes": [
            {
                "title": c.title,
                "shared": c.shared,
                "example": c.example,
                "numbers": [t.number for t in c.trials],
            }
            for c in failures
        ],
        "brokenLimits": answers.broken_limits(subject),
    }


def _plain(chart: Chart | None) -> dict[str, Any]:
    return vars(chart) if chart else {}
