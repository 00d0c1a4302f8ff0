"""`mbmo run`. The engine is imported inside the command, so that `--help` answers at once."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mbmo.cli import options
from mbmo.cli.options import chosen_workers, named_as_options
from mbmo.errors import InputError


def run(
    study_file: Annotated[
        Path, Argument(metavar="STUDY.toml", help="A TOML file with the space and the objectives.")
    ],
    command: Annotated[
        list[str], Argument(metavar="-- COMMAND", help="As in: -- python train.py --rate {rate}")
    ],
    out: options.OutOption = None,
    budget: options.BudgetOption = None,
    time_budget: options.TimeBudgetOption = None,
    trial_timeout: Annotated[float | None, options.trial_timeout(default="none")] = None,
    trial_memory: options.TrialMemoryOption = None,
    method: options.MethodOption = "ehvi",
    batch_size: options.BatchSizeOption = None,
    seed: options.SeedOption = 0,
    patience: options.PatienceOption = None,
    remeasure: options.RemeasureOption = False,
    warm_start: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="Learn from an earlier results folder or journal. May be repeated."),
    ] = None,
    prune_checkpoints: Annotated[
        bool,
        Option(
            "--prune-checkpoints", help="Delete the checkpoints of mbmo.frameworks that are of no more use."
        ),
    ] = False,
    workers: options.WorkersOption = None,
    gpus: Annotated[
        str | None, Option(metavar="0,1", help="A GPU for each local worker, or several: 0+1,2+3.")
    ] = None,
    threads: Annotated[
        int | None, Option(help="For the numerical libraries of each trial.", show_default="1")
    ] = None,
    scheduler: options.SchedulerOption = None,
    cluster: options.ClusterOption = None,
    json: options.JsonOption = False,
) -> None:
    """Tune any program that prints its result in a line like: mbmo: {"loss": 0.4}"""
    if sys.argv[-len(command) - 1 :] != ["--", *command]:  # or the program's --seed would be taken for ours
        raise InputError("put -- between the options of mbmo run and the command")
    if out is None:
        raise InputError(options.OUT_NEEDED)

    from mbmo import tuning
    from mbmo.cli.front import print_script_front
    from mbmo.cli.search import check_out, searching, stopping
    from mbmo.methods import as_method
    from mbmo.scripts.command import Command
    from mbmo.scripts.folder import ScriptFolder, open_study
    from mbmo.scripts.objective import ScriptObjective
    from mbmo.scripts.study_file import StudyFile

    check_out(out, study_file)
    file = StudyFile.read(study_file)
    file.warm_start.extend(warm_start or [])
    template = Command(command, file.space)
    template.check_program(on_this_machine=not (scheduler or cluster))
    template.check()
    with named_as_options():
        limits = trial_timeout, trial_memory
        plan = tuning.Plan(
            budget, time_budget, *limits, batch_size, remeasure, stopping(patience), prune_checkpoints
        )
        as_method(method, len(file.objectives))
        pool = chosen_workers(workers, scheduler, cluster, out, plan, gpus, threads)

    study = open_study(file, template, out, method=method, seed=seed)
    folder = ScriptFolder(study, out)
    with searching(study, folder, json, "no trial gave a result within the limits and constraints"):
        script = ScriptObjective(template, study.goals, file.max_steps)
        tuning.run(study, script, **vars(plan), workers=pool, progress=True)
        print_script_front(study, folder, json)
