"""One round of the exact solver: choose a block of variables, and optimise them among themselves.

For regression the dual has the further term −ε·Σ|β|. So the slope of a variable depends on whether it rises or
falls, and within a block each one keeps to one side of zero. With ε = 0 this is the dual of classification.
"""

import numpy as np

from mbmo_solvers.compiled import compiled
from mbmo_solvers.kernel import Array
from mbmo_solvers.svm.dual import MIN_CURVATURE, Dual

MAX_BLOCK = 2048
_INDEX_BITS = np.int32(MAX_BLOCK - 1)  # the last bits of a key, which hold a variable's index within a block


@compiled
def slopes(dual: Dual, epsilon: float, rising: Array, falling: Array) -> None:
    """Fill in g as each variable meets it on its way up and down: −∞ and ∞ where a bound is in the way."""
    beta, g, lo, hi = dual
    for k in range(len(g)):
        up, down = (
            g[k] - (epsilon if beta[k] >= 0 else -epsilon),
            g[k] - (epsilon if beta[k] > 0 else -epsilon),
        )
        rising[k] = up if beta[k] < hi[k] else -np.inf
        falling[k] = down if beta[k] > lo[k] else np.inf


@compiled
def choose(rising: Array, falling: Array, stretches: int, recent: Array) -> tuple[Array, float, float, int]:
    """A block, U, L, and the number of variables that are in a violating pair.

    The block has the worst violator of each kind from each of some stretches of the variables, which takes no
    sorting, and the `recent` ones, without which the rounds would zigzag.
    """
    count = len(rising)
    stretches = min(stretches, count)
    best = np.empty(2 * stretches, np.intp)
    upper, lower = -np.inf, np.inf
    for stretch in range(stretches):
        start, stop = np.uint64(stretch * count // stretches), np.uint64((stretch + 1) * count // stretches)
        i = j = start
        top, bottom = -np.inf, np.inf
        for k in range(start, stop):
            if rising[k] > top:
                i, top = np.uint64(k), rising[k]
            if falling[k] < bottom:
                j, bottom = np.uint64(k), falling[k]
        best[2 * stretch], best[2 * stretch + 1] = i, j
        upper, lower = max(upper, top), min(lower, bottom)

    is_open, active = np.empty(count, np.bool_), 0
    for k in range(count):
        is_open[k] = (rising[k] > lower) | (falling[k] < upper)
        active += is_open[k]
    block, size = np.empty(len(best) + len(recent), np.intp), 0
    for position in range(len(block)):
        k = best[position] if position < len(best) else recent[position - len(best)]
        block[size] = k
        size += is_open[k]
        is_open[k] = False
    return block[:size], upper, lower, active


@compiled
def improve(
    K: Array,
    block: Array,
    dual: Dual,
    epsilon: float,
    middle: float,
    gap: float,
    share: float,
    steps_left: Array,
) -> tuple[Array, Array, Array]:
    """Shrink the block's `gap`, which lies around `middle`, to this share. K is the block's kernel matrix.

    Return the variables that moved, what each lost, and those of them that are free. `dual.g` is left as it was.
    """
    size = len(block)
    beta, g, lo, hi = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for k in range(size):
        i = block[k]
        beta[k], g[k], lo[k], hi[k] = dual.beta[i], dual.g[i] - middle, dual.lo[i], dual.hi[i]
        if epsilon > 0 and (beta[k] > 0 or (beta[k] == 0 and g[k] > 0)):
            g[k], lo[k] = g[k] - epsilon, 0
        elif epsilon > 0:
            g[k], hi[k] = g[k] + epsilon, 0
    take_steps(K, Dual(beta, g, lo, hi), gap, share, steps_left)

    moved, free, losses = np.empty(size, np.intp), np.empty(size, np.intp), np.empty(size)
    moves = frees = 0
    for k in range(size):
        if beta[k] != dual.beta[block[k]]:
            moved[moves] = free[frees] = block[k]
            losses[moves], dual.beta[block[k]] = dual.beta[block[k]] - beta[k], beta[k]
            moves += 1
            frees += lo[k] < beta[k] < hi[k]
    return moved[:moves], losses[:moves], free[:frees]


@compiled
def take_steps(K: Array, dual: Dual, gap: float, share: float, steps_left: Array) -> None:
    """Second-order SMO on `dual.beta`, until U − L < share·gap. K may have more columns, which are ignored.

    The steps follow a copy of g in float32 and in units of `gap`, which halves their cost. That is precise enough
    for shares above 1e-4, if g is centred. The caller works out the true g afterwards.
    """
    beta, exact_g, lo, hi = dual
    size, width, real = len(beta), K.shape[1], K.dtype.type
    g, no_rise, no_fall = (
        np.empty(width, np.float32),
        np.empty(width, np.float32),
        np.empty(width, np.float32),
    )
    diagonal = np.empty(width, K.dtype)
    for k in range(width):
        g[k], diagonal[k] = (exact_g[k] / gap, K[k, k]) if k < size else (0.0, real(1))
        no_rise[k] = 0 if k < size and beta[k] < hi[k] else -np.inf
        no_fall[k] = 0 if k < size and beta[k] > lo[k] else -np.inf

    i = j = 0
    step = 0.0
    while steps_left[0] > 0:
        # A float's bits sort like an integer's. With an index in the last ones, a maximum is a fast argmax.
        top, factor = np.int32(-(2**31)), real(step / gap)
        for k in range(width):
            g[k] -= np.float32(factor * (K[i, k] - K[j, k]))
            bits = np.float32(g[k] + no_rise[k]).view(np.int32)
            top = max(top, np.int32((bits ^ (bits >> 31 & 0x7FFFFFFF)) & ~_INDEX_BITS | k))
        i = int(top & _INDEX_BITS)
        upper, own = g[i] + no_rise[i], diagonal[i]
        best = steepest = np.int32(0)
        for k in range(width):
            slope = max(upper - g[k] + no_fall[k], np.float32(0))
            curvature = max(np.float32(own + diagonal[k] - K[i, k] - K[i, k]), np.float32(MIN_CURVATURE))
            gain = np.float32(slope * slope / curvature).view(np.int32)
            best = max(best, np.int32(gain & ~_INDEX_BITS | k))
            steepest = max(steepest, np.float32(slope).view(np.int32))
        if steepest <= np.float32(share).view(np.int32):
            return
        j = int(best & _INDEX_BITS)
        room_i, room_j = hi[i] - beta[i], beta[j] - lo[j]
        step = (upper - g[j]) * gap / max(np.float64(own) + diagonal[j] - 2.0 * K[i, j], MIN_CURVATURE)
        step = min(step, room_i, room_j)
        # A variable must land on its bound exactly, or it would be picked again for a step of nothing.
        beta[i] = hi[i] if step == room_i else beta[i] + step
        beta[j] = lo[j] if step == room_j else beta[j] - step
        no_rise[i], no_fall[i] = 0 if beta[i] < hi[i] else -np.inf, 0
        no_fall[j], no_rise[j] = 0 if beta[j] > lo[j] else -np.inf, 0
        steps_left[0] -= 1
