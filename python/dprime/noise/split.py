"""Splits a spectrum so that a crop can be made without its whole parent.

A smooth step w divides the power into P w and P (1 - w), which become independent fields. The high
part's correlations die out within a narrow guard band, so it is made on a grid little larger than
the crop. The low part has few modes, which the core sums on the crop itself.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dprime import _core
from dprime._support.arguments import Floats, Shape
from dprime.pixels.geometry import frequencies

#: The most that the crop's covariance may differ from the parent's at any lag, over C(0) - C(1).
TOLERANCE = 1e-4

# The step's width, middle and end, in cycles per guard band.
_WIDTH, _MIDDLE, _END = 0.875, 4.0, 7.5
# Multiply-adds that take as long as one pixel of a periodic grid.
_PIXEL_COST = 120


@dataclass(frozen=True)
class Split:
    grid: Shape
    high: Floats  # on the rfft2 grid of `grid`
    low: Floats  # at the parent's lowest non-negative frequencies


def split_spectrum(
    power_at: Callable[[Floats, Floats], Floats], power: Floats, parent: Shape, crop: Shape
) -> Split | None:
    """The cheapest split within TOLERANCE, or None if the parent itself is the better way."""
    options = []
    for guard in {max(1, min(crop) // part) for part in (4, 2, 1)}:
        grid = _core.fast_length(crop[0] + guard), _core.fast_length(crop[1] + guard)
        modes = tuple(int(_END * side / guard) + 1 for side in parent)
        cost = _PIXEL_COST * math.prod(grid) + modes[0] * crop[1] * (crop[0] + 2 * modes[1])
        if guard > 2 * _END and cost < _PIXEL_COST * math.prod(parent):
            options.append((cost, guard, grid, modes))
    if not options:
        return None
    near = _core.autocovariance(power, parent, (2, 2))
    step_variance = near[0, 0] - max(near[0, 1], near[1, 0])
    for _, guard, grid, modes in sorted(options):
        rows, columns = (np.arange(n) / side for n, side in zip(modes, parent, strict=True))
        low = power[: modes[0], : modes[1]] * _low_share(guard * np.hypot(rows[:, None], columns))
        rest = power.copy()
        rest[: modes[0], : modes[1]] -= low
        rest[: -modes[0] : -1, : modes[1]] -= low[1:]
        small = frequencies(grid)
        high = power_at(np.abs(small[0]), small[1]) * (1 - _low_share(guard * np.hypot(*small)))
        gap = _core.autocovariance(rest, parent, crop) - _core.autocovariance(high, grid, crop)
        if high.min() >= 0 and np.abs(gap).max() < TOLERANCE * step_variance:
            return Split(grid, high, low)
    return None


def _low_share(cycles: Floats) -> Floats:
    share = np.zeros(cycles.shape)
    near = cycles <= _END
    share[near] = [math.erfc(z) / 2 for z in ((cycles[near] - _MIDDLE) / _WIDTH).tolist()]
    share[cycles == 0] = 1
    return share
