import math

import pytest

import mbmo
from mbmo.scripts.lines import MAX_LINE, MarkedLine, Scanner
from mbmo.trials import Goals

GOALS = Goals({"loss": "min", "seconds": mbmo.Objective(cost=True)})
OUTPUT = (
    b'mbmo: {"loss": 0}\r\n'
    b'\xff\xfe 50%|##\rmbmo:{"loss": 1}\n'
    + b"."
    * 200
    + b'\x1b[32mINFO mbmo: {"loss": 2, "name": "caf\xe9 mbmo: {"}\x1b[0m\n'
    b"INFO:mbmo:starting\n"
    b"""    print(f'mbmo: {{"loss": {loss}}}')\n"""
    b'mbmo: {"loss": 3, "a": {"b": "\\"}"}}mbmo: {"loss": 4} done. mbmo: {"loss": 5}'
)


@pytest.mark.parametrize("size", [1, 2, 5, 63, 64, 65, 1000])
def test_lines_are_found_however_the_output_is_cut(size):
    scanner, pieces = Scanner(), [OUTPUT[start : start + size] for start in range(0, len(OUTPUT), size)]
    lines = [MarkedLine.read(line, GOALS) for piece in [*pieces, b""] for line in scanner.feed(piece)]
    assert [line.values["loss"] for line in lines] == [0, 1, 2, 3, 4, 5]


def test_a_report_does_not_wait_for_a_line_break():
    assert Scanner().feed(b'mbmo: {"loss": 1}') == [b' {"loss": 1}']


def test_null_leaves_a_value_out_of_a_report_but_is_no_final_result():
    assert MarkedLine.read(b'{"step": 1.0, "loss": null, "rate": 1}', GOALS) == MarkedLine(1, {"rate": 1})
    assert math.isnan(MarkedLine.read(b'{"loss": null}', GOALS).values["loss"])


def test_an_endless_line_is_given_up():
    scanner = Scanner()
    (line,) = [line for piece in [b"mbmo: {", *[b"x" * (MAX_LINE // 4)] * 12] for line in scanner.feed(piece)]
    with pytest.raises(mbmo.InputError, match="longer than"):
        MarkedLine.read(line, GOALS)


@pytest.mark.parametrize("spelling", ["NaN", "nan", "-nan", "NA", "-inf", "Infinity", "9" * 400])
def test_what_is_no_finite_number_is_read(spelling):
    line = MarkedLine.read(f'{{"step": 2.0, "loss": {spelling}, "note": "nan \\" inf"}}'.encode(), GOALS)
    assert (line.step, math.isfinite(line.values["loss"]), line.values["note"]) == (2, False, 'nan " inf')


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("loss=0.4", "not JSON"),
        ("{'loss': 0.4}", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("0.4", "a JSON object"),
        ('{"loss": "0.4"}', "loss must be a number"),
        ('{"step": 1.5, "loss": 1}', "step must be"),
        ('{"step": NaN, "loss": 1}', "step must be"),
    ],
    ids=lambda text: text[:20],
)
def test_a_malformed_line_is_quoted_with_its_fault(text, complaint):
    with pytest.raises(mbmo.InputError, match=complaint) as caught:
        MarkedLine.read(text.encode(), GOALS)
    assert text[:100] in str(caught.value)
