"""The sample d' of an observer's responses."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import fdtr

from dprime._arguments import Array, Floats
from dprime.cases.dependence import Dependence
from dprime.errors import NoVarianceError, PremiseError
from dprime.evaluation.pivots import Pivot
from dprime.evaluation.spare import pool_places
from dprime.observers.base import Combination


class Estimate(NamedTuple):
    """`influence` is that of each image on the pivot's estimate, with the absent ones first.

    `weights` give scores of unit variance, whose `residuals` are about each class's mean. `places`
    is the number of places in each absent image that were used.
    """

    pivot: Pivot
    influence: Floats
    weights: Floats
    residuals: tuple[Floats, Floats]
    places: int = 1


def estimate(
    responses: Sequence[Floats],
    combination: Combination,
    dependence: Dependence,
    added_error: float = 0.0,
    spare: Floats | None = None,
) -> Estimate:
    """From (absent, present) responses. A `dependence` of one class means an inserted signal.

    The variance of the mean difference is raised by the share `added_error`. `spare` has the
    responses at further places in the absent images, as (places, images, k).
    """
    (absent, present), inserted = responses, len(dependence.of_mean) == 1
    sizes = [len(absent)] if inserted else [len(absent), len(present)]
    left = [size - factor for size, factor in zip(sizes, dependence.of_mean, strict=True)]
    df = sum(n / factor for n, factor in zip(left, dependence.of_variance, strict=True))
    _require_enough(responses, df, dependence)
    residuals = [of - of.mean(axis=0) for of in responses]
    scatter, total = _scatter(np.concatenate(residuals)) / (1 + inserted), sum(left)
    scale, pooled = dependence.scale(sizes), None
    if spare is not None and dependence.clusters is None:
        pooled = pool_places(absent, spare, scatter / total, df, dependence)
    if pooled is not None:
        scatter = scatter + _scatter(np.concatenate(pooled.residuals))
        total += len(pooled.residuals) * left[0]
        df += pooled.worth * left[0] / dependence.of_variance[0]
        if not inserted:
            absent = pooled.blended
            scale -= (1 - pooled.share) * dependence.of_mean[0] / sizes[0]
    difference, covariance = present.mean(axis=0) - absent.mean(axis=0), scatter / total

    weights = combination.weights(difference, covariance)
    sd = math.sqrt(weights @ covariance @ weights)
    weights = weights / sd
    plug_in = float(weights @ difference)
    u, v, w = (np.einsum("ni,i->n", of, weights) for of in (*residuals, absent))
    others = np.zeros((0, len(u))) if pooled is None else pooled.residuals @ weights
    through_sd, squares = plug_in / (2 * total), (others**2).sum(axis=0)
    if inserted:
        pivot = Pivot(
            "chi-square", plug_in, len(weights), df, scale, scale * float(np.var(v - u, ddof=1))
        )
        parts = [(v - u) / len(u) - through_sd * ((u**2 + v**2) / 2 + squares) * left[0] / len(u)]
    else:
        pivot = Pivot(
            "noncentral F" if combination.fitted else "noncentral t",
            plug_in,
            len(weights),
            df,
            scale,
        )
        parts = [-w / len(u) - through_sd * (u**2 + squares), v / len(v) - through_sd * v**2]
    influence = np.concatenate([of - of.mean() for of in parts])

    if (clusters := dependence.clusters) is not None:
        pivot = _with_shared_backgrounds(pivot, residuals, covariance, weights, dependence)
        influence = (np.bincount(clusters, influence) / np.maximum(np.bincount(clusters), 1))[
            clusters
        ]
    elif not inserted and pooled is None:
        pivot = _with_unequal_variances(pivot, residuals, covariance, dependence)
    if dependence.peak > 1 and not inserted:
        dimensions = (dependence.peak + len(weights) - 1) / dependence.peak
        pivot = replace(pivot, scale=pivot.scale * dependence.peak, dimensions=dimensions)
    internal = combination.decision_noise
    tails = _heavy_tails(np.concatenate([u, others.ravel(), [] if inserted else v]))
    pivot = replace(
        pivot,
        scale=pivot.scale * (1 + added_error),
        extra_variance=pivot.extra_variance * (1 + added_error) + tails * plug_in**2 / (4 * df),
        factor=sd / math.sqrt(sd**2 + internal.variance(sd**2)) if internal else 1.0,
    )
    return Estimate(pivot, influence, weights, (u, v), 1 + len(others))


def _scatter(residuals: Floats) -> Floats:
    return np.asarray(np.einsum("ni,nj->ij", residuals, residuals))


def _require_enough(responses: Sequence[Floats], df: float, dependence: Dependence) -> None:
    if all(np.ptp(of, axis=0).max() <= 1e-14 * np.abs(of).max() for of in responses):
        raise NoVarianceError(
            "the observer's responses do not vary, so there is no d': the images are copies of "
            "each other, or the display clips them flat"
        )
    if df < (channels := responses[0].shape[1]) - 0.5:
        raise PremiseError(
            f"the images are so correlated ({dependence.correlation:.2f}) that they count as "
            f"{df + len(dependence.of_mean):.1f}, too few for {channels} channel(s); give more "
            "independent images"
        )


def _with_shared_backgrounds(
    pivot: Pivot,
    residuals: Sequence[Floats],
    covariance: Floats,
    weights: Floats,
    dependence: Dependence,
) -> Pivot:
    """What both classes share drops out of their difference, whose error is measured by cluster."""
    clusters: Array = np.unique(np.asarray(dependence.clusters), return_inverse=True)[1]
    absent, present = residuals
    sums = np.zeros((count := clusters.max() + 1, pivot.channels))
    np.add.at(sums, clusters, np.concatenate([-absent / len(absent), present / len(present)]))
    error = _scatter(sums) * count / (count - 1) * dependence.between_clusters
    # The error differs between directions. A chi-square of fewer dimensions has its two moments.
    relative = np.linalg.solve(covariance, error)
    total = max(float(np.trace(relative)), 1e-30)
    scale = max(
        float(weights @ error @ weights), float(np.sum(relative * relative.T)) / total, 1e-30
    )
    df = min(pivot.df, pivot.channels * count - 1)
    return replace(pivot, scale=scale, df=df, dimensions=max(total / scale, 1))


def _with_unequal_variances(
    pivot: Pivot, residuals: Sequence[Floats], covariance: Floats, dependence: Dependence
) -> Pivot:
    """Welch's allowance, which matters only where the smaller class is the noisier."""
    few, many = sorted((0, 1), key=lambda side: len(residuals[side]))
    sizes, factors = np.array([len(of) for of in residuals]), np.array(dependence.of_mean)
    if sizes[many] < 1.5 * sizes[few]:
        return pivot
    squares = [np.trace(np.linalg.solve(covariance, _scatter(of))) for of in residuals]
    variances = np.array(squares) / (pivot.channels * (sizes - factors))
    dfs = pivot.channels * (sizes - factors) / dependence.of_variance
    if variances[many] and fdtr(dfs[few], dfs[many], variances[few] / variances[many]) < 0.98:
        return pivot
    parts = variances * factors / sizes
    df = min(pivot.df, parts.sum() ** 2 / (parts**2 / dfs).sum() + pivot.channels - 1)
    return replace(pivot, scale=float(parts.sum()), df=float(df))


def _heavy_tails(scores: Floats) -> float:
    """The excess kurtosis, where it is significant. It makes the sample's SD less certain."""
    excess = float(np.mean(scores**4) / (np.mean(scores**2) ** 2 or 1)) - 3
    return excess if excess > 3 * math.sqrt(24 / len(scores)) else 0.0
