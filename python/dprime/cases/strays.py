"""Images that do not belong with the rest.

Real backgrounds differ widely in strength, so distance from the median is no sign of a stray. A
gap is: a wide spread leaves none.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dprime._statistics.sums import median, robust_sd
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats
from dprime.cases.summary import Summary
from dprime.errors import PremiseError

#: Between the logarithms of sizes, the least gap past which an image is refused.
REFUSED_GAP = math.log(2)
# An image is only listed past these gaps in its mean and its SD, as shares of the usual SD.
_LISTED_GAPS = {"mean": 0.5, "sd": 0.25}
# A gap must also be this many robust SDs wide, and twice that if a class has only so many images.
_GAP_SDS, _FEW_IMAGES = 5, 5
_MOST_NAMED = 8


class Outlier(NamedTuple):
    slice: int
    measure: str
    value: float
    typical: float


def past_a_gap(classes: Sequence[Floats], least: float) -> list[Array]:
    """Which sizes lie above the first wide gap, going up from the highest of the medians."""
    medians = [median(sizes) for sizes in classes]
    widths = (
        _GAP_SDS * (1 + _FEW_IMAGES / len(sizes)) * robust_sd(sizes - middle)
        for sizes, middle in zip(classes, medians, strict=True)
    )
    steps = np.sort(np.maximum(np.concatenate(classes), np.max(medians)))
    wide = np.flatnonzero(np.diff(steps) > max(least, *widths))
    last = steps[wide[0]] if len(wide) else math.inf
    return [sizes > last for sizes in classes]


def apart_either_way(classes: Sequence[Floats], least: float) -> list[Array]:
    if np.ptp(np.concatenate(classes)) <= least:
        return [np.zeros(len(sizes), bool) for sizes in classes]
    above, below = (past_a_gap([sign * sizes for sizes in classes], least) for sign in (1, -1))
    return list(map(np.logical_or, above, below))


def listed(numbers: Array) -> str:
    """Images by their numbers, for a message."""
    distinct = np.unique(numbers).tolist()
    if len(distinct) == 1:
        return f"image {distinct[0]}"
    more = f" and {len(distinct) - _MOST_NAMED} more" if len(distinct) > _MOST_NAMED else ""
    return f"images {', '.join(map(str, distinct[:_MOST_NAMED]))}{more}"


def refuse_images(name: str, numbers: Array, problem: str) -> None:
    if len(numbers):
        raise PremiseError(
            f"{name} {problem} in {listed(numbers)} (counted from 0); leave such images out (in a "
            "spec, with skip_absent, skip_present or skip), or move the region"
        )


def outlying_slices(regions: ArrayLike) -> list[Outlier]:
    """Finds the regions whose mean or SD lies apart from the rest.

    They lie past a gap that is wider than the scatter of the rest explains, and also wider than
    half a pixel SD for the mean, or a quarter for the SD.

    Parameters
    ----------
    regions : array_like, shape (images, rows, columns)
        The same region of each slice.

    Returns
    -------
    list of Outlier
        Each has the `slice`, the `measure` ("mean" or "sd"), its `value` and the `typical` one.

    Examples
    --------
    >>> import dprime as dp
    >>> regions = dp.noise.white(20, 32, seed=1)
    >>> regions[7] += 3
    >>> [(each.slice, each.measure) for each in dp.quality.outlying_slices(regions)]
    [(7, 'mean')]
    """
    stack = check.as_regions("regions", check.kernel_view("regions", regions))
    return outliers_in(Summary("regions", stack))


def outliers_in(summary: Summary) -> list[Outlier]:
    outliers: list[Outlier] = []
    if len(summary.sds) < _FEW_IMAGES:
        return outliers
    usual_sd = float(median(summary.sds))
    for measure, values in (("mean", summary.means), ("sd", summary.sds)):
        (apart,) = apart_either_way([values], _LISTED_GAPS[measure] * usual_sd)
        outliers += [
            Outlier(int(index), measure, float(values[index]), float(median(values)))
            for index in np.flatnonzero(apart)
        ]
    return outliers
