"""The fit of a psychometric curve whose intercept, lapses and exponent are not known.

d' = intercept + (criterion - intercept) (amplitude / threshold)^exponent, and a share of the
answers, the lapse rate, are guesses.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import chdtrc, ndtr, ndtri

from dprime._support.arguments import Floats
from dprime.roc.conversions import proportion_correct

_INTERCEPTS = np.linspace(0, -0.6, 13)
_LAPSES = np.array([0, *np.geomspace(0.002, 0.06, 12)])
_EXPONENTS = np.geomspace(0.5, 4, 25)
_REACH = math.log(1e3)  # how far from the amplitudes a threshold is looked for
_GROUPS = 14


class Steps(NamedTuple):
    """Rising amplitudes, each with its number of trials and of right answers."""

    amplitudes: Floats
    trials: Floats
    right: Floats


class PsychometricCurve(NamedTuple):
    threshold: float
    intercept: float
    lapse: float
    exponent: float
    criterion: float
    alternatives: int

    def at(self, amplitudes: Floats) -> Floats:
        """The proportion correct. Any of the parameters may be an array that broadcasts."""
        rise = (self.criterion - self.intercept) * (amplitudes / self.threshold) ** self.exponent
        d_prime, deviates = _deviates(self.alternatives)
        seen = ndtr(np.interp(self.intercept + rise, d_prime, deviates))
        return np.asarray((1 - self.lapse) * seen + self.lapse / self.alternatives)


@functools.lru_cache(maxsize=8)
def _deviates(alternatives: int) -> tuple[Floats, Floats]:
    """The proportion correct as a normal deviate, which is nearly straight in d'."""
    d_prime = np.linspace(-4, 10, 561)
    return d_prime, ndtri(proportion_correct(d_prime, alternatives=alternatives))


class Family:
    """The curves with any of these parameters."""

    def __init__(self, steps: Steps, criterion: float, alternatives: int, *grids: Floats) -> None:
        self._steps, self._fixed = steps, (criterion, alternatives)
        self._grids = [each.reshape(-1, 1) for each in np.meshgrid(*grids, indexing="ij")]
        used = np.log(steps.amplitudes[steps.amplitudes > 0])
        self._ends = float(used[0]) - _REACH, float(used[-1]) + _REACH
        tried = np.linspace(*self._ends, 70)
        start, step = tried[np.argmax([self.profile(each) for each in tried])], tried[1] - tried[0]
        found = minimize_scalar(
            lambda each: -self.profile(each),
            bounds=(start - step, start + step),
            options={"xatol": 1e-5},
        )
        self._best, self.likelihood = float(found.x), -float(found.fun)

    def _likelihoods(self, log_threshold: float) -> Floats:
        amplitudes, trials, right = self._steps
        curves = PsychometricCurve._make([math.exp(log_threshold), *self._grids, *self._fixed])
        share = curves.at(amplitudes)
        return np.asarray(np.log(share) @ right + np.log1p(-share) @ (trials - right))

    def profile(self, log_threshold: float) -> float:
        return float(self._likelihoods(log_threshold).max())

    @property
    def best(self) -> PsychometricCurve:
        place = int(self._likelihoods(self._best).round(9).argmax())
        intercept, lapse, exponent = (float(each[place, 0]) for each in self._grids)
        return PsychometricCurve(math.exp(self._best), intercept, lapse, exponent, *self._fixed)

    def limits(self, z: float) -> tuple[float, float]:
        def excess(each: float) -> float:
            return self.profile(each) - self.likelihood + z * z / 2

        low, high = (
            math.exp(brentq(excess, end, self._best, xtol=1e-6)) if excess(end) < 0 else unbounded
            for end, unbounded in zip(self._ends, (0.0, math.inf), strict=True)
        )
        return low, high


def fit_curve(
    steps: Steps, criterion: float, alternatives: int, intercept: float | None, z: float
) -> tuple[PsychometricCurve, float, float]:
    """The simplest curve that the answers allow, and the limits of its threshold.

    Lapses and an exponent are added where a likelihood-ratio test asks for them. The limits allow
    for lapses wherever they could be seen, since a few can hide. A given intercept fixes the
    whole shape.
    """
    family, none, one = (
        functools.partial(Family, steps, criterion, alternatives),
        np.zeros(1),
        np.ones(1),
    )
    if intercept is not None:
        fixed = family(np.array([intercept]), none, one)
        return fixed.best, *fixed.limits(z)
    simple = family(_INTERCEPTS, none, one)
    # Only easy trials tell a lapse from an error.
    easy = steps.trials[steps.amplitudes > 1.5 * simple.best.threshold].sum()
    lapses = _LAPSES if easy >= max(10, 0.1 * steps.trials.sum()) else none
    wide = family(_INTERCEPTS, lapses, one) if lapses.any() else simple
    chosen = wide if wide.likelihood - simple.likelihood > 2.71 / 2 else simple
    if goodness(steps, chosen.best, 2) < 0.05:
        bent = family(_INTERCEPTS[::3], lapses[::3], _EXPONENTS)
        if bent.likelihood - wide.likelihood > 6.63 / 2:
            chosen = wide = bent
    (low, high), best = wide.limits(z), chosen.best
    return best, min(low, best.threshold), max(high, best.threshold)


def goodness(steps: Steps, curve: PsychometricCurve, fitted: int) -> float:
    """Pearson's p, with neighbouring steps joined until each group expects a few errors."""
    expected = steps.trials * curve.at(steps.amplitudes)
    terms = np.transpose([steps.right - expected, expected * (1 - expected / steps.trials)])
    least, groups = max(3, terms[:, 1].sum() / (2 * _GROUPS)), [np.zeros(2)]
    for each in terms:
        if groups[-1][1] >= least:
            groups.append(np.zeros(2))
        groups[-1] += each
    if len(groups) > 1 and groups[-1][1] < least:
        groups[-2:] = [groups[-2] + groups[-1]]
    excess, variance = np.transpose(groups)
    df = len(groups) - fitted
    return float(chdtrc(df, np.sum(excess**2 / variance))) if df > 0 else math.nan
