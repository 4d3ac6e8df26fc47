"""The mean difference and the covariance of an observer's responses, with their precision."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dprime._statistics.sums import scatter
from dprime._support.arguments import Floats
from dprime.cases.dependence import Dependence

_MOST_LEVERAGE = 0.9  # a class with fewer images than channels can come close to 1


class Sample(NamedTuple):
    """The images of one class, each with one residual or more, as (residuals, images, channels).

    Their `weight` times their scatter is their part of the covariance, and has `df` degrees of
    freedom. The mean difference holds the mean of each residual so many times as `shares` says.
    """

    residuals: Floats
    weight: float
    df: float
    shares: Floats

    @property
    def size(self) -> int:
        return len(self.residuals[0])


@dataclass(frozen=True, eq=False)
class Moments:
    """Each class has an equal part in the covariance, so that d' does not follow their sizes.

    A class's mean has its `errors` times the variance of one of its images. The covariance's log SD
    may have a further variance.
    """

    difference: Floats
    samples: Sequence[Sample]
    errors: Sequence[float]
    log_sd_variance: float = 0.0

    @classmethod
    def of(cls, responses: Sequence[Floats], dependence: Dependence) -> "Moments":
        """From (absent, present) responses."""
        means = [values.mean(axis=0) for values in responses]
        absent, present = (values - mean for values, mean in zip(responses, means, strict=True))
        classes = [(absent[None], [-1]), (present[None], [1])]
        if dependence.inserted:  # the second residual is zero unless something is not linear
            classes = [(np.array([present + absent, present - absent]) / 2, [0, 2])]
        samples, errors = [], []
        for side, (residuals, shares) in enumerate(classes):
            size, factor = residuals.shape[1], dependence.of_mean[side]
            left = max(size - factor, np.finfo(float).eps)
            df = left / dependence.of_variance[side]
            samples.append(Sample(residuals, 1 / (len(classes) * left), df, np.array(shares)))
            errors.append(factor / size)
        return cls(means[1] - means[0], samples, errors)

    @cached_property
    def _parts(self) -> list[Floats]:
        return [sample.weight * scatter(sample.residuals) for sample in self.samples]

    @cached_property
    def covariance(self) -> Floats:
        return np.asarray(sum(self._parts))

    @cached_property
    def whitening(self) -> Floats:
        """Rows of responses times this have unit covariance."""
        return np.asarray(np.linalg.inv(np.linalg.cholesky(self.covariance)).T)

    @cached_property
    def _noisiness(self) -> Floats:
        """Each class's variance over the mean of both, averaged over the directions."""
        traces = np.array([np.trace(self.whitening.T @ p @ self.whitening) for p in self._parts])
        # The covariance has been fitted most closely to the smaller class's own images.
        leverages = np.minimum(traces / [sample.df for sample in self.samples], _MOST_LEVERAGE)
        variances = traces / (1 - leverages)
        return np.asarray(variances / variances.mean())

    @property
    def scale(self) -> float:
        """The covariance of the mean difference, over that of the responses."""
        return float(self._noisiness @ self.errors)

    @property
    def plain_scale(self) -> float:
        """The same if the images were independent, and had one place each."""
        return float(self._noisiness @ [1 / sample.size for sample in self.samples])

    @property
    def df(self) -> float:
        return joint_df([sample.df for sample in self.samples], len(self.difference))


def joint_df(dfs: Sequence[float], channels: int) -> float:
    """Of the mean of the classes' covariances, which is their sum if they are equal.

    Satterthwaite's value makes too much of a small class's few images where the channels are many.
    This one gives the inverse covariance its right mean, by Marchenko and Pastur's equation.
    """
    if len(dfs) == 1:
        return dfs[0]
    total, gap, further = 1 / dfs[0] + 1 / dfs[1], 1 / dfs[0] - 1 / dfs[1], channels - 1
    return 2**2 / (total - further * gap**2 / (2 + math.hypot(2, further * gap)))
