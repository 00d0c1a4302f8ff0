"""`mbmo enqueue` and `mbmo stop`."""

import json
import time
from pathlib import Path
from typing import Annotated

from typer import Argument

from mbmo.errors import InputError

ANSWER_SECONDS = 3.0  # how long to wait for a run to take a request

StudyArgument = Annotated[Path, Argument(metavar="DIR", help="The --out folder of a search, or any journal.")]


def enqueue(
    study: StudyArgument,
    params: Annotated[
        str,
        Argument(
            metavar="JSON",
            help="As in '{\"rate\": 0.01}'. A parameter that is left out takes its default, or else the middle of "
            "its range or its first choice.",
        ),
    ],
) -> None:
    """Have a running study evaluate a configuration next."""
    from mbmo.study import load
    from mbmo.study.baselines import completed
    from mbmo.trials.trial import plain
    from mbmo.tuning.steering import refusal_of, send

    results = load(study)
    try:
        given = json.loads(params)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise InputError(
            f"the configuration must be a JSON object such as '{{\"rate\": 0.01}}'; got {params}"
        )
    for name, value in given.items():  # JSON has no tuples, and an object is given as it prints
        choices = getattr(results.space.parameters.get(name), "choices", ())
        if matches := [choice for choice in choices if json.dumps(plain(choice)) == json.dumps(value)]:
            given[name] = matches[0]
    configuration = completed(results.space, given)
    request = send(results, "enqueue", results.space.to_json(configuration))
    if not _is_taken(request):
        print(f"No run has answered yet. The next one that looks will take {configuration}.")
    elif (refusal := refusal_of(request)).exists():
        reason = refusal.read_text(encoding="utf-8")
        refusal.unlink()
        raise InputError(reason)
    else:
        print(f"Enqueued {configuration}.")


def stop(study: StudyArgument) -> None:
    """Have a running study start no more trials, and end when the running ones have."""
    from mbmo.study import load
    from mbmo.tuning.steering import send

    if _is_taken(send(load(study), "stop")):
        print("The run starts no more trials, and ends when the running ones have.")
    else:
        print("No run has answered yet. One that is busy will stop, and one that starts later will not.")


def _is_taken(request: Path) -> bool:
    deadline = time.monotonic() + ANSWER_SECONDS
    while request.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    return not request.exists()
