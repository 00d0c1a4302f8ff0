"""`mbmo fit` and `mbmo predict`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mbmo.cli.options import EncodingOption, FolderArgument, JsonOption, protect
from mbmo.cli.printing import print_json
from mbmo.errors import InputError, is_number, listing, require
from mbmo_solvers.extras import require_extras

if TYPE_CHECKING:
    from mbmo.study import Results
    from mbmo.trials import Trial


def fit(
    folder: FolderArgument,
    out: Annotated[
        Path | None, Option(help="The model's file, a pickle.", show_default="DIR/model.joblib")
    ] = None,
    within: Annotated[
        float | None, Option(help="Take the cheapest whose score is within this of the best, as in 0.005.")
    ] = None,
    under: Annotated[
        float | None, Option(metavar="COST", help="Take the best that costs at most this: seconds, or bytes.")
    ] = None,
    knee: Annotated[bool, Option("--knee", help="Take the front's knee.")] = False,
    single: Annotated[bool, Option("--single", help="Leave the ensembles out.")] = False,
    trial: Annotated[int | None, Option(metavar="NUMBER", help="Take this trial.")] = None,
    step: Annotated[int | None, Option(help="With --trial: stop at so many trees or rounds.")] = None,
    proba: Annotated[
        bool, Option("--proba", help="Give an SVM probabilities, by up to five more fits.")
    ] = False,
    all_rows: Annotated[bool, Option("--all-rows", help="Train on every row of the data file.")] = False,
    importances: Annotated[
        bool, Option("--importances", help="Show which columns the model relies on.")
    ] = False,
    data: Annotated[Path | None, Option(help="Where the data file is, if it has moved.")] = None,
    test: Annotated[Path | None, Option(help="Where the test file is, if it has moved.")] = None,
    json: JsonOption = False,
) -> None:
    """Train a model or an ensemble as it was measured, by default the most accurate, and save it."""
    if (trial is not None) + knee + (within is not None) > 1 or (trial is not None and under is not None):
        raise InputError("give only one of --within, --knee and --trial; --under goes with the first two")
    if single and trial is not None:
        raise InputError("give only one of --single and --trial")
    require(step is None or trial is not None, "--step", "given with --trial", step)
    for name, value in (("--within", within), ("--under", under)):
        require(value is None or (is_number(value) and value >= 0), name, "a number, at least 0", value)

    from mbmo.cli.task_front import described, print_importances, print_model, roughly
    from mbmo.folder import JOURNAL, REPORT
    from mbmo.scripts.folder import is_of_a_script
    from mbmo.study import load
    from mbmo.tasks import model, training
    from mbmo.tasks.ensembles.members import single_front, solvers_of
    from mbmo.tasks.folder import picked
    from mbmo.tasks.importances import column_importances, columns_of
    from mbmo.tasks.learners import LEARNERS
    from mbmo.tasks.origin import Origin
    from mbmo.tasks.resuming import stored_task

    results = load(folder)
    if is_of_a_script(results):
        raise InputError(
            f"{folder} is from mbmo run, and mbmo fit trains only the learners of mbmo tune; "
            f"{folder / REPORT} has the command that trains each trial of the front"
        )
    origin = Origin.load(folder)
    origin = replace(origin, data=str(data) if data else origin.data, test=str(test) if test else origin.test)
    out = out or folder / "model.joblib"
    protect([folder / JOURNAL, origin.data, origin.test], out)
    front = single_front(results.results, results.goals) if single else results.front
    chosen = (
        picked(results.goals, front, within, under, knee)
        if trial is None
        else _numbered(results, trial, step)
    )
    for solver in solvers_of(chosen):
        if extra := LEARNERS[solver].extra:
            require_extras(f"trial {chosen.number}, of the solver {solver},", extra)
    if origin.data and not Path(origin.data).exists():
        raise InputError(f"the data file {origin.data} is not there; say where it is with --data")
    task, _ = stored_task(results, origin, list(solvers_of(chosen)))
    if importances:
        columns_of(task)  # refuses too many before the training
    rows = training.all_rows(task) if all_rows else training.measured_rows(task, chosen)
    seconds = training.expected_seconds(task, chosen, rows, proba)
    print(f"training trial {chosen.number} on {rows:,} rows, which takes {roughly(seconds)}", file=sys.stderr)
    trained = training.train(task, chosen, rows if all_rows else None, proba)
    model.save(trained.model, out)
    if trained.refusal:
        print(f"warning: {trained.refusal}", file=sys.stderr)
    rises = {}
    if importances:  # on rows that the model has not seen
        rises = column_importances(training.train(task, chosen) if trained.has_seen_test_rows else trained)
    if json:
        facts: dict[str, Any] = {
            "rows": trained.rows,
            "seconds": trained.seconds,
            "kept_validated": bool(trained.refusal),
        }
        if trained.test_score is not None:
            facts[task.metric.test_name] = trained.test_score
        if importances:
            facts["importances"] = {name: rise.value for name, rise in rises.items()}
        print_json({"model": str(out), "trial": described(chosen, task.metric), **facts})
        return
    print_model(trained)
    if importances:
        print_importances(rises, task.metric)
    print(
        f"Wrote {out} ({out.stat().st_size:,} bytes). It is a pickle: load only model files that you trust."
    )


def predict(
    model: Annotated[
        Path, Argument(help="A file from mbmo fit. It is a pickle, so loading it can run code.")
    ],
    data: Annotated[Path, Argument(help="Rows like those that it was tuned on. A table needs no target.")],
    out: Annotated[Path | None, Option(help="Write a CSV file instead of printing.")] = None,
    proba: Annotated[bool, Option("--proba", help="Give each class's probability, in columns.")] = False,
    encoding: EncodingOption = None,
    json: JsonOption = False,
) -> None:
    """Print a model's prediction for each row of a file, one to a line."""
    import pandas as pd

    from mbmo.files import as_csv, write_whole
    from mbmo.tasks.model import load, predict_file, probabilities_of_file

    if out:
        protect([model, data], out)
    loaded = load(model)
    if proba:
        table = pd.DataFrame(
            probabilities_of_file(loaded, data, encoding), columns=list(map(str, loaded.classes_))
        )
    else:
        table = pd.DataFrame({"prediction": predict_file(loaded, data, encoding)})
    if out:
        write_whole(out, as_csv(table).encode())
    if json and proba:
        print_json({"classes": loaded.classes_.tolist(), "probabilities": table.to_numpy().tolist()})
    elif json:
        print_json({"predictions": table["prediction"].tolist()})
    elif not out:
        print(as_csv(table).rstrip("\n") if proba else "\n".join(map(str, table["prediction"].tolist())))


def _numbered(results: "Results", number: int, step: int | None) -> "Trial":
    trials = results.trials
    require(0 <= number < len(trials), "--trial", f"a number from 0 to {len(trials) - 1}", number)
    if step is None:
        require(trials[number].values, f"trial {number}", "one with a result", trials[number].state)
        return trials[number]
    curve = trials[number].curve  # an SVM's has no scores
    steps = list(curve.steps) if curve and results.goals.main in curve.columns else []
    require(
        step in steps, "--step", f"one that trial {number} has reported ({listing(steps) or 'none'})", step
    )
    return results.at_step(trials[number], step)
