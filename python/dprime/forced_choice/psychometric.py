"""The threshold on the line d' = intercept + slope x amplitude, with P(correct) = Φ(d'/√2)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtri

from dprime import _arguments as check
from dprime import _normal
from dprime._arguments import Floats
from dprime.contrast_detail import CRITERION
from dprime.errors import InputError

#: The d' at zero amplitude, as Burgess and Judy (2007) fixed it.
INTERCEPT = -0.3
_ROOT_2 = math.sqrt(2)


@dataclass(frozen=True)
class Threshold:
    """`status` is "ok", or why `threshold` is NaN: "all correct", "at chance", "no usable step".

    All correct still gives `high`, and chance gives `low`.
    """

    threshold: float
    low: float
    high: float
    trials: int
    status: str
    confidence: float

    @property
    def log_se(self) -> float:
        """The standard error of the log threshold that the interval implies, or NaN."""
        if self.status != "ok" or self.high == math.inf:
            return math.nan
        return math.log(self.high / self.low) / (2 * _normal.two_sided(self.confidence))


@dataclass(frozen=True)
class Ratio:
    ratio: float
    low: float
    high: float


def fit_threshold(
    amplitudes: ArrayLike,
    correct: ArrayLike,
    *,
    method: Literal["likelihood", "regression"] = "likelihood",
    criterion: float = CRITERION,
    intercept: float = INTERCEPT,
    confidence: float = 0.95,
) -> Threshold:
    """The amplitude at which d' reaches `criterion`, from one amplitude and answer for each trial.

    "likelihood" uses every trial and gives a profile-likelihood interval. "regression" is the
    weighted fit of Burgess and Judy (2007), which drops the steps with none or all correct and so
    runs a few per cent high. To pool readers, join their trials.

    >>> found = fit_threshold([10] * 1000, [True] * 921 + [False] * 79)
    >>> round(found.threshold, 1)
    10.0
    """
    check.choice("method", method, ("likelihood", "regression"))
    levels = check.finite_floats("amplitudes", amplitudes, dimensions=1)
    answers = check.finite_floats("correct", correct, dimensions=1)
    if len(levels) != len(answers):
        raise InputError(f"there are {len(levels)} amplitudes and {len(answers)} answers")
    if levels.min() < 0 or levels.max() == 0:
        raise InputError("amplitudes must not be negative, or all zero; give their magnitudes")
    if not np.isin(answers, (0, 1)).all():
        raise InputError("correct must hold only true and false, or 1 and 0")
    rise = check.positive(
        "criterion less intercept", criterion - check.number("intercept", intercept)
    )
    z = _normal.two_sided(confidence)

    unit = float(np.median(levels[levels > 0]))
    steps, step = np.unique(levels / unit, return_inverse=True)
    trials, right = (np.bincount(step, of).astype(np.float64) for of in (None, answers))
    fit = _by_likelihood if method == "likelihood" else _by_regression
    slope, least, most = fit(steps, trials, right, intercept, z)
    status = "ok" if 0 < slope < math.inf else "all correct" if slope > 0 else "at chance"
    if math.isnan(slope):
        status = "no usable step"
    threshold, low, high = (unit * rise / s if s > 0 else math.inf for s in (slope, most, least))
    estimate = threshold if status == "ok" else math.nan
    return Threshold(estimate, low, high, len(levels), status, confidence)


def threshold_ratio(earlier: Threshold, later: Threshold, confidence: float = 0.95) -> Ratio:
    """later / earlier, which falls below 1 if the reader is still learning."""
    ratio = later.threshold / earlier.threshold
    factor = math.exp(_normal.two_sided(confidence) * math.hypot(earlier.log_se, later.log_se))
    return Ratio(ratio, ratio / factor, ratio * factor)


def _by_likelihood(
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


def _by_regression(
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
