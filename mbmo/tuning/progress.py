"""Progress on standard error: a live bar in a terminal or a notebook, and now and then a line in a log."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from mbmo.study import Results, Study
from mbmo.trials import State
from mbmo.tuning.plan import Plan

LIVE_SECONDS = 0.25  # between two updates of a live bar
MAX_SHARE = 0.05  # of the driver's time: the front of a million reports takes a while to find
LOG_LINES = 20  # in a whole run, if they come no more often than once a second

Display = Callable[[float], None]  # takes the share of the run that is done


@contextmanager
def progress_display(study: Study, plan: Plan) -> Iterator[Callable[[], None]]:
    """A function to call as often as one likes: it shows the progress when that is due."""
    console = Console(stderr=True)
    kind = _in_a_notebook if console.is_jupyter else _in_a_terminal if console.is_interactive else _in_a_log
    pause, due_at = 1 if kind is _in_a_log else LIVE_SECONDS, -math.inf

    def share() -> float:
        return min(max(study.evaluations / plan.evaluations, study.clock / plan.seconds), 1)

    with kind(study, console) as display:

        def show() -> None:
            nonlocal due_at
            if (clock := study.clock) >= due_at:
                display(share())
                due_at = clock + max(pause, (study.clock - clock) / MAX_SHARE)

        yield show
        if kind is _in_a_notebook:  # where the bar stays
            display(share())


@contextmanager
def _in_a_terminal(study: Study, console: Console) -> Iterator[Display]:
    columns = BarColumn(12), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, auto_refresh=False, transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda share: bar.update(task, completed=share, description=summary(study), refresh=True)


@contextmanager
def _in_a_notebook(study: Study, _: Console) -> Iterator[Display]:
    """An output that is updated in place. rich's own bar would need ipywidgets."""
    from IPython.display import display

    def output(share: float) -> dict[str, str]:
        text = summary(study)
        bar = f'<progress value="{share:.3f}"></progress> {escape(text)}'
        return {"text/plain": f"{share:4.0%}  {text}", "text/html": bar}

    handle = display(output(0), raw=True, display_id=True)
    yield lambda share: handle.update(output(share), raw=True)


@contextmanager
def _in_a_log(study: Study, console: Console) -> Iterator[Display]:
    shown = -math.inf

    def display(share: float) -> None:
        nonlocal shown
        if share - shown >= 1 / LOG_LINES:
            shown = share
            console.out(f"{share:4.0%}  {summary(study)}", highlight=False)

    yield display


def summary(study: Results) -> str:
    states, repeats = study.counts, study.repeats.total()
    counts = ", ".join(f"{states[state]} {state}" for state in State if states[state] and state != State.LOST)
    parts = [f"{study.clock:.0f} s", counts + (f", {repeats} repeat{'s' * (repeats > 1)}" if repeats else "")]
    if front := study.front:
        parts += [f"front of {len(front)}", _best(study)]
    return " | ".join(filter(None, parts))


def _best(study: Results) -> str:
    """The main objective's best value as text, followed by the other values of the same trial."""
    trial = study.pick(study.goals.main)
    values = {name: f"{name} {float(f'{value:.3g}'):g}" for name, value in study.estimate(trial).items()}
    main = values.pop(study.goals.main)
    return f"best {main} ({', '.join([f'trial {trial.number}', *values.values()])})"
