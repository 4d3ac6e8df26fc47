"""Refuses regions that cannot be samples of the noise."""

import math

import numpy as np
from scipy.special import stdtrit

from dprime._statistics.sums import median
from dprime._support.arguments import Array, Floats
from dprime.errors import PremiseError

_SAMPLED_PIXELS = 300
FEWEST_PIXELS = 16  # smaller regions can be flat, or alike, by chance
_MOST_SD_RATIO = 2.5


def listed(numbers: Array) -> str:
    """Images by their numbers, for a message."""
    distinct = np.unique(numbers).tolist()
    more = f" and {len(distinct) - 8} more" if len(distinct) > 8 else ""
    return f"image{'s' * (len(distinct) > 1)} {', '.join(map(str, distinct[:8]))}{more}"


def refuse_images(name: str, numbers: Array, problem: str) -> None:
    if len(numbers):
        raise PremiseError(
            f"{name} {problem} in {listed(numbers)} (counted from 0); leave such images out (in a "
            "spec, with skip_absent, skip_present or skip), or move the region"
        )


def far_from_the_rest(values: Floats, least: float, chance: float, inflation: float = 1) -> Array:
    """Along the first axis: farther from the median than `least`, and than scatter explains."""
    distance = np.abs(values - median(values))
    # A median absolute deviation is as precise as an SD from about a third of the values.
    reach = -float(stdtrit(max(2, 0.37 * len(values) / inflation), chance / values.size))
    return np.asarray(distance > np.maximum(least, max(8, reach) * 1.4826 * median(distance)))


def typical_variance(pixels: Array) -> float:
    """Of a pixel, about the mean region."""
    step = math.ceil(math.sqrt(pixels[0].size / _SAMPLED_PIXELS))
    sample = pixels[:: 1 + len(pixels) // 100, ..., ::step, ::step]
    return float(median(sample.var(axis=0, ddof=1, dtype=np.float64).ravel()))


def require_noise(name: str, sds: Floats, numbers: Array) -> None:
    """No region is blank, or has an SD quite unlike the others'."""
    blank = sds == 0
    if not blank.all():  # regions that are all flat have their own message
        refuse_images(name, numbers[blank], "is blank")
    if sds.min() > 0 and len(sds) > 2:
        odd = far_from_the_rest(np.log(sds), math.log(_MOST_SD_RATIO), 1e-3)
        refuse_images(name, numbers[odd], f"has an SD far from the usual {median(sds):.3g}")
