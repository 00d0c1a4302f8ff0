"""A small convolutional network on MNIST, trained in PyTorch with or without the line search."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.nn.functional import cross_entropy, pad

import mbmo
from experiments.line_search.datasets import load
from mbmo_solvers.descent import LineSearch
from mbmo_solvers.descent.pytorch import TorchLineSearch

SPLIT = {"training": 12_000, "validation": 4000, "test": 4000}
MAX_EPOCHS = 15
_EVALUATION_BATCH = 250


@dataclass(frozen=True)
class Images:
    pixels: torch.Tensor
    digits: torch.Tensor

    def batches(self, n_rows: int | None = None) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        parts = (tensor[:n_rows].split(_EVALUATION_BATCH) for tensor in (self.pixels, self.digits))
        return zip(*parts, strict=True)


def load_images() -> dict[str, Images]:
    X, y = load("mnist")
    sizes = list(SPLIT.values())
    # The file leaves out the last pixels, which are zero in every image.
    pixels = pad(torch.from_numpy(X).float(), (0, 28 * 28 - X.shape[1])).view(-1, 1, 28, 28)
    digits = torch.from_numpy(y)
    return dict(zip(SPLIT, map(Images, pixels.split(sizes), digits.split(sizes)), strict=True))


def network() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 8, 5, stride=2), nn.BatchNorm2d(8), nn.ReLU()),
        *(nn.Conv2d(8, 16, 3, stride=2), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.Flatten(), nn.Dropout(0.1), nn.Linear(16 * 5 * 5, 10)),
    ).to(memory_format=torch.channels_last)


def optimizer_for(model: nn.Module, name: str, rate: float) -> torch.optim.Optimizer:
    if name == "adam":
        return torch.optim.Adam(model.parameters(), rate, fused=True)
    return torch.optim.SGD(model.parameters(), rate, momentum=0.9 if name == "momentum" else 0, fused=True)


def mean_loss(model: nn.Module, images: Images, n_rows: int) -> torch.Tensor:
    losses = [cross_entropy(model(x), y, reduction="sum") for x, y in images.batches(n_rows)]
    return sum(losses) / n_rows


@torch.no_grad()
def error(model: nn.Module, images: Images) -> float:
    model.eval()
    return sum(int((model(x).argmax(1) != y).sum()) for x, y in images.batches()) / len(images.digits)


def train(images: Images, optimizer_name: str, params: dict[str, Any], seed: int) -> Iterator[dict[str, Any]]:
    """Yield the model, the wall seconds and the jumps so far, after each epoch.

    `params` has the rate, its decay per epoch and the batch size. For the search it also has the arguments of
    `LineSearch`, and `search_rows`, the number of rows on which the search evaluates the loss.
    """
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    model = network()
    optimizer = optimizer_for(model, optimizer_name, params["rate"])
    scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, params["decay"])
    settings = {name: params[name] for name in LineSearch().get_params() if name in params}
    search = None
    with mbmo.timed(clock="wall") as setting_up:
        if settings:
            search = TorchLineSearch(
                optimizer,
                model,
                lambda: mean_loss(model, images, params["search_rows"]),
                LineSearch(**settings),
                n_rows=len(images.digits),
            )
    seconds = setting_up.seconds
    for _ in range(MAX_EPOCHS):
        with mbmo.timed(clock="wall") as epoch:
            model.train()
            for rows in torch.randperm(len(images.digits)).split(params["batch_size"]):
                optimizer.zero_grad()
                cross_entropy(model(images.pixels[rows]), images.digits[rows]).backward()
                optimizer.step()
            scheduler.step()
            if search:
                search.step()
        seconds += epoch.seconds
        jumps = sum(step > 1 for step in search.steps) if search else 0
        yield {"model": model, "seconds": seconds, "jumps": jumps}
