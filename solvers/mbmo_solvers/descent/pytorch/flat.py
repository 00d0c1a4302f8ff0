"""An optimiser's parameters and moments as the flat NumPy vectors that the search works on."""

from collections.abc import Iterator
from functools import reduce

import torch

from mbmo_solvers.descent.objective import Floats

# The names in `optimizer.state`: that of SGD, RMSprop and Muon, and that of Adam and its relatives.
_FIRST_MOMENTS = ("momentum_buffer", "exp_avg")


def all_parameters(optimizer: torch.optim.Optimizer) -> list[torch.Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def trainable_positions(optimizer: torch.optim.Optimizer) -> list[int]:
    """The parameters that are not frozen, numbered as in the optimiser's `state_dict`."""
    return [number for number, parameter in enumerate(all_parameters(optimizer)) if parameter.requires_grad]


class FlatParameters:
    """The trainable parameters as flat vectors in main memory, so that they may differ in device and dtype."""

    def __init__(self, optimizer: torch.optim.Optimizer) -> None:
        self._optimizer = optimizer
        self.positions = trainable_positions(optimizer)
        self._parameters = [each for each in all_parameters(optimizer) if each.requires_grad]
        reals = [_as_real(parameter) for parameter in self._parameters]
        self._sizes = [real.numel() for real in reals]
        self._dtype = reduce(torch.promote_types, [real.dtype for real in reals], torch.float32)

    @property
    def weights(self) -> Floats:
        return self._read(list(self._parameters))

    @weights.setter
    def weights(self, vector: Floats) -> None:
        self._write(vector, list(self._parameters))

    @property
    def first(self) -> Floats:
        """The first moments, with zeros for the parameters that have none."""
        return self._read(self._first_moments())

    @first.setter
    def first(self, vector: Floats) -> None:
        self._write(vector, self._first_moments())

    def reset(self) -> None:
        """Clear the optimiser's state, or refill Adagrad's, whose older releases cannot set up a missing one."""
        optimizer = self._optimizer
        for parameter in self._parameters:
            if isinstance(optimizer, torch.optim.Adagrad) and (state := optimizer.state.get(parameter)):
                state["step"].zero_()
                _as_real(state["sum"]).fill_(optimizer.defaults["initial_accumulator_value"])
            else:
                optimizer.state.pop(parameter, None)

    def _first_moments(self) -> list[torch.Tensor | None]:
        return [_first_moment(self._optimizer.state.get(parameter, {})) for parameter in self._parameters]

    def _read(self, tensors: list[torch.Tensor | None]) -> Floats:
        vector: Floats = torch.zeros(sum(self._sizes), dtype=self._dtype, device="cpu").numpy()
        for tensor, part in self._pairs(tensors, vector):
            part.copy_(tensor)
        return vector

    def _write(self, vector: Floats, tensors: list[torch.Tensor | None]) -> None:
        for tensor, part in self._pairs(tensors, vector):
            tensor.copy_(part)

    def _pairs(
        self, tensors: list[torch.Tensor | None], vector: Floats
    ) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Each tensor, and a view of its part of the vector in the same shape."""
        for tensor, part in zip(tensors, torch.split(torch.from_numpy(vector), self._sizes), strict=True):
            if tensor is not None:
                real = _as_real(tensor)
                yield real, part.view(real.shape)


def _first_moment(state: dict[str, torch.Tensor]) -> torch.Tensor | None:
    """A parameter's first moment, unless it is sparse, as SGD's can be: that cannot be written in place."""
    moment = next((state[name] for name in _FIRST_MOMENTS if name in state), None)
    return None if moment is None or moment.is_sparse else moment


def _as_real(tensor: torch.Tensor) -> torch.Tensor:
    """A view of the same memory, outside autograd."""
    return torch.view_as_real(tensor.detach()) if tensor.is_complex() else tensor.detach()
