"""Telling of a search's failures as scikit-learn does."""

import warnings

from sklearn.exceptions import FitFailedWarning

from mbmo.errors import InputError, listing
from mbmo.integrations.search_cv.search import Search, has_raised
from mbmo.trials import Trial
from mbmo.trials.trials import TRAINED


def report_failures(trials: list[Trial], search: Search) -> None:
    validation = search.validation
    raised = [trial for trial in trials if has_raised(trial)] if validation.error_score == "raise" else []
    if raised and raised[0].traceback:  # once more in this process, for the exception itself
        validation(raised[0].params, None)
    unfitted = [trial for trial in trials if "means" not in trial.extras]
    in_part = [t for t in trials if "means" in t.extras and (t.state not in TRAINED or "error" in t.extras)]
    for bad, what in ((unfitted, "gave no score"), (in_part, "have failed or non-finite scores")):
        if bad:
            first = (raised or bad)[0]
            message = (
                f"{len(bad)} of {len(trials)} configurations {what}; the first, with "
                f"{validation.space.settings(first.params)}: {first.extras.get('error', first.message)}"
            )
            if raised or len(unfitted) == len(trials):
                raise InputError(message)
            warnings.warn(message, FitFailedWarning, stacklevel=3)
    if undefined := search.scorers.undefined:
        message = f"{listing(sorted(undefined))} gave NaN for configurations that score well"
        warnings.warn(f"{message}, so it is no longer an objective", stacklevel=3)
