"""The fits of Burgess and Judy (2007): d' = intercept + slope x amplitude, in two choices."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtri

from dprime._support.arguments import Floats

#: The d' at zero amplitude, as the paper fixed it.
INTERCEPT = -0.3
_ROOT_2 = math.sqrt(2)


def by_likelihood(
    steps: Floats, trials: Floats, right: Floats, intercept: float, z: float
) -> tuple[float, float, float]:
    """The slope and its limits. The log likelihood is concave in it."""
    wrong = trials - right

    def log_likelihood(slope: float) -> float:
        u = (intercept + slope * steps) / _ROOT_2
        return float(right @ log_ndtr(u) + wrong @ log_ndtr(-u))

    def score(slope: float) -> float:
        u = (intercept + slope * steps) / _ROOT_2
        density = -(u**2) / 2
        pull = right * np.exp(density - log_ndtr(u)) - wrong * np.exp(density - log_ndtr(-u))
        return float(steps @ pull)

    if not wrong[steps > 0].any():
        best = log_likelihood(1e9 / steps[steps > 0].min())
        least = _falling_root(lambda slope: best - z * z / 2 - log_likelihood(slope), 0)
        return math.inf, least, math.inf
    slope = _falling_root(score, 0)
    floor = log_likelihood(slope) - z * z / 2

    def above_floor(slope: float) -> float:
        return log_likelihood(slope) - floor

    least = 0.0 if above_floor(0) >= 0 else float(brentq(above_floor, 0, slope))
    return slope, least, _falling_root(above_floor, slope)


def _falling_root(function: Callable[[float], float], start: float) -> float:
    """The root above `start` of a falling function, or `start` if it is already negative there."""
    if function(start) <= 0:
        return start
    end = 2 * start or 1e-3
    while function(end) > 0:
        start, end = end, 4 * end
    return float(brentq(function, start, end, xtol=1e-300, rtol=1e-10))


def by_regression(
    steps: Floats, trials: Floats, right: Floats, intercept: float, z: float
) -> tuple[float, float, float]:
    usable = (right > 0) & (right < trials) & (steps > 0)
    if not usable.any():
        return math.nan, 0.0, math.inf
    steps, trials, share = steps[usable], trials[usable], (right / trials)[usable]
    deviate = ndtri(share)
    weights = trials * np.exp(-(deviate**2)) / (4 * math.pi * share * (1 - share))
    information = float(weights @ steps**2)
    slope = float(weights @ (steps * (_ROOT_2 * deviate - intercept))) / information
    return slope, slope - z / math.sqrt(information), slope + z / math.sqrt(information)
