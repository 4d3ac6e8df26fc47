"""The sample d' of an observer's responses."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from dprime._arguments import Floats
from dprime.cases.dependence import Dependence
from dprime.errors import InputError, NoVarianceError
from dprime.evaluation.pivots import Pivot
from dprime.observers.base import Combination


class Estimate(NamedTuple):
    """`influence` is that of each image on the pivot's estimate, with the absent ones first."""

    pivot: Pivot
    influence: Floats


def estimate(
    responses: Sequence[Floats],
    combination: Combination,
    dependence: Dependence,
    training_noise: float = 0.0,
) -> Estimate:
    """From (absent, present) responses. A `dependence` of one class means an inserted signal."""
    absent, present = responses
    if all(np.ptp(of, axis=0).max() <= 1e-14 * np.abs(of).max() for of in responses):
        raise NoVarianceError(
            "the observer's responses do not vary, so there is no d': the images are copies of "
            "each other, or the display clips them flat"
        )
    inserted = len(dependence.of_mean) == 1
    sizes = [len(absent)] if inserted else [len(absent), len(present)]
    left = [size - factor for size, factor in zip(sizes, dependence.of_mean, strict=True)]
    df = sum(n / factor for n, factor in zip(left, dependence.of_variance, strict=True))
    if df < (channels := absent.shape[1]) - 0.5:
        raise InputError(
            f"the images are so correlated ({dependence.correlation:.2f}) that they count as "
            f"{df + len(sizes):.1f}, too few for {channels} channel(s); give more independent "
            "images"
        )
    difference = present.mean(axis=0) - absent.mean(axis=0)
    residuals = [of - of.mean(axis=0) for of in responses]
    pooled = np.concatenate(residuals)
    covariance = np.einsum("ni,nj->ij", pooled, pooled) / (sum(left) * (1 + inserted))

    weights = combination.weights(difference, covariance)
    sd = math.sqrt(weights @ covariance @ weights)
    plug_in, scale = float(weights @ difference) / sd, dependence.scale(sizes)
    u, v = (np.einsum("ni,i->n", of, weights) / sd for of in residuals)
    kind: Literal["noncentral F", "noncentral t", "chi-square"]
    if inserted:
        kind, signal_variance = "chi-square", scale * float(np.var(v - u, ddof=1))
        parts = [(v - u - plug_in * (u**2 + v**2) / 4) / len(u)]
    else:
        kind = "noncentral F" if combination.fitted else "noncentral t"
        signal_variance, through_sd = 0.0, plug_in / (2 * sum(left))
        parts = [-u / len(u) - through_sd * u**2, v / len(v) - through_sd * v**2]
    internal = combination.decision_noise
    factor = sd / math.sqrt(sd**2 + internal.variance(sd**2)) if internal else 1.0
    scale, signal_variance = (each * (1 + training_noise) for each in (scale, signal_variance))
    pivot = Pivot(kind, plug_in, channels, df, scale, signal_variance, factor)
    return Estimate(pivot, np.concatenate([of - of.mean() for of in parts]))
