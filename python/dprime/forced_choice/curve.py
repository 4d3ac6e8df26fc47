"""The fit of a psychometric curve whose intercept, lapses and exponent are not known.

d' = intercept + (criterion - intercept) (amplitude / threshold)^exponent, and a share of the
answers, the lapse rate, are guesses.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtrc, ndtr, ndtri

from dprime._support.arguments import Floats
from dprime.roc.conversions import proportion_correct

_INTERCEPTS = np.linspace(0, -0.6, 5)
_LAPSES = np.array([0, 0.005, 0.012, 0.02, 0.035, 0.06])
_EXPONENTS = np.geomspace(0.5, 4, 25)
_REACH = math.log(1e3)  # how far from the amplitudes a threshold is looked for
_GROUPS = 14
_FAR_BEHIND = 20  # in log likelihood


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
    """The curves with any of these intercepts, lapse rates and exponents, each at its best."""

    def __init__(self, steps: Steps, criterion: float, alternatives: int, *grids: Floats) -> None:
        self._steps, self._fixed = steps, (criterion, alternatives)
        self._shapes = np.reshape(np.meshgrid(*grids, indexing="ij"), (3, -1, 1))
        used = np.log(steps.amplitudes[steps.amplitudes > 0])
        self._ends = float(used[0]) - _REACH, float(used[-1]) + _REACH
        tried, step = np.linspace(*self._ends, 24, retstep=True)
        found = np.array([self._likelihoods(each, self._shapes) for each in tried])
        places, peaks = tried[found.argmax(axis=0)], found.max(axis=0)
        while (step := step / 2) > 1e-4:
            for moved in (places - step, places + step):
                there = self._likelihoods(moved[:, None], self._shapes)
                places, peaks = np.where(there > peaks, moved, places), np.maximum(there, peaks)
            if step < 0.01:  # by now, the shapes that are far behind stay so
                kept = peaks > peaks.max() - _FAR_BEHIND - step**2 * 16 * steps.trials.sum()
                self._shapes, places, peaks = self._shapes[:, kept], places[kept], peaks[kept]
        self._places, self._peaks = places.clip(*self._ends), peaks
        self.likelihood = float(peaks.max())

    def _likelihoods(self, log_threshold: float | Floats, shapes: Floats) -> Floats:
        amplitudes, trials, right = self._steps
        curves = PsychometricCurve._make([np.exp(log_threshold), *shapes, *self._fixed])
        share = curves.at(amplitudes)
        plain = np.log(share) @ right + np.log1p(-share) @ (trials - right)
        # A staircase keeps to where its luck took it, and so makes a curve look too steep.
        # Against that, a curve loses by as much as it departs from proportion.
        intercepts, _, exponents = shapes[..., 0]
        return np.asarray(plain - np.abs(intercepts) - np.abs(np.log(exponents)))

    @property
    def best(self) -> PsychometricCurve:
        place = self._peaks.argmax()
        shape = self._shapes[:, place, 0].tolist()
        return PsychometricCurve._make([math.exp(self._places[place]), *shape, *self._fixed])

    def limits(self, z: float) -> tuple[float, float]:
        """The thresholds of all the curves that a likelihood-ratio test allows."""
        floor = self.likelihood - z * z / 2
        allowed = self._peaks > floor
        shapes, places = self._shapes[:, allowed], self._places[allowed]

        def excess(each: float) -> float:
            return float(self._likelihoods(each, shapes).max() - floor)

        def limit(end: float, start: float, unbounded: float) -> float:
            found = excess(end) < 0 < excess(start)
            return math.exp(brentq(excess, end, start, xtol=1e-5)) if found else unbounded

        return limit(self._ends[0], places.min(), 0), limit(self._ends[1], places.max(), math.inf)


def fit_curve(
    steps: Steps, criterion: float, alternatives: int, intercept: float | None, z: float
) -> tuple[PsychometricCurve, float, float]:
    """The likeliest curve, and limits that include whatever the answers leave open of its shape.

    The curve has lapses where a likelihood-ratio test asks for them. The limits allow for them
    wherever they could be seen, since a few can hide. A given intercept fixes the whole shape.
    """
    family, none = functools.partial(Family, steps, criterion, alternatives), np.zeros(1)
    if intercept is not None:
        fixed = family(np.array([intercept]), none, np.ones(1))
        return fixed.best, *fixed.limits(z)
    wide = plain = family(_INTERCEPTS, none, _EXPONENTS)
    # Only easy trials tell a lapse from an error.
    easy = steps.trials[steps.amplitudes > 1.5 * plain.best.threshold].sum()
    if easy >= max(10, 0.1 * steps.trials.sum()):
        wide = family(_INTERCEPTS, _LAPSES, _EXPONENTS)
    best = (wide if wide.likelihood - plain.likelihood > 2.71 / 2 else plain).best
    low, high = wide.limits(z)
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
