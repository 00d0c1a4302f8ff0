"""The global random generators, which Lightning and Keras leave out of their checkpoints.

Without them, a seeded training would repeat the shuffling and dropout of its first epoch after every pause.
"""

import json
import random
import sys
from pathlib import Path
from typing import Any

import numpy as np

from mbmo.frameworks.ranks import rank
from mbmo.trials.trial import plain


def save_random_state(folder: Path) -> None:
    state: dict[str, Any] = {"python": random.getstate(), "numpy": np.random.get_state(legacy=False)}
    if torch := sys.modules.get("torch"):
        state["torch"] = torch.get_rng_state()
        if torch.cuda.is_initialized():
            state["cuda"] = torch.cuda.get_rng_state()
    _path(folder).write_text(json.dumps(plain(state)))


def restore_random_state(folder: Path) -> None:
    if not _path(folder).exists():  # the training has more ranks now
        return
    state = json.loads(_path(folder).read_text())
    version, numbers, gaussian = state["python"]
    random.setstate((version, tuple(numbers), gaussian))
    np.random.set_state(state["numpy"])
    if (torch := sys.modules.get("torch")) and "torch" in state:
        torch.set_rng_state(torch.ByteTensor(state["torch"]))
        if "cuda" in state and torch.cuda.is_available():
            torch.cuda.set_rng_state(torch.ByteTensor(state["cuda"]))


def _path(folder: Path) -> Path:
    return folder / f"random-state-{rank()}.json"
