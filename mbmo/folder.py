"""The folder that holds a command's results."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from mbmo.files import as_csv, write_whole
from mbmo.study import Results
from mbmo.trials import Trial
from mbmo.trials.journal import NAME_IN_A_FOLDER

if TYPE_CHECKING:
    import pandas as pd

    from mbmo.report import Subject

JOURNAL, TRIALS, FRONT, REPORT = FILES = NAME_IN_A_FOLDER, "trials.csv", "front.csv", "report.html"


def has_steps(trials: list[Trial]) -> bool:
    return any(trial.step is not None for trial in trials)


class Folder:
    """Writes the tables and the page. Each kind of study has its own way to train a trial again."""

    def __init__(self, results: Results, path: Path) -> None:
        self.results, self.path = results, path

    def command(self, trial: Trial) -> str:
        return repr(trial.params)

    def page_command(self, trial: Trial) -> str:
        """The command that the page offers to copy for a trial, or "". It may be pasted in any directory."""
        return self.command(trial) if trial.values else ""

    def extras(self, trial: Trial) -> dict[str, Any]:
        """The extras of a trial at its step. The page shows the front's `test_<objective>`."""
        return trial.extras

    def baseline(self) -> dict[str, float]:
        """What a trivial model scores, such as the majority class, in the objectives for which that is known."""
        return {}

    def origin(self) -> dict[str, Any]:
        """How the data was read and split, if mbmo has read any."""
        return {}

    def tables(self) -> tuple["pd.DataFrame", "pd.DataFrame"]:
        """A row for each trial, and one for each entry of the front."""
        trials, front = self.results.to_frame(), self.results.to_frame(self.results.front)
        return trials, front.reindex(columns=trials.columns.union(front.columns, sort=False))

    def write(self) -> None:
        for name, table in zip((TRIALS, FRONT), self.tables(), strict=True):
            write_whole(self.path / name, as_csv(table).encode(errors="backslashreplace"))
        from mbmo.report import write_page  # slow to import

        subject = self.subject()
        write_page([subject], self.path / REPORT, subject.name)

    def subject(self, name: str = "") -> "Subject":
        """What a report needs of the folder."""
        from mbmo.report import Subject

        name = name or self.path.resolve().name
        return Subject(self.results, name, self.page_command, self.baseline(), self.extras, self.origin())
