"""Trainings of neural networks on a simulated clock, from YAHPO Gym's lcbench surrogate."""

import numpy as np

from experiments.learning_curves.regret import best_known
from experiments.peers.problems import Yahpo

EPOCHS = 52
# In numerical order, and without the three tasks of experiments/peers: mbmo's defaults are chosen on the
# first six tasks, and the published ones are evenly spaced among the other 25.
TUNING = ["3945", "7593", "34539", "126025", "126026", "126029"]
PUBLISHED = ["146212", "167181", "168329", "168868", "189865", "189909"]


class Task:
    steps = EPOCHS

    def __init__(self, name):
        self._name = name
        self.surrogate = Yahpo("lcbench", name)
        self.space = {key: p for key, p in self.surrogate.space.items() if key != "epoch"}

    def curves(self, configurations):
        """The errors (n, EPOCHS) and the seconds so far (n, EPOCHS), which the surrogate alone lets fall."""
        rows = [params | {"epoch": epoch} for params in configurations for epoch in range(1, EPOCHS + 1)]
        errors, log_seconds = self.surrogate(rows).T.reshape(2, -1, EPOCHS)
        return errors, np.maximum.accumulate(np.exp(log_seconds), axis=1)

    @property
    def budget(self):
        return best_known(self._name)["budget"]

    def train(self, params):
        (errors,), (seconds,) = self.curves([params])
        return zip(errors.tolist(), seconds.tolist(), strict=True)
