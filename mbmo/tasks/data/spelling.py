"""The ways in which people write one number, category or name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice

MISSING = frozenset(
    ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "Null", "\\N"]
)


def _number_pattern(mark: str, separator: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}(?:[{separator} '’]\d{{3}})+"
    digits = rf"(?:{thousands}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(
        rf"(?P<sign>[-+]?)(?P<currency>[$€£¥₹]|USD|EUR|GBP|CHF|) ?(?P<digits>[-+]?(?:{digits})(?:[eE][-+]?\d+)?)"
        r" ?(?P<unit>[^\d.,-]{0,10})"
    )


_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_AS_PYTHON = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}


def quantity(text: str, mark: str) -> tuple[float, str] | None:
    """The number and its unit or currency, if the text is one with this decimal mark."""
    plain = unicodedata.normalize("NFKC", text).replace("−", "-")
    if plain.startswith("(") and plain.endswith(")"):  # as accountants write a loss
        plain = f"-{plain[1:-1]}"
    match = _NUMBERS[mark].fullmatch(plain)
    if not match:
        return None
    value = float(match["digits"].translate(_AS_PYTHON[mark]))
    return -value if match["sign"] == "-" else value, match["currency"] + match["unit"]


def fitting_marks(text: str) -> str:
    """The decimal marks under which the text is a number: both for 12 or 1.234, and none for a word."""
    return "".join(mark for mark in _NUMBERS if quantity(text, mark))


def unit_of(text: str) -> str | None:
    """The unit or currency of a number. It is empty for a plain number, and None for a word."""
    read = quantity(text, ".") or quantity(text, ",")
    return read[1] if read else None


def shown_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark that most numbers show, or None if none does: 1,234 could have either."""
    votes = Counter(map(fitting_marks, islice((text for text in texts if "." in text or "," in text), 300)))
    return max(".,", key=votes.__getitem__) if votes["."] or votes[","] else None


def spelt(cell: object) -> str:
    """A cell as text, in which the float 2.0 is 2."""
    return cell.strip() if isinstance(cell, str) else str(cell).removesuffix(".0")


def name_key(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def words(name: str) -> str:
    """A column's name as lower-case words: "customerID" and "customer_id" are "customer id"."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold().strip()


def category_key(text: str) -> str:
    """A key that is the same for "Yes", "yes" and "yes.".

    In codes of one or two letters, such as Aa and AA, case counts.
    """
    plain = unicodedata.normalize("NFKC", text).removesuffix(".") or text
    return plain.casefold() if len(plain) > 2 or plain.casefold() == "no" else plain
