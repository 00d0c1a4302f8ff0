import numpy as np
import pytest

from mbmo.errors import InputError
from mbmo.tasks.data import cells, read_dataset


def changed(rows, column, change):
    return [rows[0], *([*row[:column], change(row[column]), *row[column + 1 :]] for row in rows[1:])]


def with_column(rows, name, values):
    return [[str(value), *row] for value, row in zip([name, *values], rows, strict=True)]


def lines(rows, separator=","):
    return [separator.join(row) for row in rows]


def european(text):
    return f"{float(text):,.2f}".translate(str.maketrans(",.", ".,"))


def test_values_labels_and_description(table, rows):
    dataset = read_dataset(table(rows), target="bought")
    assert dataset.features.iloc[1].tolist() == [27, 1037.25, "green"]
    assert dataset.labels.tolist() == ["no", "yes"] * 15
    assert dataset.describe().splitlines() == [
        "data.csv: 30 rows, 3 features, 2 classes",
        "  classes: 'no' (15), 'yes' (15)",
        "  recognised as classification; --task overrules that",
        "  number     'age', 'pay'",
        "  category   'colour'",
        "  target     'bought'",
        "  split: at random, since no column is a subject or a time",
    ]


def test_the_checksum_is_fixed_because_journals_hold_it(table, rows):
    assert read_dataset(table(rows), target="bought").checksum() == "67e4d5baa410f8f4"


SAVED = {
    "tabs": lambda rows: lines(rows, "\t"),
    "bars": lambda rows: lines(rows, "|"),
    "aligned": lambda rows: ["".join(f"{cell:>10}" for cell in row) for row in rows],
    "spaces around cells": lambda rows: lines(rows, " , "),
    "quotes": lambda rows: lines([[f'"{cell}"' for cell in row] for row in rows], ", "),
    "windows": lambda rows: [f"{line}\r" for line in ["\ufeff" + lines(rows)[0], *lines(rows)[1:]]],
    "empty rows": lambda rows: [text for line in lines(rows) for text in (line, "", "  ", ",,,")],
    "title": lambda rows: ["Sales, by colour", "", *lines(rows)],
    "padded title": lambda rows: ["Sales,,,", "Target,bought,,", *lines(rows)],
    "trailing separator": lambda rows: [f"{line}," for line in lines(rows)],
    "capital header": lambda rows: [lines(rows)[0].upper(), *lines(rows)[1:]],
    "years as names": lambda rows: ["2023,2024,colour,bought", *lines(rows)[1:]],
    "column order": lambda rows: lines([row[::-1] for row in rows]),
    "decimal comma": lambda rows: lines(changed(rows, 1, lambda text: text.replace(".", ",")), ";"),
    "thousands points": lambda rows: lines(changed(rows, 1, european), ";"),
    "currency": lambda rows: lines(changed(rows, 1, lambda text: f'"${float(text):,.2f}"')),
    "unit": lambda rows: lines(changed(rows, 0, lambda text: f"{text} years")),
    "category spelling": lambda rows: lines([rows[0], [*rows[1][:2], "RED.", "No"], *rows[2:]]),
    "R's write.table": lambda rows: [
        '"age" "pay" "colour" "bought"',
        *(f'"{i**3}" {age} {pay} "{colour}" "{y}"' for i, (age, pay, colour, y) in enumerate(rows[1:])),
    ],
    "R's write.table with commas": lambda rows: [
        line.replace(".", ",") for line in SAVED["R's write.table"](rows)
    ],
    "R's write.csv2": lambda rows: lines(with_column(changed(rows, 1, european), '""', range(30)), ";"),
    "escaped quotes": lambda rows: lines(with_column(rows, "note", ['"say \\"a, b\\""'] * 30)),
    "Weka's quotes": lambda rows: lines(
        [
            [*row[:2], note, *row[2:]]
            for row, note in zip(rows, ["note id", *(f"'a{',' * i}'" for i in range(30))], strict=True)
        ]
    ),
    "total": lambda rows: [*lines(rows), "Total,46203.75,,"],
}


@pytest.mark.parametrize("way", SAVED)
def test_another_way_of_saving_gives_the_same(write, table, rows, way):
    clean = read_dataset(table(rows), target="bought")
    assert read_dataset(write(SAVED[way](rows)), target="bought").checksum() == clean.checksum()


