"""`mbmo report`."""

import math
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mbmo.cli.options import JsonOption, protect
from mbmo.cli.printing import print_json
from mbmo.errors import InputError, require

if TYPE_CHECKING:
    from mbmo.report import Subject

PICTURES = (".png", ".svg", ".pdf")
COMPARISON = Path("comparison.html")


def report(
    results: Annotated[
        list[Path],
        Argument(
            metavar="DIR...", help="The --out folder of a search, or any journal. Several are compared."
        ),
    ],
    out: Annotated[
        Path | None,
        Option(
            help="A page (.html), or a picture of one chart (.png, .svg, .pdf).",
            show_default=f"DIR/report.html, or {COMPARISON} for several",
        ),
    ] = None,
    chart: Annotated[
        str, Option(help="For a picture: front, parallel, hypervolume, effects, curves or timeline.")
    ] = "front",
    watch: Annotated[
        bool, Option("--watch", help="Keep the page current until Ctrl-C, also if it is open.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Write the report of finished or running studies."""
    from mbmo.folder import JOURNAL, REPORT
    from mbmo.report import write_page, write_picture
    from mbmo.report.watching import Watcher
    from mbmo.tuning.progress import summary

    first, *others = results
    out = out or (COMPARISON if others else first.with_suffix(".html") if first.is_file() else first / REPORT)
    is_picture = out.suffix.lower() in PICTURES
    require(
        is_picture or out.suffix.lower() == ".html", "--out", "an .html, .png, .svg or .pdf file", str(out)
    )
    require(not (watch and is_picture), "--out", "an .html file, for --watch", str(out))
    protect(results, out)
    names = _names(results)
    title = ", ".join(names)

    def read() -> list["Subject"]:
        return list(map(_subject, results, names))

    subjects = read()
    if watch:
        journals = [path if path.is_file() else path / JOURNAL for path in results]
        with closing(Watcher(journals, read, out, title)) as watcher, suppress(KeyboardInterrupt):
            watcher.refresh()
            print(f"Open {out.absolute().as_uri()}. It stays current until Ctrl-C.", file=sys.stderr)
            watcher.run()
        subjects = read()
    elif is_picture:
        write_picture(subjects, chart, out)
    else:
        write_page(subjects, out, title)

    if json:
        described = {subject.name: _described(subject) for subject in subjects}
        print_json({"report": str(out)} | ({"studies": described} if others else described[title]))
    else:
        for subject in subjects:
            print(f"{subject.name}: {summary(subject)}" if others else summary(subject))
        print(f"Wrote {out}.")


def _names(paths: list[Path]) -> list[str]:
    """The last part of each path, or as many parts as tell them apart."""
    resolved = [path.resolve() for path in paths]
    parts = [(path.with_suffix("") if path.is_file() else path).parts for path in resolved]
    for count in range(1, max(map(len, parts)) + 1):
        names = [str(Path(*each[-count:])) for each in parts]
        if len(set(names)) == len(names):
            return names
    if len(set(resolved)) < len(resolved):
        raise InputError("a study is given twice")
    return list(map(str, paths))


def _subject(path: Path, name: str) -> "Subject":
    from mbmo.folder import Folder
    from mbmo.scripts.folder import ScriptFolder, is_of_a_script
    from mbmo.study import load
    from mbmo.tasks.folder import TaskFolder, is_of_a_task

    study, folder = load(path), path.parent if path.is_file() else path
    is_tasks_folder = is_of_a_task(study) and path.is_dir()
    kind = ScriptFolder if is_of_a_script(study) else TaskFolder if is_tasks_folder else Folder
    return kind(study, folder).subject(name)


def _described(subject: "Subject") -> dict[str, object]:
    from mbmo.folder import has_steps

    front = subject.front
    steps = {"steps": [trial.step for trial in front]} if has_steps(front) else {}
    importances = {
        objective: {name: None if math.isnan(share) else share for name, share in column.items()}
        for objective, column in subject.importances().items()
    }
    numbers = [trial.number for trial in front]
    return {"trials": len(subject.trials), "front": numbers, **steps, "importances": importances}
