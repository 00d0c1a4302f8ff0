"""The program's own handlers decide what becomes of a trial's log records."""

import importlib
import json
import logging
import multiprocessing
import os
import sys

import pytest

import mbmo
from mbmo.workers import Limits


class AsJson(logging.Formatter):
    def format(self, record):
        return json.dumps([record.name, record.getMessage(), getattr(record, "epoch", None)])


@pytest.fixture
def written(tmp_path):
    """Returns the lines of a log with a filter and a formatter of its own."""
    handler = logging.FileHandler(tmp_path / "log")
    handler.addFilter(lambda record: "password" not in record.getMessage())
    handler.setFormatter(AsJson())
    logger = logging.getLogger("program")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    yield lambda: list(map(json.loads, (tmp_path / "log").read_text().splitlines()))
    logger.removeHandler(handler)
    handler.close()


def test_records_pass_the_filter_and_formatter_once_and_before_the_outcome(workers, written, caplog):
    class Objective:
        def prepare(self):
            logging.getLogger("program").info("preparing")

        def __call__(self, params):
            logger = logging.getLogger("program.training")
            logger.debug("too quiet")
            logger.info("the password is %s", "x")
            logger.info("loss %.1f", 0.25, extra={"epoch": 3, "unpicklable": sys.stdout})
            try:
                int("seven")
            except ValueError:
                logger.exception("last words")
            os._exit(1)

    with workers.start(Objective()) as pool:
        assert pool.submit({}, Limits()).result().state == "failed"
        preparing, loss, last = written()
    assert (preparing, loss) == (["program", "preparing", None], ["program.training", "loss 0.2", 3])
    assert last[1].startswith("last words\nTraceback") and last[1].endswith("'seven'")
    assert caplog.messages.count("loss 0.2") == 1  # at the root's handler


def test_a_flood_arrives_whole_and_in_order(workers, written):
    def flood(params):
        for n in range(3000):
            logging.getLogger("program").info("%d %s", n, "." * 500)

    with workers.start(flood) as pool:
        pool.submit({}, Limits()).result()
        assert [int(message.split()[0]) for _, message, _ in written()] == list(range(3000))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_the_records_of_a_trials_forks_arrive(written):
    def objective(params):
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.map(logging.getLogger("program").info, "abcd")

    with mbmo.LocalWorkers(1).start(objective) as pool:
        pool.submit({}, Limits()).result()
    assert sorted(message for _, message, _ in written()) == list("abcd")


def test_a_handler_that_a_module_adds_on_import_gets_each_record_once(tmp_path, monkeypatch):
    source = f"""
import logging
logger = logging.getLogger("chatty")
logger.addHandler(logging.FileHandler({str(tmp_path / "log")!r}))
def objective(params):
    logger.warning("once")
"""
    (tmp_path / "chatty.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    chatty = importlib.import_module("chatty")
    with mbmo.LocalWorkers(1).start(chatty.objective) as pool:
        pool.submit({}, Limits()).result()
    chatty.logger.handlers.pop().close()
    assert (tmp_path / "log").read_text() == "once\n"
