"""The experiments' data come from a server that these tests start."""

import bz2
import importlib.util
import json
import lzma
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

MODULE = Path(__file__).parents[2] / "experiments/data.py"  # the experiments are not installed


@pytest.fixture
def data(tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location("experiments_data", MODULE)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    monkeypatch.setattr(module, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.delenv("MBMO_DATA", raising=False)
    module.HOMES.clear()
    return module


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The address at which `tmp_path` is served."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_file_is_fetched_once_and_compressed_as_its_name_says(data, home, tmp_path):
    (tmp_path / "rows.bz2").write_bytes(bz2.compress(b"1 1:2\n"))
    data.HOMES["svm/rows.xz"] = f"{home}/rows.bz2"
    path = data.data_file("svm/rows.xz")
    assert lzma.decompress(path.read_bytes()) == b"1 1:2\n"

    (tmp_path / "rows.bz2").unlink()
    assert data.data_files("svm/ro") == [path] == list(path.parent.iterdir())


def test_a_local_folder_goes_first_and_is_only_read(data, home, tmp_path, monkeypatch):
    (folder := tmp_path / "local").mkdir()
    for path in (folder / "a", folder / "a-whole", tmp_path / "a", tmp_path / "b"):
        path.write_text(path.parent.name)
    data.HOMES.update(a=f"{home}/a", b=f"{home}/b")
    monkeypatch.setenv("MBMO_DATA", str(folder))
    assert [data.data_file(name).read_text() for name in "ab"] == ["local", tmp_path.name]
    assert data.data_files("a") == [folder / "a", folder / "a-whole"] == sorted(folder.iterdir())


def test_a_failed_download_names_the_file_and_leaves_nothing(data, home, tmp_path):
    data.HOMES["gone.csv"] = f"{home}/gone.csv"
    with pytest.raises(OSError, match=r"cannot fetch gone.csv .*404.*MBMO_DATA"):
        data.data_file("gone.csv")
    assert not (tmp_path / "cache").exists()


def test_a_member_of_an_archive(data, home, tmp_path):
    with ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("names", "a,b")
        archive.writestr("inner/rows.csv", "1,2")
    assert data.download(f"{home}/all.zip", "inner/rows.csv") == b"1,2"


def test_a_sample_has_different_lines_and_is_always_the_same(data, home, tmp_path):
    (tmp_path / "rows").write_text("".join(f"{row}\n" for row in range(100)))
    first, second = (list(map(int, data.sample(f"{home}/rows", 60).split())) for _ in range(2))
    assert first == second and len(set(first)) == 60 and max(first) >= 60


def test_tables_are_converted(data, home, tmp_path):
    (tmp_path / "one").write_text("5 0 -7 2\n0 1 0 4\n")
    (tmp_path / "rows").write_bytes(data.as_libsvm(f"{home}/one", f"{home}/one"))
    X, y = load_svmlight_file(tmp_path / "rows", zero_based=False)
    assert X.toarray().tolist() == [[5, 0, -7], [0, 1, 0]] * 2 and y.tolist() == [2, 4] * 2

    (tmp_path / "r.csv").write_text("rownames,kind,x\n1,None,3\n")
    assert data.without_row_names(f"{home}/r.csv").split() == [b"kind,x", b"None,3"]


def test_the_curves_leave_out_the_loss_before_training(data, home, tmp_path):
    for k, network in enumerate(data.TASKSET_NETWORKS):
        runs = [{"hp": {"rate": rate, "l2": 1}, "valid": {"loss": [9, k, rate]}} for rate in (0.5, 0.25)]
        (tmp_path / f"FixedTextRNNClassification_imdb_{network}.json").write_text(json.dumps(runs))
    data.HOMES["curves.npz"] = partial(data.taskset, home)
    with np.load(data.data_file("curves.npz")) as arrays:
        assert arrays["names"].tolist() == ["rate", "l2"]
        assert arrays["configs"].tolist() == [[0.5, 1], [0.25, 1]]
        assert arrays[data.TASKSET_NETWORKS[2]].tolist() == [[2, 0.5], [2, 0.25]]
