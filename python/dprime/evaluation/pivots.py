"""Confidence limits for d': the core's exact ones, and what widens them."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import chdtri

from dprime import _core
from dprime._statistics import normal
from dprime._statistics.student import StandardError
from dprime._support.arguments import Floats

_MEDIAN = 0.5


@dataclass(frozen=True)
class Pivot:
    """What an estimate of d' needs for limits at any confidence.

    `estimate` is the plug-in d', √D for channels. `df` belongs to the covariance, and the mean
    difference has `scale` times the variance of one image (1/m + 1/n). That error has
    `dimensions`, if not one for each channel. A known signal has no such error. `extra_variance` is
    what a nonlinear observer adds to the estimate, and `factor` is the loss to internal noise.
    Responses that are not normal can need limits that are farther away, by `widening`. The fit
    of the weights takes `lost` degrees of freedom, if not one for each further channel.
    """

    kind: Literal["noncentral F", "noncentral t", "chi-square"]
    estimate: float
    channels: int
    df: float
    scale: float
    extra_variance: float = 0.0
    factor: float = 1.0
    dimensions: float | None = None
    widening: float = 1.0
    lost: float | None = None

    @property
    def residual_df(self) -> float:
        return self.df - (self.channels - 1 if self.lost is None else self.lost)

    @property
    def mean_variance(self) -> float:
        """What the error of the mean difference adds to the estimate."""
        return self.extra_variance + (0 if self.kind == "chi-square" else self.scale)

    def interval(self, confidence: float) -> tuple[float, float]:
        return self.limit((1 - confidence) / 2), self.limit((1 + confidence) / 2)

    def limit(self, probability: float) -> float:
        """The value that the true d' lies below with this confidence."""
        limit = self._for_normal_responses(probability)
        if (self.extra_variance or self.widening > 1) and probability != _MEDIAN:
            middle = self._for_normal_responses(_MEDIAN)
            added = normal.quantile(probability) * math.sqrt(self.extra_variance)
            reach = math.copysign(math.hypot(limit - middle, added), probability - _MEDIAN)
            limit = middle + self.widening * reach
            # An estimate that cannot change its sign is widened towards zero on a log scale.
            if reach * middle < 0 and (self.kind == "noncentral F" or not self.mean_variance):
                limit = middle * max(0.0, 1 + reach / middle) ** self.widening
        return self.factor * (max(0.0, limit) if self.kind == "noncentral F" else limit)

    @property
    def d_prime(self) -> float:
        """The median-unbiased estimate."""
        return self.limit(_MEDIAN)

    def _for_normal_responses(self, probability: float) -> float:
        dimensions = self.dimensions or self.channels
        return _core.pivot_limit(
            self.kind, self.estimate, self.df, self.residual_df, self.scale, dimensions, probability
        )

    def standard_error(self, d_prime: float) -> float:
        """The large-sample standard error at a true d'. Limits cut off at zero cannot give it."""
        d, df = d_prime / self.factor, self.residual_df
        of_mean = 0 if self.kind == "chi-square" else self.scale * self.df / df
        return (
            self.factor
            * self.widening
            * math.sqrt(of_mean + self.extra_variance + d * d / (2 * df))
        )

    def typical(self, d_prime: float, scale: float, df: float) -> "Pivot":
        """The pivot of another sample size, with the estimate to be expected for a true d'."""
        d, residual = d_prime / self.factor, df - (self.df - self.residual_df)
        inflation = df / float(chdtri(residual, _MEDIAN))
        spare = (
            ((self.dimensions or self.channels) - 1) * scale if self.kind == "noncentral F" else 0
        )
        return dataclasses.replace(
            self,
            estimate=math.copysign(math.sqrt((d * d + spare) * inflation), d),
            scale=scale,
            df=df,
            extra_variance=self.extra_variance * scale / self.scale,
        )


@dataclass(frozen=True)
class StudentPivot:
    """The mean of `count` jackknife values, with its standard error."""

    d_prime: float
    error: float
    count: int

    @classmethod
    def of(cls, d_prime: float, influence: Floats) -> "StudentPivot":
        return cls(d_prime, math.sqrt(np.sum(influence**2)), len(influence))

    def interval(self, confidence: float) -> tuple[float, float]:
        return StandardError(self.error, self.count - 1).about(self.d_prime, confidence)

    def standard_error(self, d_prime: float) -> float:
        return self.error

    def typical(self, d_prime: float, count: int) -> "StudentPivot":
        return StudentPivot(d_prime, self.error * math.sqrt(self.count / count), count)