@pytest.mark.parametrize("total", ["46203.75", "46204", '"$46,203.75"'])
def test_a_row_that_sums_the_target_is_left_out(write, table, rows, total):
    clean = read_dataset(table(rows), target="pay")
    rows = changed(rows, 1, lambda text: f"${text}") if "$" in total else rows
    path = write([*lines(rows), f"Total,{total},,"])
    dataset = read_dataset(path, target="pay")
    assert dataset.checksum() == clean.checksum()
    assert "left out, since its label is the sum of all others: line 32" in dataset.notes
    assert read_dataset(path, test=path, target="pay").test.labels.tolist() == clean.labels.tolist()


def test_an_earlier_release_keeps_the_total_that_its_checksum_covers(write, rows):
    path = write([*lines(rows), "31,46203.75,red,no"])
    dataset = read_dataset(path, test=path, target="pay", task="regression", release=2)
    assert len(dataset.labels) == len(dataset.test.labels) == 31


@pytest.mark.parametrize("labels", [[1, -1] * 10 + [1, 1], [0] * 20 + [7, 7], [*range(20), 500]])
def test_a_last_row_that_is_no_total_stays(write, labels):
    path = write([f"{i % 5},{label}" for i, label in enumerate(labels)])
    assert read_dataset(path).labels.tolist() == labels


@pytest.mark.parametrize("title", [[], [["A title"]]])
def test_without_a_header_the_last_column_is_the_target(table, rows, title):
    clean = read_dataset(table(rows), target="bought")
    bare = table(title + changed(rows, 1, european)[1:], separator=";")
    assert read_dataset(bare).checksum() == clean.checksum()
    assert list(read_dataset(bare, target="3", drop=("1",)).features) == ["column 2", "column 4"]


def test_commas_in_every_cell_are_decimal_marks(write):
    dataset = read_dataset(write([f"{i},5;{i % 7},25;{i % 2}" for i in range(20)]))
    assert dataset.features.iloc[3].tolist() == [3.5, 3.25]


@pytest.mark.parametrize("header", ["age,pay,colour,bought", "2023,2024,colour,bought", "0,1,2,3"])
def test_a_header_needs_a_target(table, rows, header):
    with pytest.raises(InputError, match=r"has a header.*--target"):
        read_dataset(table([[header], *rows[1:]]))


def test_a_header_above_text_only(table, rows):
    words = [row[2:] for row in rows]
    assert len(read_dataset(table(words[1:])).labels) == 30
    with pytest.raises(InputError, match="has a header"):
        read_dataset(table(words))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("21,red,no", " starts with '21' and has 3 cells"),
        ("21,1,5,red,no", " starts with '21' and has 5 cells"),
        ('21,1.5,red,"no', ": unexpected end of data"),
    ],
)
def test_a_bad_row_is_named(write, rows, line, message):
    with pytest.raises(InputError, match=f"data.txt, line 6{message}"):
        read_dataset(write(["", *lines(rows[:4]), line, *lines(rows[4:])]), target="bought")


@pytest.mark.parametrize("cell", ["1.{}00", "1,{}00"])
def test_an_unclear_decimal_mark_is_named_unless_another_column_shows_it(table, rows, cell):
    unclear = with_column([row[2:] for row in rows], "size", [cell.format(i % 7) for i in range(30)])
    assert (
        "decimal = ',' is assumed" in read_dataset(table(unclear, separator=";"), target="bought").describe()
    )
    declared = read_dataset(
        table(unclear, separator=";"), target="bought", schema={"columns": {"size": {"decimal": "."}}}
    )
    assert declared.features["size"][1] == (1.1 if "." in cell else 1100)
    with pytest.raises(InputError, match="decimal mark or a thousands separator"):
        read_dataset(table(unclear, separator=";"), target="size", task="regression")
    shown = with_column(unclear, "rate", [f"0,{i % 5}" for i in range(30)])
    dataset = read_dataset(table(shown, separator=";"), target="bought")
    assert dataset.features["size"][1] == (1100 if "." in cell else 1.1)


def test_accountants_numbers(table, rows):
    dataset = read_dataset(
        table(with_column(rows, "gain", ["EUR 2.5", "(EUR 4)", "-EUR 1"] * 10)), target="bought"
    )
    assert dataset.features["gain"][:3].tolist() == [2.5, -4, -1]


def test_a_last_column_that_is_mostly_empty(write):
    dataset = read_dataset(write([f"{i % 2},{i % 7},{'' if i % 5 else i}" for i in range(20)]), target="1")
    assert dataset.features["column 3"].dropna().tolist() == [0, 5, 10, 15]


def test_missing_values_and_labels(table, rows):
    rows[1][0], rows[2][0], rows[3][2], rows[30][3] = "", "n/a", "?", "NA"
    dataset = read_dataset(table(rows), target="bought")
    assert np.flatnonzero(dataset.features["age"].isna()).tolist() == [0, 1]
    assert "missing values: 'age' (2), 'colour' (1)" in dataset.notes
    assert "rows left out for lack of a label: 1, the first at line 31 ('NA')" in dataset.notes


