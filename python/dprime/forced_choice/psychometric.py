"""The threshold: the amplitude at which d' reaches a criterion."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr

from dprime import limits
from dprime._statistics import normal
from dprime._support import arguments as check
from dprime.contrast_detail import CRITERION
from dprime.errors import InputError
from dprime.forced_choice import line
from dprime.forced_choice.curve import PsychometricCurve, Steps, fit_curve, goodness

Method = Literal["likelihood", "regression"]

_MOST_STEPS, _MOST_TRIALS = 200, 100_000_000
_BELOW_CHANCE = 1e-5  # guesses fall below this at some amplitude once in thousands of tables


@dataclass(frozen=True)
class Threshold:
    """A fitted threshold, as `fit_threshold` returns it.

    Attributes
    ----------
    threshold : float
        The amplitude at which d' reaches the criterion, or NaN.
    low, high : float
        The limits. There is a `high` even if all is correct, and a `low` even at chance.
    trials : int
        The number of trials.
    status : str
        It is "ok", or why there is no threshold: "all correct", "at chance", "does not fit" or "no
        usable step".
    confidence : float
        The confidence of the intervals, between 0 and 1.
    curve : PsychometricCurve or None
        The fitted `intercept`, `lapse` rate and `exponent`.
    fit_p : float
        The p of the test of the curve's fit.
    """

    threshold: float
    low: float
    high: float
    trials: int
    status: str
    confidence: float
    curve: PsychometricCurve | None = None
    fit_p: float = math.nan

    @property
    def log_se(self) -> float:
        """The standard error of the log threshold that the interval implies, or NaN."""
        if self.status != "ok" or self.high == math.inf or self.low == 0:
            return math.nan
        return math.log(self.high / self.low) / (2 * normal.two_sided(self.confidence))


@dataclass(frozen=True)
class Ratio:
    """The ratio of two thresholds, as `threshold_ratio` returns it.

    Attributes
    ----------
    ratio : float
        The later threshold over the earlier.
    low, high : float
        The limits of the confidence interval.
    """

    ratio: float
    low: float
    high: float


def fit_threshold(
    amplitudes: ArrayLike,
    correct: ArrayLike,
    *,
    trials: ArrayLike | None = None,
    alternatives: int = 2,
    method: Method = "likelihood",
    criterion: float = CRITERION,
    intercept: float | None = None,
    confidence: float = 0.95,
) -> Threshold:
    """Fits the amplitude at which a reader's d' reaches a criterion, from forced choices.

    Parameters
    ----------
    amplitudes : array_like, shape (trials,)
        The signal's amplitude in each trial.
    correct : array_like of bool, shape (trials,)
        Whether each answer was right or, with `trials`, how many were.
    trials : array_like, optional
        The number of trials at each amplitude, for answers that have been counted.
    alternatives : int
        The number of choices in a trial.
    method : {"likelihood", "regression"}
        The first gives a profile-likelihood interval. The second is the weighted fit of Burgess and
        Judy (2007), which drops the steps with none or all correct, and so runs a few per cent
        high.
    criterion : float
        The d' at the threshold.
    intercept : float, optional
        The d' at zero amplitude, through which a straight line is then fitted. By default it is
        fitted between -0.6 and 0, with an exponent and lapses, and the limits allow for all three.
    confidence : float
        The confidence of the intervals, between 0 and 1.

    Returns
    -------
    Threshold
        The `threshold` in the unit of the amplitudes, with its limits and a `status`.

    Examples
    --------
    >>> import dprime as dp
    >>> found = dp.forced_choice.fit_threshold([10] * 1000, [True] * 921 + [False] * 79)
    >>> round(found.threshold, 1)
    10.0
    """
    check.choice("method", method, ("likelihood", "regression"))
    count = check.integer("alternatives", alternatives, least=2)
    steps = steps_of(amplitudes, correct, trials)
    _require_not_below_chance(steps, count)
    return fitted(steps, count, method, criterion, intercept, confidence)


def _require_not_below_chance(steps: Steps, alternatives: int) -> None:
    """Too few alternatives show at the lowest amplitudes, so these are taken together."""
    trials, right = np.cumsum(steps.trials), np.cumsum(steps.right)
    tails = bdtr(right, trials.astype(np.int64), 1 / alternatives)
    if tails[worst := tails.argmin()] < _BELOW_CHANCE:
        raise InputError(
            f"{right[worst]:,.0f} of {trials[worst]:,.0f} answers at the lowest amplitudes are "
            f"right, which is far below chance with {alternatives} alternatives; check "
            "alternatives, and that correct does not mark the errors"
        )


def fitted(
    steps: Steps,
    count: int,
    method: Method,
    criterion: float,
    intercept: float | None,
    confidence: float,
) -> Threshold:
    """With `count` alternatives, which are known to be right."""
    z = normal.two_sided(confidence)
    if method == "regression":
        check.choice("alternatives, for the regression,", count, [2])
        intercept = line.INTERCEPT if intercept is None else intercept
    start = 0 if intercept is None else check.number("intercept", intercept)
    check.positive("criterion less intercept", criterion - start)
    if intercept is not None and count == 2:
        found = on_a_line(steps, method, criterion, intercept, confidence)
    else:
        curve, low, high = fit_curve(_fewer(steps), criterion, count, intercept, z)
        found = Threshold(
            curve.threshold, low, high, int(steps.trials.sum()), "ok", confidence, curve
        )
    if (steps.right == steps.trials)[steps.amplitudes > 0].all() and method == "likelihood":
        return replace(found, threshold=math.nan, low=0.0, status="all correct", curve=None)
    if found.curve is None:
        return found
    # A fixed intercept below zero takes answers at chance for a rise.
    if _above_chance(steps, count) < (z if intercept is None else 1):
        return replace(found, threshold=math.nan, high=math.inf, status="at chance", curve=None)
    parameters = 1 if intercept is not None else 2 + (found.curve.lapse > 0)
    found = replace(found, fit_p=goodness(steps, found.curve, parameters))
    if intercept is None and found.fit_p < 1e-4:
        return replace(
            found, threshold=math.nan, low=math.nan, high=math.nan, status="does not fit"
        )
    return found


def steps_of(amplitudes: ArrayLike, correct: ArrayLike, trials: ArrayLike | None = None) -> Steps:
    levels = check.finite_floats("amplitudes", amplitudes, dimensions=1)
    right = check.finite_floats("correct", correct, dimensions=1)
    counts = np.ones_like(right)
    if trials is not None:
        counts = check.finite_floats("trials", trials, dimensions=1)
    if not len(levels) == len(right) == len(counts):
        totals = f", and {len(counts)} numbers of trials" * (trials is not None)
        raise InputError(f"there are {len(levels)} amplitudes and {len(right)} answers{totals}")
    if levels.min() < 0 or not levels @ counts:
        raise InputError(
            "amplitudes must not be negative, or all zero; give magnitudes, and not logarithms"
        )
    if (right % 1 + counts % 1).any() or (right < 0).any() or (right > counts).any():
        raise InputError(
            "correct must hold only true and false, or 1 and 0; or with trials, whole numbers "
            "from 0 to the number of trials"
        )
    limits.require_at_most(int(counts.sum()), _MOST_TRIALS, "the number of trials")
    shown = counts > 0
    distinct, step = np.unique(levels[shown], return_inverse=True)
    sums = (np.bincount(step, each[shown]).astype(np.float64) for each in (counts, right))
    return Steps(distinct, *sums)


def on_a_line(
    steps: Steps, method: Method, criterion: float, intercept: float, confidence: float = 0.95
) -> Threshold:
    """The paper's estimate as it stands, by which a staircase moves."""
    every = np.repeat(steps.amplitudes, steps.trials.astype(int))
    unit, fit = (
        float(np.median(every[every > 0])),
        line.by_likelihood if method == "likelihood" else line.by_regression,
    )
    slope, least, most = fit(
        steps.amplitudes / unit, *steps[1:], intercept, normal.two_sided(confidence)
    )
    status = "ok" if 0 < slope < math.inf else "all correct" if slope > 0 else "at chance"
    if math.isnan(slope):
        status = "no usable step"
    rise = criterion - intercept
    threshold, low, high = (unit * rise / s if s > 0 else math.inf for s in (slope, most, least))
    if status != "ok":
        return Threshold(math.nan, low, high, len(every), status, confidence)
    curve = PsychometricCurve(threshold, intercept, 0, 1, criterion, 2)
    return Threshold(threshold, low, high, len(every), status, confidence, curve)


