"""A model's training loss as a function of its weights alone, which leaves no trace in the training."""

import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import torch

from mbmo_solvers.descent.objective import Floats, Objective, Point, Rows
from mbmo_solvers.descent.pytorch.flat import FlatParameters

_BATCH_NORMS = (torch.nn.BatchNorm1d, torch.nn.BatchNorm2d, torch.nn.BatchNorm3d, torch.nn.SyncBatchNorm)
_SEED = 0


Statistics = dict[torch.nn.Module, torch.Tensor]  # of each normalising layer: its running mean and variance


@dataclass(slots=True)
class MeasuredPoint(Point):
    statistics: Statistics


@dataclass
class ModelObjective(Objective):
    """A model's loss. `at` leaves the weights that it was given in the model, and everything else as it was."""

    model: torch.nn.Module
    parameters: FlatParameters
    loss: Callable[[], Any]
    n_rows: int

    def at(self, weights: Floats, rows: Rows | None = None) -> MeasuredPoint:
        self.parameters.weights = weights
        loss, measured = self._measure()
        try:
            return MeasuredPoint(weights, float(loss), no_gradient, measured)
        except (TypeError, ValueError, RuntimeError) as error:
            raise TypeError(f"loss must return one number, the mean loss; got {loss!r}") from error

    def settle_at(self, point: Point) -> None:
        """Give the model these weights, and the running statistics that belong to them."""
        assert isinstance(point, MeasuredPoint)
        self.parameters.weights = point.weights
        for layer, (mean, variance) in self._without_the_past(point.statistics).items():
            layer.running_mean.copy_(mean)
            layer.running_var.copy_(variance)

    def _measure(self, zeroed: Iterable[torch.nn.Module] = ()) -> tuple[Any, Statistics]:
        with torch.no_grad(), _fresh_casts(), _same_random_numbers(self.model), _scratch_state(self.model):
            for layer in zeroed:
                layer.running_mean.zero_()
                layer.running_var.zero_()
            return self.loss(), _statistics(self.model)

    def _without_the_past(self, measured: Statistics) -> Statistics:
        """Remove the old weights' share from layers whose momentum cannot be switched off, as in TorchScript.

        Such a layer measures a·old + (1 − a)·new. A second pass that starts from zero reveals a.
        """
        old = _statistics(self.model)
        mixed = [
            layer
            for layer in old
            if not isinstance(layer, _BATCH_NORMS) and not torch.equal(measured[layer], old[layer])
        ]
        _, from_zero = self._measure(mixed) if mixed else (None, {})
        for layer in mixed:
            # The variances give a, because their sum cannot cancel out.
            old_share = (measured[layer] - from_zero[layer])[1].sum() / old[layer][1].sum()
            from_zero[layer] /= 1 - old_share.nan_to_num()
        return measured | {layer: from_zero[layer] for layer in mixed}


def no_gradient() -> NoReturn:
    raise AssertionError("The search needs no gradient.")


@contextmanager
def _fresh_casts() -> Iterator[None]:
    """Clear autocast's copies of the weights, which it keeps to the end of its block even if they change."""
    torch.clear_autocast_cache()
    try:
        yield
    finally:
        torch.clear_autocast_cache()


@contextmanager
def _same_random_numbers(model: torch.nn.Module) -> Iterator[None]:
    """Fix the random numbers, so that all evaluations get the same dropout masks and batches.

    Otherwise noise would decide between the steps.
    """
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        restore.callback(torch.set_rng_state, torch.get_rng_state())
        random.seed(_SEED)
        np.random.seed(_SEED)
        # `torch.manual_seed` would also seed the devices that the model is not on.
        torch.default_generator.manual_seed(_SEED)
        for device in {parameter.device for parameter in model.parameters() if not parameter.is_cpu}:
            backend = getattr(torch, device.type)
            restore.callback(backend.set_rng_state, backend.get_rng_state(device), device)
            backend.set_rng_state(torch.Generator(device).manual_seed(_SEED).get_state(), device)
        yield


@contextmanager
def _scratch_state(model: torch.nn.Module) -> Iterator[None]:
    """Put the model in training mode, on copies of its buffers, until the block ends."""
    with ExitStack() as restore:
        for module in model.modules():
            restore.callback(setattr, module, "training", module.training)
            for name, buffer in module.named_buffers(recurse=False):
                restore.callback(setattr, module, name, buffer)
                setattr(module, name, buffer.clone())
        for norm in _batch_norms(model):
            restore.callback(setattr, norm, "momentum", norm.momentum)
            # Without a momentum the layer takes a plain average, which starts with the next batch.
            norm.momentum = None
            norm.num_batches_tracked.zero_()
        # In eval mode, batch norm would judge new weights by the statistics of the old ones.
        model.train()
        yield


def _batch_norms(model: torch.nn.Module) -> list[Any]:
    return [each for each in model.modules() if isinstance(each, _BATCH_NORMS) and each.track_running_stats]


def _statistics(model: torch.nn.Module) -> Statistics:
    """Each normalising layer's running mean and variance.

    Layers are recognised by their buffers, since scripted, traced and exported ones lose their class.
    """
    return {
        layer: torch.stack([layer.running_mean, layer.running_var])
        for layer in model.modules()
        if {"running_mean", "running_var"} <= dict(layer.named_buffers(recurse=False)).keys()
    }
