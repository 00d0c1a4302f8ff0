from datetime import UTC, datetime, timedelta

import pytest

from mbmo.errors import InputError
from mbmo.tasks.data import read_dataset

DAYS = range(19390, 19420)
DATES = [datetime(1970, 1, 1) + timedelta(day) for day in DAYS]


def dated(texts):
    return ["day;x;y", *(f"{text};{i % 7};{i % 2}" for i, text in enumerate(texts))]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d.%m.%Y",
        "%d.%m.%y %H:%M",
        "%m/%d/%Y",
        "%d/%m/%y",
        "%m/%d/%Y %I:%M %p",
        "%d-%b-%y",
        "%B %d, %Y",
        "%a, %d %b %Y",
        "%d%b%Y",
        "%Y%m%d",
    ],
)
def test_dates_are_days_since_1970(write, form):
    dataset = read_dataset(write(dated(date.strftime(form) for date in DATES)), target="y")
    assert dataset.features["day"].tolist() == list(DAYS)
    assert dataset.times is None
    assert dataset.features["day (weekday)"].tolist() == [date.weekday() for date in DATES]


def test_only_cycles_that_the_dates_go_through_are_features(write):
    def features(days):
        dates = [datetime(2021, 1, 1) + timedelta(day) for day in range(days)]
        return read_dataset(write(dated(date.date() for date in dates)), target="y").features

    assert list(features(100)) == ["day", "day (weekday)", "day (day)", "x"]
    new_year = features(800).iloc[[364, 365]]
    assert new_year["day (month)"].astype(int).tolist() == [12, 1]
    assert abs(new_year.filter(like="season").diff().iloc[1]).max() < 0.02


def test_a_spreadsheets_numbers_are_dates_under_a_telling_name(write):
    serials = [(date - datetime(1899, 12, 30)).days for date in DATES]
    assert read_dataset(write(dated(serials)), target="y").features["day"].tolist() == list(DAYS)


def test_the_training_file_tells_day_and_month_apart_for_other_files(write):
    layout = read_dataset(write(dated(f"{d.month}/{d.day}/{d.year}" for d in DATES)), target="y").layout
    assert layout.read(write(dated(["1/2/1970"])))["day"].tolist() == [1]


def test_an_order_that_no_row_shows_is_assumed_aloud_and_then_holds(write):
    months = [f"01/{month:02}/{year}" for year in (1970, 1971, 1972) for month in range(1, 13)]
    dataset = read_dataset(write(dated(months)), target="y")
    assert dataset.features["day"][:2].tolist() == [0, 31]
    assert "day_first = true is assumed" in dataset.describe()
    with pytest.raises(InputError, match="column 'day': '02/13/1971' is not a date"):
        dataset.layout.read(write(dated(["02/13/1971"])))


def test_a_word_among_dates_is_a_category(write):
    features = read_dataset(write(dated(["2024-02-28", "2024-02-29", "soon"] * 15)), target="y").features
    assert features["day (word)"][:3].tolist() == ["", "", "soon"] and features["day"].isna().sum() == 15


def test_a_timestamp_gives_its_hour(write):
    stamps = [1_700_000_000 + 5400 * i**2 for i in range(30)]
    for texts in stamps, [datetime.fromtimestamp(stamp, UTC).isoformat() for stamp in stamps]:
        features = read_dataset(write(["created_at;x;y", *dated(texts)[1:]]), target="y").features
        assert features["created_at (hour)"][:3].tolist() == pytest.approx([22.217, 23.717, 4.217], abs=1e-3)


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("time", {"22:45": 22.75, "7:30:00": 7.5, "00:15 22 Mar": 0.25}),
        ("time", {"10:45 PM": 22.75, "12:30 a.m.": 0.5, "7am": 7}),
        ("time", {"22h45": 22.75, "07h30": 7.5, "00h15": 0.25}),
        ("duration", {"2h 50m": 10_200, "19h": 68_400, "5m": 300}),
        ("duration", {"1:05:30": 3930, "65:30": 3930, "59:01.5": 3541.5}),
        ("duration", {"PT2H50M": 10_200, "P1DT1H": 90_000, "PT45S": 45}),
        ("duration", {"2 days 03:00:00": 183_600, "1 day, 0:00:01": 86_401, "-1 days +23:50:00": -600}),
        ("duration", {"1 hr 5 mins": 3900, "2 hours and 1 minute": 7260, "3 weeks": 1_814_400}),
    ],
)
def test_times_of_day_and_durations_are_numbers(write, kind, values):
    dataset = read_dataset(write(dated(list(values) * 10)), target="y")
    assert dataset.layout.fields["day"].kind == kind
    assert dataset.features["day"][:3].tolist() == list(values.values())


@pytest.mark.parametrize(
    ("texts", "times"),
    [
        (["31.01.1970", "01.01.1970"], [30, 0]),
        (["1970-02", "1970-01"], [31, 0]),
        (["2024", "2023"], [2024, 2023]),
    ],
)
def test_times(write, texts, times):
    path = write(dated(texts * 15))
    dataset = read_dataset(path, target="x", time="Day")
    assert dataset.times.tolist() == times * 15
    assert "split: the latest rows by 'day'" in dataset.describe()
    assert dataset.checksum() != read_dataset(path, target="x").checksum()
    assert read_dataset(write(dated([*texts * 15, ""])), target="x", time="day").times[-1] < min(times)