def test_short_codes_keep_their_case(table, rows):
    dataset = read_dataset(table(with_column(rows, "gene", ["AA", "Aa", "aa"] * 10)), target="gene")
    assert dataset.labels[:3].tolist() == ["AA", "Aa", "aa"]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("number", range(100, 130), "identifier"),
        ("a", range(1, 31), "identifier"),
        ("customerID", [i**4 for i in range(30)], "identifier"),
        ("name", [f"person {i}" for i in range(30)], "identifier"),
        ("key", [f"{i * 2654435761:x}-ab" for i in range(1, 31)], "identifier"),
        ("Unnamed: 0", [i**4 % 97 for i in range(30)], "identifier"),
        ("", [i**4 for i in range(30)], "identifier"),
        ("Record No.", [i**4 for i in range(30)], "identifier"),
        ("subject", [i // 5 for i in range(30)], "group"),
        ("patient_id", [f"p{i // 5}" for i in range(30)], "group"),
        ("subject", ["art", "law", "maths", "music", "sport", "French"] * 5, "category"),
        ("store_id", [1, 2, 3] * 10, "category"),
        ("zip", ["01067", "80331", "10115"] * 10, "category"),
        ("version", ["1.0.3", "1.2.10", "10.0.0.3"] * 10, "category"),
        ("title", [f"the {a} {b}" for a in "abcde" for b in "uvwxyz"], "text"),
        ("outcome", [5, 7] * 14 + ["", ""], "ignored"),
        ("country", ["Peru"] * 30, "ignored"),
        ("remark", [""] * 30, "ignored"),
        ("paid", [i**4 for i in range(30)], "number"),
        ("kelvin", range(300, 600, 10), "number"),
        ("built", range(1990, 2020), "number"),
        ("hint", [0, 1] * 14 + [1, 1], "number"),
    ],
)
def test_the_kind_of_a_column(table, rows, name, values, kind):
    dataset = read_dataset(table(with_column(rows, name, values)), target="bought")
    assert dataset.layout.fields[name or "column 1"].kind == kind
    assert (name in dataset.features) == (kind in ("number", "category", "text"))


def test_a_counter_by_which_the_classes_are_sorted_is_an_identifier(table, rows):
    ordered = with_column([rows[0], *rows[1::2], *rows[2::2]], "ticket", range(1000, 31000, 1000))
    assert "ticket" not in read_dataset(table(ordered), target="bought").features


@pytest.mark.parametrize("counts_up", [True, False])
def test_a_long_table_is_screened_as_a_short_one_is(write, counts_up):
    rng = np.random.default_rng(0)
    visitor = np.arange(3000) // 10 if counts_up else rng.integers(300, size=3000)
    label = rng.integers(2, size=300)[visitor]
    rows = zip(rng.permutation(3000), visitor, label + 0.5, rng.normal(size=3000), label, strict=True)
    dataset = read_dataset(write(["a,b,c,d,y", *lines([map(str, row) for row in rows])]), target="y")
    assert list(dataset.features) == (["d"] if counts_up else ["b", "d"])


def test_the_first_releases_columns_can_be_had(table, rows):
    path = table(with_column(rows, "", [i**4 for i in range(30)]))
    assert read_dataset(path, target="bought", release=1).checksum() == "df693d2a391bc2b7"


def test_codes_keep_their_spelling_in_every_file(table, rows):
    coded = with_column(rows, "zip", ["01067", "1067", "250.0", "250.00", "80331"] * 6)
    dataset = read_dataset(table(coded), table(coded, "test.csv"), target="bought", categories=("ZIP",))
    assert dataset.features["zip"].tolist() == [row[0] for row in coded[1:]]
    assert dataset.test.checksum() == dataset.checksum()


def test_tickets_with_and_without_letters_are_text(table, rows):
    tickets = [f"PC {i}" if i % 3 == 0 else str(i**3) for i in range(90)]
    dataset = read_dataset(table(with_column([*rows, *rows[1:] * 2], "ticket", tickets)), target="bought")
    assert dataset.layout.fields["ticket"].kind in ("identifier", "text")


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("empty", [",,", ",", "?,?,?", "5,,"])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_every_row_is_predicted(write, table, rows, header, empty, place):
    layout = read_dataset(table(rows), target="bought").layout
    body = lines([row[:3] for row in rows[1:5]])
    body.insert(place, empty)
    features = layout.read(write(["age,pay,colour"] * header + body + [""]))
    assert features["pay"].isna().tolist() == [row == place for row in range(5)]


