"""The mean difference and the covariance of an observer's responses, with their precision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dprime import _core
from dprime._support.arguments import Floats
from dprime._support.shared import shared_property
from dprime.cases.dependence import Dependence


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

    @shared_property
    def _pooled(self) -> tuple[Floats, Floats, list[float], float]:
        classes = [(sample.residuals, sample.weight, sample.df) for sample in self.samples]
        return _core.pooled(classes, len(self.difference))

    @property
    def covariance(self) -> Floats:
        return self._pooled[0]

    @property
    def whitening(self) -> Floats:
        """Rows of responses times this have unit covariance."""
        return self._pooled[1].T

    @property
    def df(self) -> float:
        return self._pooled[3]

    @property
    def scale(self) -> float:
        """The covariance of the mean difference, over that of the responses."""
        return float(np.dot(self._pooled[2], self.errors))

    @property
    def plain_scale(self) -> float:
        """The same if the images were independent, and had one place each."""
        return float(np.dot(self._pooled[2], [1 / sample.size for sample in self.samples]))
