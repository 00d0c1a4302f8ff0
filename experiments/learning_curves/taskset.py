"""Recorded curves of recurrent networks on IMDB, from TaskSet (Metz et al., 2020). A step takes a second."""

import numpy as np

from experiments.data import data_file
from mbmo import Real
from mbmo.space import Space

TUNING = ["patch128_LSTM128_bs64", "patch32_IRNN64_relu_last_bs128"]
PUBLISHED = ["patch32_GRU64_avg_bs128", "patch32_VRNN128_tanh_bs128"]
LOWEST = {
    "patch128_LSTM128_bs64": 0.356095,
    "patch32_GRU64_avg_bs128": 0.419566,
    "patch32_IRNN64_relu_last_bs128": 0.495706,
    "patch32_VRNN128_tanh_bs128": 0.494776,
}  # losses in the file
TRAININGS = 20  # the budget


class Task:
    """A configuration gets the curve of the nearest of 1,000 settings of Adam. The betas are searched as 1 − β."""

    def __init__(self, name):
        with np.load(data_file("curves/taskset.npz")) as file:
            names, settings, self._curves = file["names"].tolist(), file["configs"], file[name]
        settings = np.where([name.startswith("beta") for name in names], 1 - settings, settings)
        self.space = {
            name: Real(s.min(), s.max(), log=True) for name, s in zip(names, settings.T, strict=True)
        }
        self._encode = Space(self.space).encode
        self._points = self._encode([dict(zip(names, row, strict=True)) for row in settings])
        self.steps = self._curves.shape[1]
        self.budget = TRAININGS * self.steps

    def train(self, params):
        curve = self._curves[np.linalg.norm(self._points - self._encode([params]), axis=1).argmin()]
        return zip(curve.tolist(), map(float, range(1, self.steps + 1)), strict=True)
