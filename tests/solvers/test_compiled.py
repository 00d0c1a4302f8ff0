import runpy

SOURCE = """
from mbmo_solvers.compiled import compiled

@compiled
def double(x):
    return 2 * x
"""


def test_machine_code_is_stored_and_found_again(tmp_path, monkeypatch):
    (tmp_path / "doubling.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    first = __import__("doubling").double
    assert first(2) == 4
    second = runpy.run_module("doubling")["double"]
    assert second(3) == 6
    assert second.stats.cache_hits


def test_compiles_even_where_nothing_can_be_stored():
    names = {}
    exec(SOURCE, names)  # Code without a file has no cache folder.
    assert names["double"](2) == 4
    assert names["double"].signatures
