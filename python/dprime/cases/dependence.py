"""How far images fall short of being independent, and what that does to a sum over them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.fft import dct
from scipy.special import chdtri

from dprime._statistics import normal
from dprime._statistics.student import StandardError
from dprime._statistics.sums import group_sums
from dprime._support.arguments import Array, Floats
from dprime.cases.correlation import Serial

_SLOW_WAVES = 4  # in each class
_FEWEST_FOR_WAVES = 16  # in a shorter stack, they are not slow
_FEW_GROUPS = 48  # more show their correlation well enough to take it as known
# The levels at which a sum is taken to be more dependent than was allowed for.
_GROUPS_DIFFER, _DRIFTS, _DRIFTS_IF_SUSPECTED = 0.1, 0.005, 0.3
_DRIFT_LIMIT = 0.8  # so few waves give only an upper limit, at this confidence
_USUAL_CONFIDENCE = 0.95  # at which Student's allowance becomes a factor


@dataclass(frozen=True, eq=False)
class Dependence:
    """For each class, the factors by which the variance of a mean and of a variance are raised.

    `reach` is the number of neighbours to each side that share an image's noise. One mix of the
    responses may be more dependent than the rest, by the factor `peak`. `clusters` label the images
    of both classes that share a background, and the dependence between them raises a variance by
    `between_clusters`. A `rough` measure rests on the responses alone. `groups` are the labels
    given or found in each class.

    The `parts` of a sum are centred in each class, and their squares would add up to its variance
    if the images were independent.
    """

    correlation: float
    of_mean: Sequence[float]
    of_variance: Sequence[float]
    reach: int = 0
    peak: float = 1.0
    clusters: Array | None = None
    between_clusters: float = 1.0
    rough: bool = False
    groups: list[Array] | None = None

    @classmethod
    def none(cls, classes: int) -> "Dependence":
        return cls(0.0, (1.0,) * classes, (1.0,) * classes)

    @property
    def inserted(self) -> bool:
        return len(self.of_mean) == 1

    def scale(self, sizes: Sequence[int]) -> float:
        """The variance of the mean difference, over that of one image."""
        return sum(factor / size for size, factor in zip(sizes, self.of_mean, strict=True))

    def variance(self, parts: Sequence[Floats]) -> float:
        """Of any sum over the images, which may be more dependent than the responses are."""
        return self.allowed(parts) * max(self.peak, self.excess(parts))

    def allowed(self, parts: Sequence[Floats]) -> float:
        """The variance of a sum that is as dependent as the responses."""
        if self.clusters is None:
            return sum(self._by_class(parts))
        return _between_groups([np.concatenate(parts)], [self.clusters]).size ** 2 * (
            self.between_clusters
        )

    def excess(self, parts: Sequence[Floats]) -> float:
        """The factor by which a sum's own groups, or its drift, show more variance than that."""
        if self.clusters is not None:  # what both classes share has cancelled
            means = np.bincount(self.clusters, np.concatenate(parts))[self.clusters]
            parts = np.split(means / np.bincount(self.clusters)[self.clusters], [len(parts[0])])
        allowed = self._by_class(parts)
        if not any(allowed):
            return 1.0
        return max(1.0, self._in_groups(parts, sum(allowed)), self._drift(parts, allowed))

    def _by_class(self, parts: Sequence[Floats]) -> list[float]:
        """Centring has taken more from dependent parts."""
        return [
            float(np.sum(part**2)) * factor * (len(part) - 1) / max(len(part) - factor, 1)
            for part, factor in zip(parts, self.of_mean, strict=True)
        ]

    def _in_groups(self, parts: Sequence[Floats], allowed: float) -> float:
        """Few groups that differ at all set the error themselves, with Student's allowance."""
        if self.groups is None:
            return 1.0
        size, df = _between_groups(parts, self.groups)
        expected = allowed if df > _FEW_GROUPS else sum(float(np.sum(part**2)) for part in parts)
        if size**2 * df < chdtri(df, _GROUPS_DIFFER) * expected:
            return 1.0
        reach = StandardError(size, df).reach(_USUAL_CONFIDENCE)
        return (reach / normal.two_sided(_USUAL_CONFIDENCE)) ** 2 / allowed

    def _drift(self, parts: Sequence[Floats], allowed: Sequence[float]) -> float:
        """A sum is the slowest wave along a stack. Joined scans show in the next slowest too."""
        powers = [
            dct(part, norm="ortho")[1 : 1 + _SLOW_WAVES] ** 2 * len(part) / variance
            for part, variance in zip(parts, allowed, strict=True)
            if len(part) >= _FEWEST_FOR_WAVES and variance
        ]
        df, total = _SLOW_WAVES * len(powers), float(np.sum(powers))
        if not powers or total < chdtri(df, _DRIFTS_IF_SUSPECTED):
            return 1.0
        clear = total > chdtri(df, _DRIFTS) or self.rough or self.peak > 1
        if not clear:  # neighbours may be more alike than was allowed for
            serial = Serial.of([part[:, None] for part in parts])
            clear = serial.significant and serial.products[0] - 2 * serial.se > self.correlation
        return total / float(chdtri(df, _DRIFT_LIMIT)) if clear else 1.0


def _between_groups(parts: Sequence[Floats], groups: Sequence[Array]) -> StandardError:
    sums = [group_sums(part, labels)[0] for part, labels in zip(parts, groups, strict=True)]
    variance = sum(float(np.sum(totals**2)) * len(totals) / (len(totals) - 1) for totals in sums)
    return StandardError(variance**0.5, sum(len(totals) - 1 for totals in sums))