def _fewer(steps: Steps) -> Steps:
    """Amplitudes that all differ are joined in narrow groups."""
    if len(steps.amplitudes) <= _MOST_STEPS:
        return steps
    group = np.arange(len(steps.amplitudes)) * _MOST_STEPS // len(steps.amplitudes)
    weighted, trials, right = (
        np.bincount(group, weights) for weights in (steps.amplitudes * steps.trials, *steps[1:])
    )
    return Steps(weighted / trials, trials.astype(float), right.astype(float))


def _above_chance(steps: Steps, alternatives: int) -> float:
    """The score test of a rise from chance, in standard errors. Larger amplitudes count more."""
    chance, weights = 1 / alternatives, steps.amplitudes / steps.amplitudes.max()
    excess = float(weights @ (steps.right - chance * steps.trials))
    return excess / math.sqrt(chance * (1 - chance) * float(weights**2 @ steps.trials))


def threshold_ratio(earlier: Threshold, later: Threshold, confidence: float = 0.95) -> Ratio:
    """Compares two thresholds. A ratio below 1 shows that the reader is still learning.

    Parameters
    ----------
    earlier, later : Threshold
        The thresholds, from separate trials.
    confidence : float
        The confidence of the intervals, between 0 and 1.

    Returns
    -------
    Ratio
        The later over the earlier, with its limits.

    Examples
    --------
    >>> import dprime as dp
    >>> answers = [True] * 92 + [False] * 8
    >>> earlier, later = (dp.forced_choice.fit_threshold([a] * 100, answers) for a in (10, 8))
    >>> round(dp.forced_choice.threshold_ratio(earlier, later).ratio, 2)
    0.8
    """
    ratio = later.threshold / earlier.threshold
    factor = math.exp(normal.two_sided(confidence) * math.hypot(earlier.log_se, later.log_se))
    return Ratio(ratio, ratio / factor, ratio * factor)
