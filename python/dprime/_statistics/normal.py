"""The standard normal distribution, without loading SciPy."""

import math
from statistics import NormalDist

import numpy as np

from dprime._support import arguments as check
from dprime._support.arguments import Floats


def density(z: Floats) -> Floats:
    return np.asarray(np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi))


def cdf(z: float) -> float:
    return math.erfc(-z / math.sqrt(2)) / 2


def quantile(probability: float) -> float:
    if math.isnan(probability):
        return math.nan
    if not 0 < probability < 1:
        return math.copysign(math.inf, probability - 0.5)
    return NormalDist().inv_cdf(probability)


def two_sided(confidence: float) -> float:
    """The number of standard errors to each side of a normal interval."""
    return quantile((1 + check.fraction("confidence", confidence)) / 2)


def widened(confidence: float, inflation: float) -> float:
    """The confidence whose interval is as wide as if the variance were `inflation` times larger."""
    return min(2 * cdf(two_sided(confidence) * math.sqrt(max(1, inflation))) - 1, 1 - 1e-15)
