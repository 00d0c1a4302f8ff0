"""Dates, times of day and durations, in the ways that people write them."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from mbmo.arrays import Array

DATE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?(?![\d.])|(19|20)\d\d-(0\d|1[0-2]|Q[1-4])$"  # 2024-01-31, 2024-01, 2024-Q1
    r"|\d\d?([-/])\d\d?\4\d\d|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d($| \d\d?:)"  # 1/31/24, 31.01.2024
    r"|(?i:([a-z]{3,9},? )?(\d\d?(st|nd|rd|th)?[- /]?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
    r"\.?[- /]?\d\d?(st|nd|rd|th|,|\d\d|\b))"  # 31 Jan 2024, 31JAN24, Wed, Jan 31, 2024
)
EXCEL_1970 = 25_569  # a spreadsheet's number for the first day of 1970
YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d\d(?:\d\d)?)")
_TIME = re.compile(
    r"(?i)(\d\d?)(?:[:h](\d\d)(?:[:.](\d\d(?:\.\d+)?))?|(?:\.(\d\d))?(?= ?[ap]\.?m)) ?([ap]\.?m)?(?![a-y\d])"
)
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)$")
_SPAN = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]*)\.?,? ?(?:and )?")
_SECONDS = {
    "ms": 1e-3,
    "mi": 60,
    "mo": 2_629_800,
    "s": 1,
    "m": 60,
    "h": 3600,
    "d": 86_400,
    "w": 604_800,
    "y": 31_557_600,
}
_SPAN_UNIT = re.compile(r"ms|(s(ec(ond)?)?|m(in(ute)?|o(nth)?)?|h(r|our)?|d(ay)?|w(k|eek)?|y(r|ear)?)s?")


def shown_order(texts: Iterable[str]) -> bool | None:
    """Whether most dates that show their order have the day first. None if no date shows it."""
    starts = {text[:10] for text in texts if not text[:3].isdecimal()}
    pairs = [(int(match[1]), int(match[2])) for text in starts if (match := YEAR_LAST.match(text))]
    votes = [first > 12 for first, second in pairs if (first > 12) != (second > 12)]
    return 2 * sum(votes) >= len(votes) if votes else None


def parsed(texts: Any, day_first: bool) -> Array:
    """Days since 1970, and NaN for what is no date."""

    def year_first(text: str) -> str:
        if not (match := YEAR_LAST.match(text)):
            return re.sub(r"Q(\d)$", lambda quarter: f"{3 * int(quarter[1]) - 2:02}", text)
        year = match[3] if len(match[3]) == 4 else ("20" if match[3] < "69" else "19") + match[3]
        return f"{year}-{match[1 + day_first]}-{match[2 - day_first]}{text[match.end() :]}"

    days = in_days(pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce"))
    # The last format is slow.
    for form in ("ISO8601", "%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p", "%b-%y", "mixed"):
        left = [place for place in np.flatnonzero(np.isnan(days)) if DATE.match(texts[place])]
        rewritten = [year_first(text) for text in texts[left]]
        days[left] = in_days(pd.to_datetime(rewritten, format=form, utc=True, errors="coerce"))
    return days


def in_days(moments: Any) -> Array:
    moments = pd.to_datetime(pd.Index(moments), utc=True).tz_convert(None)
    # By way of nanoseconds, whatever the unit, so that the last bit and the checksum do not depend on it.
    nanoseconds = moments.to_numpy().view(np.int64) * float(pd.Timedelta(1, moments.unit).value)
    return np.where(moments.isna(), np.nan, nanoseconds / pd.Timedelta(days=1).value)


def numbers_as_days(numbers: Array) -> Array:
    """Days since 1970 from 20240131, Unix time in seconds or milliseconds, or a spreadsheet's days. Else NaN."""
    days = np.where(numbers > 1e11, numbers / 86_400e3, numbers / 86_400)
    days[(numbers < 1e8) | (days > 47_482)] = np.nan  # from 1973 to 2100
    serial = (numbers >= EXCEL_1970) & (numbers < EXCEL_1970 + 47_482)
    days[serial] = numbers[serial] - EXCEL_1970
    compact = (numbers > 1900_0000) & (numbers < 2100_0000)
    days[compact] = in_days(
        pd.to_datetime(numbers[compact].astype(int).astype(str), format="%Y%m%d", errors="coerce")
    )
    return days


def cycles(days: Array) -> dict[str, Array]:
    """Where each moment lies in its day, week, month and year."""
    seconds = np.where(np.isnan(days), pd.NaT.value, np.nan_to_num(days * 86_400).round().astype(np.int64))
    moments = pd.DatetimeIndex(seconds.view("datetime64[s]"))
    parts = {"hour": moments.hour + moments.minute / 60, "weekday": moments.day_of_week, "day": moments.day}
    month = moments.month + (moments.day - 1) / 31
    # Rounded, since machines differ in the last bit, which would change the data's checksum.
    turn = np.exp(2j * np.pi / 12 * np.asarray(month, dtype=float)).round(6)
    parts |= {"month": month, "season's sine": turn.imag, "season's cosine": turn.real}
    return {name: np.asarray(values, dtype=float) for name, values in parts.items()}


def cycles_in(days: Array) -> tuple[str, ...]:
    """The cycles that these moments go through. In too short a time a cycle is only the trend again."""
    span = np.fmax.reduce(days) - np.fmin.reduce(days)
    needed = {"hour": 2, "weekday": 14, "day": 62}  # days
    varying = [
        name for name, values in cycles(days).items() if np.fmax.reduce(values) > np.fmin.reduce(values)
    ]
    return tuple(name for name in varying if span >= needed.get(name, 300))


def hours(text: str) -> float:
    """The hours since midnight in 22:45, 22h45 or 10:45 pm, whatever follows it. NaN for other text."""
    if not (match := _TIME.match(text)):
        return math.nan
    hour = int(match[1]) % 12 + 12 * (match[5][0] in "pP") if match[5] else int(match[1])
    return hour + int(match[2] or match[4] or 0) / 60 + float(match[3] or 0) / 3600


def seconds(text: str) -> float:
    """The seconds in 2h 50m, 1:05:30, 65:30, PT2H50M or 2 days, 3:00:00. NaN for other text."""
    sign, text = -1 if text.startswith("-") else 1, re.sub(r"^-?(pt?)?|(?<=d)t", "", text.lower())
    total, rest, unit = 0.0, text, ""
    if clock := _CLOCK.search(text):
        total, rest = 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3]), text[: clock.start()]
    if rest.endswith("+"):  # pandas writes an hour less than nothing as -1 days +23:00:00
        total, rest = sign * total, rest[:-1]
    if not text or _SPAN.sub("", rest):
        return math.nan
    for amount, written in _SPAN.findall(rest):
        if not _SPAN_UNIT.fullmatch(unit := written or {"h": "m", "m": "s"}.get(unit[:1], "")):  # as in 2h50
            return math.nan
        total += float(amount) * (_SECONDS.get(unit[:2]) or _SECONDS[unit[0]])
    return sign * total
