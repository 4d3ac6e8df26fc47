"""The correlation of residuals, which are rows: along a sequence, and within groups."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dprime import _core
from dprime._statistics.student import StandardError
from dprime._statistics.sums import group_sums
from dprime._support.arguments import Array, Floats

_MOST_LAGS = 32
_IMAGES_PER_LAG = 4  # longer lags have too few pairs
_CONFIDENCE = 0.999  # so one sequence of independent images in 2,000 is taken for correlated
# Even this little, summed over a region's pixels, would show in a template learnt from neighbours.
_NEGLIGIBLE = 0.005
_SLOWEST_DECAY = 0.99  # keeps the reach finite
_TURNS = 8  # by which the loss to the mean has settled


class Serial(NamedTuple):
    """`products` are those of residuals at lags from 1, over their variance."""

    products: Floats
    se: float
    images: float  # in a class
    significant: bool

    @classmethod
    def of(cls, residuals: Sequence[Floats]) -> "Serial":
        count = sum(map(len, residuals)) / len(residuals)
        lags = np.arange(1, min(_MOST_LAGS, max(2, int(count) // _IMAGES_PER_LAG)) + 1)
        tables = (np.ascontiguousarray(rows)[None] for rows in residuals)
        sums, squares = np.sum([_core.lagged_products(each, len(lags) + 1) for each in tables], 0)
        if sums[0] == 0 or count < _IMAGES_PER_LAG:
            return cls(np.zeros(1), math.inf, count, False)
        variance = sums[0] / (count * len(residuals))
        sums, squares = sums[1:] / variance, squares[1:] / variance / variance
        pairs = np.sum([np.maximum(0, len(rows) - lags) for rows in residuals], axis=0)
        means, df = sums / pairs, float((pairs - 1).sum())
        se = math.sqrt(max(0.0, float((squares - sums * means).sum())) / df / pairs[0])
        threshold = max(_NEGLIGIBLE, StandardError(se, df).reach(_CONFIDENCE))
        return cls(means, se, count, bool(means[0] + 1 / (count - 1) > threshold))

    def correlations(self) -> Floats:
        """At lags from 1.

        Taking off the mean lowers every product by inflation / count, which is found by turns. A
        geometric decay stands in wherever the measured value is too noisy to contradict it.
        """
        factor, lags = 1.0, np.arange(1, len(self.products) + 1)
        for _ in range(_TURNS):
            lost = min(factor / self.images, 1 / 2)
            measured = self.products * (1 - lost) + lost
            decay = min(max(measured[0], 0), 1) ** lags
            bounded = decay.clip(measured - 2 * self.se, measured + 2 * self.se)
            correlations: Floats = np.minimum.accumulate(bounded.clip(0, 1))
            factor = serial_inflation(correlations, round(self.images))
        return correlations

    def reach(self) -> int:
        """The last lag that matters. Past those measured, the decay is taken to be geometric."""
        correlations = self.correlations()
        if correlations[-1] <= _NEGLIGIBLE:
            return int((correlations > _NEGLIGIBLE).sum())
        decay = min(float(correlations[0]), _SLOWEST_DECAY)
        return len(correlations) + int(math.log(_NEGLIGIBLE / correlations[-1], decay))


def serial_inflation(correlations: Floats, count: int) -> float:
    """The factor on the variance of a mean, for these correlations at lags from 1."""
    weights = np.maximum(0, 1 - np.arange(1, len(correlations) + 1) / count)
    return 1 + 2 * float(weights @ correlations)


def within_groups(residuals: Sequence[Floats], groups: Sequence[Array]) -> float:
    """The intraclass correlation, by one-way analysis of variance."""
    between = total = weight = 0.0
    between_df = within_df = 0
    for values, labels in zip(residuals, groups, strict=True):
        sums, sizes = group_sums(values, labels)
        between += float((sums**2 / sizes[:, None]).sum())
        total += float((values**2).sum())
        weight += len(values) - float((sizes**2).sum()) / len(values)
        between_df += len(sizes) - 1
        within_df += len(values) - len(sizes)
    if within_df == 0 or total == 0:
        return 0.0
    within = max(0.0, total - between) / within_df
    shared = max(0.0, (between - between_df * within) / weight)
    return shared / (shared + within)


def group_inflation(groups: Sequence[Array], correlation: float) -> tuple[float, ...]:
    """The factor on the variance of each class's mean, for this correlation within groups."""
    others = [float((np.bincount(labels) ** 2).sum()) / len(labels) - 1 for labels in groups]
    return tuple(1 + count * correlation for count in others)
