"""Slices that do not belong with the rest."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from dprime._support import arguments as check
from dprime.cases.summary import Summary


class Outlier(NamedTuple):
    slice: int
    measure: str
    value: float
    typical: float


def outlying_slices(regions: ArrayLike) -> list[Outlier]:
    """Finds the regions whose mean or SD is far from the median of all.

    Far is past what normal scatter gives once in a thousand stacks, and also half a pixel SD for
    the mean, or a quarter for the SD.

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
    means, sds = summary.means, summary.sds
    if len(means) < 5:
        return []
    # A median absolute deviation is as precise as an SD from about a third of the values.
    reach = float(stdtrit(max(2, 0.37 * len(means)), 1 - 5e-4 / len(means)))
    found = []
    for measure, values, least in (("mean", means, 0.5), ("sd", sds, 0.25)):
        typical = float(np.median(values))
        distance = np.abs(values - typical)
        limit = max(reach * 1.4826 * np.median(distance), least * np.median(sds))
        found += [
            Outlier(int(i), measure, float(values[i]), typical)
            for i in np.flatnonzero(distance > limit)
        ]
    return found
