"""The static and the induced noise of one reader, by likelihood, with profile limits.

Where the model's response has the SD σ, the decision's total variance is T² = static² + gain σ²,
and the gain is 1 + induced. The part b² σ² follows the model, and the rest is the reader's own.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import chdtrc

from dprime._statistics import normal
from dprime._support.arguments import Floats
from dprime.people.answers import Answers

Limits = tuple[float, float, float]
Bounds = list[tuple[float | None, float | None]]
#: From a few free numbers to the squared static noise, the gain and b, or to each variance and b.
Mapping = Callable[[Any], Any]

SEPARATING_RANGE = 2  # of σ; within less, the two noises cannot be told apart
_MOST_LAPSES, _LAPSE_UNIT = 0.06, 0.3  # in that unit, lapses are about as uncertain as the rest
_LEAST = 1e-6  # of T², so that a reader with no noise of their own still has a likelihood
_LOG_RANGE, _MOST_OWN = 12, 30
_FIRST_STEP, _MOST_DOUBLINGS, _TOLERANCE = 0.1, 14, 1e-3
_NUDGE = 1e-20  # of a complex step, which gives a mapping's slopes exactly


class Best(NamedTuple):
    """A maximum of the likelihood. `free` has the mapping's numbers, and `rest` the others."""

    log: float
    free: Floats
    rest: Floats


