"""Users' names and values as text."""

from typing import Any

from mbmo.space import Categorical, Parameter

MAX_LENGTH = 200
MAX_LISTED = 4


def shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"
    return label(value)


def label(value: Any, max_length: int = MAX_LENGTH) -> str:
    """A value as text of limited length. Long names often differ only in their ends, so the middle is cut."""
    text, half = str(value), max_length // 2
    return text if len(text) <= max_length else f"{text[:half]}…{text[1 - half :]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    size, unit = time_unit(seconds)
    return f"{seconds / size:.3g} {unit}"


def time_unit(seconds: float) -> tuple[int, str]:
    """The unit that suits a time, as its length in seconds and its name."""
    return (3600, "hours") if seconds > 10_800 else (60, "minutes") if seconds > 300 else (1, "seconds")


def listed(texts: list[str], last: str = "or", max_count: int = MAX_LISTED) -> str:
    """The texts joined as in "a, b or c". A long list ends in a count of the rest."""
    if len(texts) > max_count + 1:
        texts = [*texts[:max_count], f"{len(texts) - max_count} more"]
    return f" {last} ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def is_numeric(parameter: Parameter) -> bool:
    """Whether a parameter's values have a place on an axis of numbers."""
    if not isinstance(parameter, Categorical):
        return True
    return parameter.ordered and all(type(c) in (int, float) and abs(c) < 1e300 for c in parameter.choices)
