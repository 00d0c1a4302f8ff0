import zipfile

import pytest

from mbmo.errors import InputError
from mbmo.tasks.data import read_dataset


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    ("word", "count"), [("café", 25_000), ("café", 12), ("Größe", 12), ("£", 12), ("it’s", 300), ("Ø", 300)]
)
def test_one_accent_in_the_last_row_is_decoded(write, encoding, word, count):
    text = (
        "x,y\r\n" + "".join(f"{i % 7}.5,{['red', 'blue'][i % 2]}\r\n" for i in range(count)) + f"1,{word}\r\n"
    )
    assert read_dataset(write(text.encode(encoding)), target="y").labels[-1] == word


@pytest.mark.parametrize("name", ["data.csv.gz", "data.xz", "data.parquet", "data.xlsx"])
def test_the_name_decides_nothing(table, rows, name):
    assert (
        read_dataset(table(rows, name), target="bought").checksum()
        == read_dataset(table(rows), target="bought").checksum()
    )


def save_workbook(path, sheets, merged=()):
    def cell(text):
        is_number = text.replace(".", "").isdecimal()
        return f"<c><v>{text}</v></c>" if is_number else f'<c t="inlineStr"><is><t>{text}</t></is></c>'

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def links(role, targets):
        each = (f'<Relationship Id="{name}" Type="{kind}/{role}" Target="{name}.xml"/>' for name in targets)
        return f"<Relationships>{''.join(each)}</Relationships>"

    with zipfile.ZipFile(path, "w") as book:
        states = {name: "hidden" if name == "hidden" else "visible" for name in sheets}
        names = "".join(f'<sheet name="{name}" state="{states[name]}" r:id="{name}"/>' for name in sheets)
        merges = "".join(f'<mergeCell ref="{cells}"/>' for cells in merged)
        book.writestr("_rels/.rels", links("officeDocument", ["xl/workbook"]))
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{names}</sheets></workbook>')
        book.writestr("xl/_rels/workbook.xml.rels", links("worksheet", sheets))
        for name, rows in sheets.items():
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(
                f"xl/{name}.xml",
                f"<worksheet><sheetData>{data}</sheetData><mergeCells>{merges}</mergeCells></worksheet>",
            )
    return path


def test_the_sheet_with_the_target_is_read(tmp_path, table, rows):
    path = save_workbook(
        tmp_path / "book", {"empty": [], "about": [["Notes"]], "sales": [["A title"], *rows]}
    )
    dataset = read_dataset(path, target="bought")
    assert dataset.checksum() == read_dataset(table(rows), target="bought").checksum()
    assert "sheet: 'sales'" in dataset.notes


def test_a_hidden_sheet_is_skipped_and_merged_cells_are_filled(tmp_path, rows):
    body = sorted(rows[1:], key=lambda row: row[2])
    blank = [[*row[:2], "" if place % 10 else row[2], row[3]] for place, row in enumerate(body)]
    sheets = {"hidden": rows[:20], "sales": [rows[0], *blank]}
    dataset = read_dataset(
        save_workbook(tmp_path / "book", sheets, ["C2:C11", "C12:C21", "C22:C31"]), target="bought"
    )
    assert dataset.features["colour"].tolist() == [row[2] for row in body]


def test_a_header_may_start_as_a_parquet_file_does(table, rows):
    rows[0][0] = "PAR1"
    assert "PAR1" in read_dataset(table(rows), target="bought").features


def test_damaged_text_is_refused_with_its_line_or_read_as_asked(write):
    lines = [b"x,y", *(f"{i % 7},{['café', 'thé'][i % 2]}".encode() for i in range(30))]
    lines[20] = lines[20][:-1]
    with pytest.raises(InputError, match=r"line 21 is not text in utf-8.*--encoding"):
        read_dataset(path := write(b"\n".join(lines)), target="y")
    assert read_dataset(path, target="y", encoding="utf-8").labels[:2].tolist() == ["café", "thé"]


def test_a_declared_encoding_also_reads_later_files_unless_they_are_in_unicode(write):
    text = "город,y\n" + "".join(f"{['Омск', 'Тверь', 'Уфа'][i % 3]},{i % 2}\n" for i in range(30))
    dataset = read_dataset(write(text.encode("cp1251")), target="y", encoding="cp1251")
    for encoding in "cp1251", "utf-8":
        assert dataset.layout.read(write(text.encode(encoding)))["город"][1] == "тверь"
