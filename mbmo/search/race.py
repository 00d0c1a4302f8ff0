"""The rule for stopping, pausing and promoting: asynchronous successive halving that learns how hard to cut.

At a rung where a share u of a whole training is done, a trial goes on if it is among the best

    max(a / (u + a), (2w)³)

of its field. The first term gives each doubling of the steps about the same time, as successive halving does.
In the second, w is how far down the field today's winners were at that rung. So a rung cuts less if the study's
own trials show that it misleads, and not at all if the winners were in its worse half.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mbmo.arrays import Array, Indices, Mask

MIN_FIELD = 3  # the fewest trials that a rung needs before it cuts any
HOPELESS = 0.5  # the share that goes on if there is no time to save


@dataclass(frozen=True)
class Race:
    """The losses of n configurations at r rungs, of which the last is a whole training."""

    shares: Array  # (r,): of the work of a whole training
    losses: Array  # (n, r, m): lower is better, and NaN where a rung was not reached
    is_out: Mask  # (n,): it runs no more, so it counts as behind at the rungs that it has not reached
    is_broad: Mask  # (n,): it was drawn from the whole space

    @cached_property
    def reached(self) -> Indices:
        """The highest rung (n,) that each configuration has reached, or −1."""
        is_known = np.isfinite(self.losses).all(axis=2)
        return np.asarray((is_known * np.arange(1, len(self.shares) + 1)).max(axis=1, initial=0) - 1)

    def margins(self, rung: int, patience: float | None, doubt: float = 0) -> Array:
        """Each configuration's standing (n,) over the worst that may go on: at most 1 if it does. `patience` is a.

        Broad trials are a field of their own, lest a method's cluster of similar trials crowd them out. Without a
        patience they are everyone's field, and only those that are behind half of them stop. `doubt` is a number
        of rivals still to come that count as ahead, and as many as behind.
        """
        margins = np.zeros(len(self.losses))
        usual = patience / (self.shares[rung] + patience) if patience else HOPELESS
        for own, field in [(self.is_broad, self.is_broad), (~self.is_broad, self.is_broad | bool(patience))]:
            ahead, rivals = self._ahead(rung, field)
            standings = (ahead + doubt) / np.maximum(rivals + 2 * doubt, 1)
            winners = (ahead / np.maximum(rivals, 1))[self._winners]
            winners = winners[np.isfinite(winners)]
            margins[own] = standings[own] / max(usual, (2 * winners.mean()) ** 3 if len(winners) else 0)
        return margins

    def _ahead(self, rung: int, field: Mask) -> tuple[Array, Indices]:
        """How many of the field are ahead of each configuration (n,) at the rung, and how many rivals each has.

        The first is NaN for a configuration that has not reached the rung.
        """
        is_there = np.isfinite(self.losses[:, rung]).all(axis=1)
        rivals = field & is_there
        size = (rivals | (field & self.is_out)).sum()
        # With several objectives, trials are ranked by how many dominate them, as in Fonseca and Fleming's MOGA.
        beaten = _beaten(self.losses[:, rung], self.losses[rivals, rung]) - 0.5 * rivals
        ahead = np.maximum(beaten, np.sort(beaten[rivals]).searchsorted(beaten))
        return np.where(is_there, ahead * (size >= MIN_FIELD), np.nan), size - rivals

    @cached_property
    def _winners(self) -> Indices:
        """The configurations that have finished, and that no other has beaten at the last rung."""
        finished = np.flatnonzero(self.reached == len(self.shares) - 1)
        beaten = _beaten(self.losses[finished, -1], self.losses[finished, -1])
        return np.asarray(finished[beaten == beaten.min(initial=np.inf)])


def _beaten(losses: Array, rivals: Array) -> Array:
    """How many of the rivals (k, m) dominate each row (n, m). An equal one counts half."""
    no_worse = (rivals[:, None] <= losses).all(axis=2)
    return np.asarray(no_worse.sum(axis=0) - 0.5 * (rivals[:, None] == losses).all(axis=2).sum(axis=0))
