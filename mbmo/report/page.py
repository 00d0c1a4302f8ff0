"""The report: one HTML file that needs no network."""

import json
import os
from base64 import b64encode
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Template

from mbmo.files import write_whole
from mbmo.report.content import content_of
from mbmo.report.specs.effects import MAX_PANELS
from mbmo.report.subject import Studies, Subject, configuration, subjects_of
from mbmo.trials import Trial

RESOURCES = files(__package__)


def write_report(
    results: Studies,
    path: str | os.PathLike[str],
    title: str = "study",
    command: Callable[[Trial], str] = configuration,
) -> None:
    """Write an interactive report as one HTML file, which works offline.

    Parameters
    ----------
    results : Results or dict
        A study, or a dict of up to 20 studies by name, which are compared.
    path : str or path
        The file to write. An existing one is replaced.
    title : str, default="study"
        The page's title.
    command : callable, optional
        `command(trial)` returns the text that the page offers to copy for a trial with values, such as a command
        that trains it again. By default, that is its `params`.

    Raises
    ------
    InputError
        If the studies differ in their objectives or directions.

    Examples
    --------
    >>> import mbmo
    >>> study = mbmo.Study({"x": mbmo.Real(0, 1)}, {"loss": "min"})
    >>> for trial in study.ask(4):
    ...     study.tell(trial, trial.params["x"] ** 2)
    >>> mbmo.write_report(study, "report.html")
    """
    subjects = subjects_of(results, lambda trial: command(trial) if trial.values else "")
    write_page(subjects, Path(path), title)


def write_page(subjects: list[Subject], path: Path, title: str) -> None:
    write_whole(path, as_page(content_of(subjects, title)))


def as_page(content: dict[str, Any], updates: str = "") -> bytes:
    """The page's HTML. `updates` is the address of the folder in which an open page looks for newer content."""
    modules = {
        script.name.removesuffix(
            ".js"
        ): f"data:text/javascript;base64,{b64encode(script.read_bytes()).decode()}"
        for script in (RESOURCES / "web").iterdir()
        if script.name.endswith(".js")
    }
    page: str = Template(_text("web/page.html"), autoescape=True).render(
        title=content["title"],
        style=_text("web/page.css"),
        libraries=[_text(f"vendor/{name}.min.js") for name in ("vega", "vega-lite")],
        modules=modules,
        content=as_json(content),
        updates=updates,
        panels=MAX_PANELS,
    )
    return page.encode(errors="backslashreplace")


def as_json(content: dict[str, Any]) -> str:
    """The content as JSON that is safe in a script element, which only a "<" could end."""
    return json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _text(name: str) -> str:
    return (RESOURCES / name).read_text("utf-8")
