"""The mean difference and the covariance of an observer's responses, with their precision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dprime._statistics.sums import scatter
from dprime._support.arguments import Floats
from dprime.cases.dependence import Dependence


@dataclass(frozen=True, eq=False)
class Moments:
    """`difference` is the present mean less that of `absent`, and has `scale` times the covariance.

    The covariance is the scatter of the classes' `residuals`, and of those at `others` places, over
    `count`. It has `df` degrees of freedom, and its log SD may have a further variance.
    """

    absent: Floats
    difference: Floats
    scale: float
    residuals: tuple[Floats, Floats]
    others: Floats
    covariance: Floats
    count: float
    df: float
    log_sd_variance: float = 0.0

    @classmethod
    def of(cls, responses: Sequence[Floats], dependence: Dependence) -> "Moments":
        absent, present = responses
        sizes = [len(absent)] if dependence.inserted else [len(absent), len(present)]
        left = [size - factor for size, factor in zip(sizes, dependence.of_mean, strict=True)]
        residuals = absent - absent.mean(axis=0), present - present.mean(axis=0)
        pooled = scatter(np.concatenate(residuals)) / (1 + dependence.inserted)
        return cls(
            absent=absent,
            difference=present.mean(axis=0) - absent.mean(axis=0),
            scale=dependence.scale(sizes),
            residuals=residuals,
            others=np.zeros((0, *absent.shape)),
            covariance=pooled / max(sum(left), 1e-9),
            count=sum(left),
            df=sum(n / factor for n, factor in zip(left, dependence.of_variance, strict=True)),
        )
