"""How the table of `mbmo tune` was read and split, as the page shows it."""

from collections.abc import Mapping
from typing import Any

from mbmo.report.labels import counted, label, listed

MAX_COLUMNS = 500
NO_FEATURES = ("target", "group", "weight", "identifier", "ignored")


def described_data(origin: Mapping[str, Any]) -> dict[str, Any] | None:
    """The page's section on the data, if there is anything to say.

    `origin` may have a sentence under "split", and the content of a columns.toml under "schema".
    """
    split, schema = origin.get("split") or "", origin.get("schema") or {}
    if not (split or schema):
        return None
    split = split and f"{split[0].upper()}{split[1:].removesuffix('.')}."
    columns = schema.get("columns", {})
    targets = [label(name) for name, column in columns.items() if column["kind"] == "target"]
    features = sum(column["kind"] not in NO_FEATURES for column in columns.values())
    task = targets and f"A {schema['task']} of {targets[0]} from {counted(features, 'column')}."
    # What was left out is what a reader has to check, so it comes first.
    ordered = sorted(columns.items(), key=lambda pair: pair[1]["kind"] not in NO_FEATURES)
    return {
        "answer": task or split,
        "split": split if task else "",
        "columns": [
            [label(name), column["kind"], _remarks(column)] for name, column in ordered[:MAX_COLUMNS]
        ],
        "leftOut": len(ordered[MAX_COLUMNS:]),
    }


def _remarks(column: Mapping[str, Any]) -> str:
    units = [label(unit) for unit in column.get("units", {}) if unit]
    missing = list(map(label, column.get("missing", [])))
    remarks = [column["remark"]] if column.get("remark") else []
    remarks += [f"in {listed(units)}"] if units else []
    remarks += [f"{listed(missing)} means missing"] if missing else []
    return "; ".join(remarks)
