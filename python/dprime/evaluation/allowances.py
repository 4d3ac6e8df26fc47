"""What an interval allows for, where responses are not independent, normal and equally noisy.

Each allowance is made only where the data call for it, so sound images keep the exact interval.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.fft import dct
from scipy.special import chdtri, fdtr

from dprime._arguments import Floats
from dprime.cases.dependence import Dependence
from dprime.evaluation.moments import Moments, scatter
from dprime.evaluation.pivots import Pivot

_SLOW_WAVES = 4  # in each class


def for_the_mean_difference(
    pivot: Pivot, moments: Moments, weights: Floats, dependence: Dependence
) -> Pivot:
    if dependence.clusters is not None:
        return _with_shared_backgrounds(pivot, moments, weights, dependence)
    if not len(moments.others):
        pivot = _with_unequal_variances(pivot, moments, dependence)
    if (peak := max(dependence.peak, _slow_drift(moments, weights, dependence))) == 1:
        return pivot
    # One direction has this much more error than the others.
    return replace(pivot, scale=pivot.scale * peak, dimensions=(peak + pivot.channels - 1) / peak)


def heavy_tails(scores: Floats) -> float:
    """The excess kurtosis, where it is significant. It makes the sample's SD less certain."""
    excess = float(np.mean(scores**4) / (np.mean(scores**2) ** 2 or 1)) - 3
    return excess if excess > 3 * math.sqrt(24 / len(scores)) else 0.0


def _slow_drift(moments: Moments, weights: Floats, dependence: Dependence) -> float:
    """The power in the scores' slowest waves along each stack, over what was allowed for.

    A class's mean is the slowest wave of all. Joined scans show here, and hardly in neighbours.
    """
    powers = [
        dct(np.einsum("ni,i->n", of, weights), norm="ortho")[1 : 1 + _SLOW_WAVES] ** 2 / factor
        for of, factor in zip(moments.residuals, dependence.of_mean, strict=True)
        if len(of) >= 4 * _SLOW_WAVES
    ]
    df, total = _SLOW_WAVES * len(powers), float(np.sum(powers))
    if not powers or total < chdtri(df, 0.005):
        return 1.0
    return total / float(chdtri(df, 0.8))  # from so few waves, its upper 80% limit


def _with_shared_backgrounds(
    pivot: Pivot, moments: Moments, weights: Floats, dependence: Dependence
) -> Pivot:
    """What both classes share drops out of their difference, whose error is measured by cluster."""
    clusters = np.unique(np.asarray(dependence.clusters), return_inverse=True)[1]
    absent, present = moments.residuals
    sums = np.zeros((count := int(clusters.max()) + 1, pivot.channels))
    np.add.at(sums, clusters, np.concatenate([-absent / len(absent), present / len(present)]))
    error = scatter(sums) * count / (count - 1) * dependence.between_clusters
    # The error differs between directions. A chi-square of fewer dimensions has its two moments.
    relative = np.linalg.solve(moments.covariance, error)
    total = max(float(np.trace(relative)), 1e-30)
    typical = float(np.sum(relative * relative.T)) / total
    scale = max(float(weights @ error @ weights), typical, 1e-30)
    df = min(pivot.df, pivot.channels * count - 1)
    return replace(pivot, scale=scale, df=df, dimensions=max(total / scale, 1))


def _with_unequal_variances(pivot: Pivot, moments: Moments, dependence: Dependence) -> Pivot:
    """Welch's allowance, which matters only where the smaller class is the noisier."""
    sizes, factors = np.array([len(of) for of in moments.residuals]), np.array(dependence.of_mean)
    few, many = np.argsort(sizes)
    if sizes[many] < 1.5 * sizes[few]:
        return pivot
    squares = [
        np.trace(np.linalg.solve(moments.covariance, scatter(of))) for of in moments.residuals
    ]
    variances = np.array(squares) / (pivot.channels * (sizes - factors))
    dfs = pivot.channels * (sizes - factors) / dependence.of_variance
    if variances[many] and fdtr(dfs[few], dfs[many], variances[few] / variances[many]) < 0.98:
        return pivot
    parts = variances * factors / sizes
    df = min(pivot.df, parts.sum() ** 2 / (parts**2 / dfs).sum() + pivot.channels - 1)
    return replace(pivot, scale=float(parts.sum()), df=float(df))
