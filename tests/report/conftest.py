import json
import shutil
from importlib.metadata import version

import pytest
from packaging.version import Version

import mbmo

ODD = "</script><img src=x onerror=\"document.title='ran'\"> a.b[0] \\ '\n{{7*7}}"


@pytest.fixture(scope="session")
def odd():
    """Text that would break a page, a template or an expression."""
    return ODD


@pytest.fixture(scope="session")
def odd_study():
    space = {
        "x": mbmo.Real(0, 1),
        "idle": mbmo.Integer(1, 99, log=True),
        ODD: mbmo.Categorical([ODD, "image", None]),
    }
    objectives = {f"error {ODD}": "min", "seconds": mbmo.Objective(log=True), "size": "max"}
    study = mbmo.Study(space, objectives, method="random", seed=0)
    first, *others, _ = study.ask(60)
    study.fail(first, ODD)
    for trial in others:
        x = trial.params["x"]
        study.tell(trial, dict(zip(objectives, [1 - x, 10**x, int(trial.params[ODD] is None)], strict=True)))
    return study


@pytest.fixture(scope="session")
def solvers():
    """Makes studies in which "fast" has the whole front, "slow" has its own behind that, and "huge" fails."""

    def solvers(seed=0, count=90, **options):
        space = {
            "solver": mbmo.Categorical(["slow", "fast", "huge"]),
            "size": mbmo.Real(1, 100, log=True),
            "waste": mbmo.Real(0, 1),
            "tol": mbmo.Real(0, 1, when={"solver": ["slow"]}),
        }
        objectives = {"accuracy": mbmo.Objective("max", limit=0.3), "seconds": mbmo.Objective(log=True)}
        study = mbmo.Study(space, objectives, method="random", seed=seed, **options)
        for trial in study.ask(count):
            solver, size, waste = (trial.params[name] for name in ("solver", "size", "waste"))
            if solver == "huge":
                study.fail(trial, f"out of memory: {1000 * size:,.0f} MB")
            else:
                seconds = size * (1 + waste) * (1 if solver == "fast" else 1000)
                study.tell(
                    trial, {"accuracy": 1 - 1 / size - trial.params.get("tol", 0) / 2, "seconds": seconds}
                )
        return study

    return solvers


@pytest.fixture
def resumed(tmp_path):
    """Trial 0 ran from 0 to 2 s and from 4 to 6 s. Trial 1 ran in between, and is paused."""
    journal = tmp_path / "resumed.jsonl"
    study = mbmo.Study({"x": mbmo.Real(0, 1)}, {"loss": "min"}, max_steps=4, resumable=True, storage=journal)
    study.fail(*study.ask(), "only the journal's introduction is needed")
    lines = journal.read_text().splitlines()[:2]
    for number, steps, time, state in [(0, [1, 2], 0, "paused"), (1, [1], 2, "paused"), (0, [3, 4], 4, "ok")]:
        records = [{"event": "start", "params": {"x": 0.5}} if steps[0] == 1 else {"event": "resume"}]
        for step in steps:
            values = {"values": {"loss": number + 1 / step}, "step": step}
            records.append({"event": "report", "seconds": step} | values)
        ending = {"state": state, "stopped": state == "paused", "duration": 1.5, "extras": {}}
        records.append({"event": "end", "time": time + 2} | ending | values)
        lines += [json.dumps({"number": number, "time": time} | record) for record in records]
    journal.write_text("\n".join(lines) + "\n")
    return mbmo.load(journal)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    """The system's own. Playwright drives an unpatched Firefox through WebDriver BiDi."""
    if not (path := shutil.which(request.param)):
        pytest.skip(f"{request.param} is not installed")
    api = pytest.importorskip("playwright.sync_api")
    if request.param == "firefox" and Version(version("playwright")) >= Version("1.65"):
        pytest.skip("this Playwright sends commands that Firefox ESR lacks")
    with api.sync_playwright() as playwright:
        channel = "moz-firefox" if request.param == "firefox" else None
        browser = getattr(playwright, request.param).launch(executable_path=path, channel=channel)
        yield browser
        browser.close()


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page, or that of a study, which must raise no error and ask for nothing."""
    pages, trouble = [], []

    def opened(study=None, title="study", **options):
        page = browser.new_page(offline=True, **{"viewport": {"width": 1280, "height": 1000}} | options)
        pages.append(page)
        page.set_default_timeout(120_000)  # milliseconds, for a busy machine
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda said: said.type in ("error", "warning") and trouble.append(said.text))
        page.on(
            "request",
            lambda asked: asked.url.startswith(("file:", "data:", "blob:")) or trouble.append(asked.url),
        )
        if study is not None:
            mbmo.write_report(study, tmp_path / "report.html", title=title)
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-drawn]")
        return page

    yield opened
    for page in pages:
        page.close()
    assert not trouble