class NoiseFit:
    """Variances are in the unit of a rough T², and σ² in that of its geometric mean."""

    def __init__(self, answers: Answers, confidence: float) -> None:
        self._answers, self._drop = answers, normal.two_sided(confidence) ** 2 / 2
        self.twins = answers.twins
        self.typical_sd = float(np.exp(np.log(answers.sds).mean()))
        self._squares = (answers.sds / self.typical_sd) ** 2
        self._rest = np.concatenate([[0.01 / _LAPSE_UNIT], answers.own])
        self._unit = self._rough_variance()
        starts = ([0, share, 1 / 2] for share in (0.1, 0.9))
        bounds: Bounds = [(-_LOG_RANGE, _LOG_RANGE), (0, 1), (0, 1)]
        self._best = max(
            (self._maximum(self._of_noise(self._whole), start, bounds) for start in starts),
            key=lambda best: best.log,
        )
        self._rest = self._best.rest
        self._static, self._gain, self._share = map(float, self._whole(self._best.free))
        self.separated = bool(np.ptp(np.log(answers.sds)) >= math.log(SEPARATING_RANGE) - 0.05)

    @property
    def log_likelihoods(self) -> Floats:
        """Of each trial."""
        *variances, following = self._of_noise(self._whole)(self._best.free)
        return self._answers.likelihood(
            np.array(variances) * self._unit, following, self.lapses, self._rest[1:]
        ).logs

    @property
    def lapses(self) -> float:
        return float(self._rest[0]) * _LAPSE_UNIT

    @property
    def following(self) -> float:
        """b, which is 1 for the model itself."""
        return math.nan if self.twins else float(self._of_noise(self._whole)(self._best.free)[-1])

    def static(self) -> Limits:
        def held(value: float) -> Best:
            mapping = self._of_noise(lambda free: (value**2, np.exp(free[0]), free[1]))
            return self._maximum(
                mapping,
                [math.log(max(self._gain, 0.1)), self._share],
                [(-_LOG_RANGE, _LOG_RANGE), (0, 1)],
            )

        low, high = self._profile(held, best := math.sqrt(self._static), 0)
        return best * self._unit**0.5, low * self._unit**0.5, high * self._unit**0.5

    def induced(self) -> Limits:
        """It is negative if the reader does better than the model."""

        def held(value: float) -> Best:
            mapping = self._of_noise(lambda free: (free[0], value, free[1]))
            return self._maximum(mapping, [self._static, self._share], [(0, None), (0, 1)])

        gains = self._gain, *self._profile(held, self._gain, 0)
        best, low, high = (self._as_induced(gain) for gain in gains)
        return best, low, high

    def best_total(self, sd: float) -> float:
        return math.sqrt((self._static + self._gain * (sd / self.typical_sd) ** 2) * self._unit)

    def total(self, sd: float) -> Limits:
        """T, where the model's response has this SD. With twins, that SD is no part of it."""
        square = (sd / self.typical_sd) ** 2
        best = self._static + self._gain * square

        def held(log: float) -> Best:
            total = math.exp(log)
            mapping = self._of_noise(
                lambda free: (free[0] * total, (1 - free[0]) * total / square, free[1])
            )
            return self._maximum(mapping, [self._static / best, self._share], [(0, 1), (0, 1)])

        logs = math.log(best), *self._profile(held, math.log(best), -math.inf)
        total, low, high = (math.sqrt(math.exp(log) * self._unit) for log in logs)
        return total, low, high

    def simplest(self) -> tuple[float, float]:
        """Static and induced noise. If they cannot be told apart, it is all induced."""
        static, gain = self._static, self._gain
        if not self.separated:
            static, gain = 0, static + gain
        return math.sqrt(static * self._unit), self._as_induced(gain)

    def p_of_fit(self) -> float:
        """Whether the conditions need variances of their own. Two conditions cannot say."""
        if (df := len(self._squares) - 2 + (np.ptp(self._squares) == 0)) < 1:
            return math.nan
        *variances, following = self._of_noise(self._whole)(self._best.free)
        bounds: Bounds = [(-_LOG_RANGE, _LOG_RANGE)] * len(variances) + [(0, None)]
        start = [*np.log(variances).clip(-_LOG_RANGE), following]
        free = self._maximum(lambda own: np.append(np.exp(own[:-1]), own[-1]), start, bounds)
        return float(chdtrc(df, 2 * max(0.0, free.log - self._best.log)))

    def _as_induced(self, gain: float) -> float:
        return gain * self._unit / self.typical_sd**2 - (not self.twins)

    @staticmethod
    def _whole(free: Any) -> Any:
        """From log T², the static share of it, and the share of √gain that follows the model."""
        return free[1] * np.exp(free[0]), (1 - free[1]) * np.exp(free[0]), free[2]

    def _of_noise(self, mapping: Mapping) -> Mapping:
        """From a mapping to the noises, one to each condition's variance and b."""
        followed = 0 if self.twins else 1

        def mapped(free: Any) -> Any:
            static, gain, share = mapping(free)
            gain, share = gain + _LEAST, share * followed
            variances = static + gain * (1 + _LEAST - share**2) * self._squares
            return np.append(variances, share * np.sqrt(gain * self._unit) / self.typical_sd)

        return mapped

    def _rough_variance(self) -> float:
        answers, lapses = self._answers, self._rest[0] * _LAPSE_UNIT
        tried = (np.abs(answers.expected).mean() or self.typical_sd) ** 2 * 4.0 ** np.arange(-4, 4)
        logs = [
            answers.likelihood(each * (1 + self._squares) / 2, 0, lapses, answers.own).logs.sum()
            for each in tried
        ]
        return float(tried[np.argmax(logs)])

    def _maximum(self, mapping: Mapping, start: Sequence[float], bounds: Bounds) -> Best:
        count, trials = len(start), len(self._answers.conditions)
        # A condition's cuts rest on its own trials alone.
        stretch = math.sqrt(len(self._squares))
        scales = np.concatenate([np.ones(count + 1), np.full(len(self._rest) - 1, stretch)])

        def loss(point: Floats) -> tuple[float, Floats]:
            free, (lapses, *own) = np.split(point * scales, [count])
            nudged = np.array([mapping(free + step) for step in 1j * _NUDGE * np.eye(count)])
            values, slopes = nudged[0].real, nudged.imag / _NUDGE
            found = self._answers.likelihood(
                values[:-1] * self._unit, values[-1], lapses * _LAPSE_UNIT, np.array(own)
            )
            by_free = slopes @ np.append(found.by_variance * self._unit, found.by_following)
            gradient = np.concatenate([by_free, [found.by_lapses * _LAPSE_UNIT], found.by_own])
            return -float(found.logs.sum()) / trials, -gradient * scales / trials

        own = [(-_MOST_OWN / stretch, _MOST_OWN / stretch)] * (len(self._rest) - 1)
        found = minimize(
            loss,
            np.concatenate([start, self._rest]) / scales,
            jac=True,
            method="L-BFGS-B",
            bounds=[*bounds, (0, _MOST_LAPSES / _LAPSE_UNIT), *own],
            options={"ftol": 1e-5 / trials, "gtol": 1e-5},
        )
        free, rest = np.split(found.x * scales, [count])
        return Best(-float(found.fun) * trials, free, rest)

    def _profile(
        self, held: Callable[[float], Best], best: float, least: float
    ) -> tuple[float, float]:
        """The values at which the likelihood has fallen by what the confidence allows."""
        known = {best: -math.sqrt(self._drop)}

        def beyond(value: float) -> float:  # nearly straight, so that its zero is soon found
            if value not in known:
                fall = max(0.0, self._best.log - held(value).log)
                known[value] = math.sqrt(fall) - math.sqrt(self._drop)
            return known[value]

        def limit(direction: int) -> float:
            inside = best
            for doubling in range(_MOST_DOUBLINGS):
                value = max(least, best + direction * _FIRST_STEP * 2**doubling)
                if beyond(value) > 0:
                    return float(brentq(beyond, inside, value, xtol=_TOLERANCE))
                if (inside := value) == least or (least < 0 and abs(value - best) > _LOG_RANGE):
                    break
            return least if direction < 0 else math.inf

        return limit(-1), limit(1)