@pytest.mark.parametrize(
    "body", [["21,5,red", "22,6,blue", "23,7,blue"], [",,Red", "22,6,blue"], [",7,", "22,6,blue"]]
)
def test_a_first_row_of_known_values_is_neither_header_nor_title(write, table, rows, body):
    assert len(read_dataset(table(rows[1:])).layout.read(write(body))) == len(body)


def test_an_empty_line_is_a_row_if_there_is_one_column(write, table, rows):
    layout = read_dataset(table(rows), target="bought", drop=("age", "colour")).layout
    np.testing.assert_equal(
        layout.read(write(["pay", "1", "", '""', "2"]))["pay"].tolist(), [1, np.nan, np.nan, 2]
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("21,1.5,red", " starts with '21' and has 3 cells"),
        ("21,1.5,red,no,no", " starts with '21' and has 5 cells"),
        ('21,1.5,"red,no\n21,1.5,"red,no', ": ',' expected"),
    ],
)
def test_a_bad_row_far_down_is_named(write, rows, line, message):
    content = [*lines(rows), '1,2,"two\nlines",no', "", *lines(rows[1:]) * 10, line, *lines(rows[1:])]
    with pytest.raises(InputError, match=f"line 335{message}"):
        read_dataset(write(content), target="bought")


def test_groups_and_drop(table, rows):
    rows[1][0] = "a dropped column may hold anything"
    dataset = read_dataset(table(rows), target="bought", groups="Colour", drop=("AGE",))
    assert list(dataset.features) == ["pay"]
    assert dataset.groups.tolist() == [0, 1, 2] * 10
    rows[2][2] = ""
    groups = read_dataset(table(rows), target="bought", groups="colour", drop=("age",)).groups
    assert (groups == groups[1]).sum() == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "sold"}, "no column 'sold' for --target; its columns are 'age', 'pay'"),
        ({"target": "bought", "drop": ("size",)}, "no column 'size' for --drop"),
        ({"target": "bought", "groups": "bought"}, "--groups must be another column than the target"),
        ({"target": "bought", "drop": ("age", "pay", "colour")}, "no column to learn from"),
    ],
)
def test_bad_options(table, rows, options, message):
    with pytest.raises(InputError, match=message):
        read_dataset(table(rows), **options)


def test_a_test_file_is_matched_to_the_training_file(table, rows):
    test = [
        ["Bought", "extra", "COLOUR", "pay", "age"],
        ["YES.", "x", "Red", "1.5", "?"],
        ["no", "x", "pink", "2", "3"],
    ]
    held_out = read_dataset(table(rows), table(test, "test.csv"), target="bought").test
    assert held_out.labels.tolist() == ["yes", "no"]
    np.testing.assert_equal(held_out.features.iloc[1].tolist(), [3, 2, np.nan])
    assert held_out.features["colour"].cat.categories.tolist() == ["blue", "green", "red"]
    assert held_out.notes == ("categories that the training file lacks: 'colour' (1)",)
    by_place = read_dataset(table(rows), table(rows[1:], "test.csv"), target="bought")
    assert by_place.test.checksum() == by_place.checksum()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [row[1:] for row in rows], "no column 'age' to match that of data.csv"),
        (lambda rows: [row[1:] for row in rows[1:]], "has 3 columns"),
        (
            lambda rows: changed(rows, 3, lambda label: label[0]),
            "labels that the training file lacks: 'n', 'y'",
        ),
        (lambda rows: changed(rows, 0, lambda _: "old"), "'old' is not a number"),
    ],
)
def test_a_test_file_that_does_not_match(table, rows, change, message):
    with pytest.raises(InputError, match=f"test.csv.*{message}"):
        read_dataset(table(rows), table(change(rows), "test.csv"), target="bought")


@pytest.mark.parametrize(("module", "limit"), [(cells, "MAX_COLUMNS"), (cells, "MAX_CELLS")])
def test_limits(table, rows, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match=r"limit (is|of) 2\b"):
        read_dataset(table(rows), target="bought")


def test_repeated_names_and_prose_are_refused(table, write, rows):
    with pytest.raises(InputError, match="several columns named 'age'"):
        read_dataset(table(with_column(rows, "age", range(30))), target="bought")
    with pytest.raises(InputError, match="no rows with a label"):
        read_dataset(table(rows[:1]), target="bought")
    with pytest.raises(InputError, match="neither a LIBSVM file"):
        read_dataset(write(["one", "two", "three"]))
