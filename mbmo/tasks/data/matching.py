"""The schema of a model from 0.1 or 0.2, whose pickle names this module and class."""

from typing import Any

from mbmo.tasks.data.fields import INDEX, Field
from mbmo.tasks.data.schema import Schema
from mbmo.tasks.data.spelling import MISSING

_KINDS = {"NUMBERS": "number", "DATES": "date", "CATEGORIES": "category", "MIXED": "category"}


class TableLayout(Schema):
    def __setstate__(self, state: dict[str, Any]) -> None:
        if "fields" not in state:
            fields = {
                name: Field("ignored", remark=INDEX * (name in state.get("index", ())))
                for name in state["names"]
            }
            fields |= {state["target"]: Field("target")} if state["target"] else {}
            for name, kind in state["kinds"].items():
                known = tuple((state.get("categories") or {}).get(name, ()))
                keep, order = tuple(MISSING.intersection(known)), state.get("day_first")
                fields[name] = Field(_KINDS[kind.name], keep=keep, day_first=order, categories=known or None)
            state = vars(Schema(state["source"], fields, state["has_header"]))
        vars(self).update(state)
