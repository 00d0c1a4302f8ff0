"""The line search as a companion of a PyTorch optimiser, in the manner of a learning-rate scheduler."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from mbmo_solvers.checks import COUNT, NONE, Rule, check_parameters, instance
from mbmo_solvers.descent.line_search import LINE_SEARCH, LineSearch, Search
from mbmo_solvers.descent.objective import Point
from mbmo_solvers.descent.pytorch.evaluation import ModelObjective, no_gradient
from mbmo_solvers.descent.pytorch.flat import FlatParameters, trainable_positions

_RULES = {
    "optimizer": instance("a torch.optim.Optimizer", torch.optim.Optimizer),
    "model": instance("a torch.nn.Module", torch.nn.Module),
    "loss": Rule("a function without arguments that returns the mean training loss", callable),
    "line_search": LINE_SEARCH,
    "n_rows": COUNT | NONE,
}


class TorchLineSearch:
    """The line search for any `torch.optim` optimiser.

    Use it like a learning-rate scheduler: train with the optimiser as usual, and call `step` after each
    epoch. The constructor evaluates the loss once.

    Parameters
    ----------
    optimizer : torch.optim.Optimizer
        The search moves the parameters of all its groups, except the frozen ones.
    model : torch.nn.Module
        The module that `loss` runs. Put several in a `torch.nn.ModuleList`.
    loss : callable
        `loss()` returns the mean training loss, as a number or a tensor, over the same rows each time.
        It runs in training mode, without gradients, and always with the same random numbers. The modes,
        buffers and random states are restored afterwards.
    line_search : LineSearch, default=None
        The settings of the search. `None` stands for `LineSearch()`.
    n_rows : int, default=None
        The number of training rows. Only `reduction="sum"` needs it, as in `LineSearch.published()`.

    Attributes
    ----------
    epoch : int
        The number of calls of `step`.
    steps : list of float
        The step of each search so far, which is 1 where it did not jump.

    Notes
    -----
    - The search knows nothing of the optimiser's `weight_decay`, so add that penalty to `loss` if it matters.
    - Dropout stays on in `loss`, with the same masks each time. To keep a part in eval mode, such as frozen batch
      norm, call its `eval()` inside `loss`. A random generator of your own is not reset, nor are a loader's
      persistent workers.
    - After a jump, batch norm's running statistics are those that `loss` measured at the new weights.
    - `moments="reset"` clears the optimiser's state, including Adam's step count. `"extrapolate"` moves
      `momentum_buffer` or `exp_avg` by the same step as the weights.
    - All parameter groups jump by the same step, and no learning rate changes. If you freeze, unfreeze or add
      parameters, the search starts anew.
    - It works under `torch.autocast`, holds a few copies of the weights in main memory, and does not support
      sharded parameters.
    """

    def __init__(
        self,
        optimizer: torch.optim.Optimizer,
        model: torch.nn.Module,
        loss: Callable[[], float | torch.Tensor],
        line_search: LineSearch | None = None,
        *,
        n_rows: int | None = None,
    ) -> None:
        check_parameters(locals(), _RULES)
        self._settings = LineSearch() if line_search is None else line_search
        if self._settings.reduction == "sum" and n_rows is None:
            raise ValueError(f"{self._settings} needs n_rows, the number of training rows; got None.")
        self._optimizer, self._model, self._loss, self._n_rows = optimizer, model, loss, n_rows or 1
        self.epoch = 0
        self.steps: list[float] = []
        self._start_here()
        if not math.isfinite(first_loss := self._search.previous.loss):
            raise ValueError(f"The loss at the starting weights must be finite; got {first_loss}.")

    def step(self) -> None:
        """End an epoch. Every `interval` epochs, search and move the model to the result.

        After a jump, batch-norm layers have the statistics of the new weights. Without one, or if `loss`
        raises an error, the model and the optimiser stay as they were.
        """
        self.epoch += 1
        if self._parameters.positions != trainable_positions(self._optimizer):
            self._start_here()  # The last search's direction does not cover the same parameters.
        elif self._search.is_due(self.epoch):
            self._jump()

    def state_dict(self) -> dict[str, Any]:
        """Return what the search remembers, for a checkpoint.

        Returns
        -------
        dict
            Tensors and plain values for `torch.save`. The settings are not among them.
        """
        search, moment = self._search, self._search.previous_moment
        return {
            "epoch": self.epoch,
            "steps": list(self.steps),
            "parameters": list(self._parameters.positions),
            "weights": torch.from_numpy(search.previous.weights.copy()),
            "loss": search.previous.loss,
            "first_moment": None if moment is None else torch.from_numpy(moment.copy()),
            "step": search.step,
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Carry on from a checkpoint. Load the model and the optimiser from the same one.

        Parameters
        ----------
        state_dict : dict
            A result of `state_dict`, from a search with the same trainable parameters.
        """
        if self._parameters.positions != trainable_positions(self._optimizer):
            self._start_here()
        search, weights = self._search, state_dict["weights"].numpy(force=True)
        saved = len(state_dict["parameters"]), len(weights)
        own = len(self._parameters.positions), len(search.previous.weights)
        if saved != own or state_dict["parameters"] != self._parameters.positions:
            raise ValueError(
                f"The state is of other trainable parameters: {saved[0]} tensors with {saved[1]} values, where "
                f"the optimiser has {own[0]} with {own[1]}. Freeze the same parameters before loading it."
            )
        dtype = search.previous.weights.dtype
        self.epoch, self.steps = state_dict["epoch"], list(state_dict["steps"])
        search.previous = Point(weights.astype(dtype), state_dict["loss"], no_gradient)
        search.step = min(state_dict["step"], float(self._settings.max_step))
        if search.previous_moment is not None and state_dict["first_moment"] is not None:
            search.previous_moment = state_dict["first_moment"].numpy(force=True).astype(dtype)

    def _start_here(self) -> None:
        parameters = FlatParameters(self._optimizer)
        objective = ModelObjective(self._model, parameters, self._loss, self._n_rows)
        self._search = Search(self._settings, objective, objective.at(parameters.weights), parameters)
        self._parameters, self._objective = parameters, objective

    # A trial step that overflows is refused.
    @np.errstate(over="ignore", invalid="ignore")
    def _jump(self) -> None:
        reached = self._parameters.weights
        try:
            step, landing = self._search.jump(self._objective.at(reached))
        finally:
            self._parameters.weights = reached
        self.steps.append(step)
        if step > 1:
            self._objective.settle_at(landing)
