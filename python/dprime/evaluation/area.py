"""The ROC area of an observer's scores, with limits that assume no distribution."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, ndtr

from dprime import roc
from dprime._statistics import normal
from dprime._support.arguments import Floats
from dprime.cases.dependence import Dependence

#: A value, and its lower and upper limit.
Limits = tuple[float, float, float]

CHANCE = 1 / 2
_BINS = 256


def binormal_area(d_prime: float) -> float:
    return normal.cdf(d_prime / math.sqrt(2))


@dataclass(frozen=True, eq=False)
class Area:
    """Weights do too well on the images that they were `fitted` to, and too badly on others.

    `images` is what the smaller class is worth. `influence` has each class's parts of the error.
    """

    fitted: float
    held_out: float
    variance: float
    images: float
    influence: list[Floats]

    @classmethod
    def of(
        cls,
        fitted: Sequence[Floats],
        held_out: Sequence[Floats],
        dependence: Dependence,
        added_error: float,
    ) -> "Area":
        """From both kinds of (absent, present) scores, which are the same if nothing is fitted."""
        (first, own), (second, other) = (placements(s, dependence) for s in (fitted, held_out))
        influence: list[Floats] = [(a + b) / 2 for a, b in zip(own, other, strict=True)]
        variance = (dependence.allowed(own) + dependence.allowed(other)) / 2
        variance *= max(dependence.peak, dependence.excess(influence)) * (1 + added_error)
        images = min(len(s) / factor for s, factor in zip(fitted, dependence.of_mean, strict=False))
        return cls(first, second, variance, images, influence)

    @property
    def value(self) -> float:
        """The two biases cancel, unless the signal is hardly detectable."""
        return (self.fitted + self.held_out) / 2

    def limits(self, confidence: float) -> Limits:
        """Those of a proportion that is as precise as the area."""
        low = self._quantile(self.value, (1 - confidence) / 2)
        high = self._quantile(max(self.value, self.fitted), (1 + confidence) / 2)
        return self.value, min(low, self.value), max(high, self.value)

    def trials(self, area: float) -> float:
        """The number of a proportion's trials that would be as precise, with one unseen failure."""
        return (area * (1 - area) + 1 / self.images) / (self.variance + 1 / self.images**2)

    def _quantile(self, area: float, probability: float) -> float:
        right, wrong = np.array([area, 1 - area]) * self.trials(area) + 1 / 2  # Jeffreys's prior
        return float(betaincinv(right, wrong, probability))


def placements(scores: Sequence[Floats], dependence: Dependence) -> tuple[float, list[Floats]]:
    """The empirical area, and each class's parts of DeLong's error.

    An image with an inserted signal is not compared with itself, and is one with its absent twin.
    """
    absent, present = scores
    of_present, of_absent = roc.placements(present=present, absent=absent, threads=1)
    area, shares = float(of_present.mean()), [of_absent, of_present]
    if dependence.inserted:
        own, count = (np.sign(present - absent) + 1) / 2, len(absent)
        shares = [((of_absent + of_present) * count - 2 * own) / (count - 1)]
        area = min(max(float(shares[0].mean()) / 2, 0.0), 1.0)
    return area, [(s - s.mean()) / math.sqrt(len(s) * (len(s) - 1)) for s in shares]


def noisy_area(present: Floats, absent: Floats, internal: Floats, *, twins: bool) -> Floats:
    """For each row of scores, the area to be expected once noise of that variance is added.

    It is the mean of Φ((present - absent) / √(2 internal)) over the pairs, but not `twins`.
    """
    areas, count = np.array(roc.area(present=present, absent=absent)), present.shape[1]
    own = (np.sign(present - absent) + 1) / 2 if twins else present
    for row in np.flatnonzero(internal > 0):
        x, y, sd = present[row], absent[row], math.sqrt(2 * internal[row])
        low = min(x.min(), y.min())
        step = (max(x.max(), y.max()) - low) / (_BINS - 1) or 1
        pairs = np.correlate(_binned((x - low) / step), _binned((y - low) / step), "full")
        areas[row] = np.sum(pairs * ndtr(np.arange(-_BINS, _BINS + 1) * step / sd))
        if twins:
            own[row] = ndtr((x - y) / sd)
    return ((areas * count - own.mean(axis=1)) / (count - 1) if twins else areas).clip(0, 1)


def _binned(places: Floats) -> Floats:
    """Each value is shared between its two bins, so that the sum over pairs takes linear time."""
    below, share = np.divmod(places, 1)
    bins = below.astype(int)
    counts = np.bincount(bins, 1 - share, _BINS + 1) + np.bincount(bins + 1, share, _BINS + 1)
    return counts / len(places)


def difference_variance(first: Area, second: Area, paired: Sequence[Dependence]) -> float:
    """`paired` has the dependence of both sets if they have the same noise, and is else empty."""
    if not paired:
        return first.variance + second.variance
    left = [b - a for a, b in zip(first.influence, second.influence, strict=True)]
    return max(dependence.variance(left) for dependence in paired)


def difference_reach(variance: float, images: float, confidence: float) -> float:
    """It allows for one failure that the images did not show."""
    return normal.two_sided(confidence) * math.sqrt(variance + 1 / images**2)
