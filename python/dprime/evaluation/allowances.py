"""What an interval allows for, where responses are not independent, normal and equally noisy.

Each allowance is made only where the data call for it, so sound images keep the exact interval.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.fft import dct
from scipy.special import chdtri, fdtr, ndtri, stdtrit

from dprime._statistics.sums import group_sums, scatter
from dprime._support.arguments import Array, Floats
from dprime.cases.dependence import Dependence, grouped_variance
from dprime.evaluation.moments import Moments
from dprime.evaluation.pivots import Pivot

_SLOW_WAVES = 4  # in each class
_FEW_GROUPS = 48  # more show their correlation well enough to take it as known


def for_the_mean_difference(
    pivot: Pivot, moments: Moments, weights: Floats, dependence: Dependence
) -> Pivot:
    if dependence.clusters is not None:
        return _with_shared_backgrounds(pivot, moments, weights, dependence)
    if not len(moments.others):
        pivot = _with_unequal_variances(pivot, moments, dependence)
    scores = [np.einsum("ni,i->n", residuals, weights) for residuals in moments.residuals]
    peak = max(dependence.peak, _few_groups(scores, dependence, moments.df))
    if (drift := _slow_drift(scores, dependence)) > 1:
        return replace(pivot, scale=pivot.scale * max(peak, drift))
    if peak == 1:
        return pivot
    # One direction has this much more error than the others.
    return replace(pivot, scale=pivot.scale * peak, dimensions=(peak + pivot.channels - 1) / peak)


def heavy_tails(scores: Floats) -> float:
    """The excess kurtosis, where it is significant. It makes the sample's SD less certain."""
    excess = float(np.mean(scores**4) / (np.mean(scores**2) ** 2 or 1)) - 3
    return excess if excess > 3 * math.sqrt(24 / len(scores)) else 0.0


def _slow_waves(values: Floats) -> Floats:
    return np.asarray(dct(values, norm="ortho")[1 : 1 + _SLOW_WAVES])


def _slow_drift(scores: Sequence[Floats], dependence: Dependence) -> float:
    """The power in the scores' slowest waves along each stack, over what was allowed for.

    A class's mean is the slowest wave of all. Joined scans show here, and hardly in neighbours.
    """
    powers = [
        _slow_waves(values) ** 2 / factor
        for values, factor in zip(scores, dependence.of_mean, strict=True)
        if len(values) >= 4 * _SLOW_WAVES
    ]
    df, total = _SLOW_WAVES * len(powers), float(np.sum(powers))
    suspected = dependence.rough or dependence.peak > 1
    if not powers or total < chdtri(df, 0.3 if suspected else 0.005):
        return 1.0
    return total / float(chdtri(df, 0.8))  # from so few waves, its upper 80% limit


def _few_groups(scores: Sequence[Floats], dependence: Dependence, allowed_df: float) -> float:
    """The error that the groups' means show, with Student's allowance, over that allowed for."""
    if dependence.groups is None:
        return 1.0
    variance, df = grouped_variance([values / len(values) for values in scores], dependence.groups)
    sizes = [len(values) for values in scores]
    if df > _FEW_GROUPS or variance * df < chdtri(df, 0.05) * sum(1 / size for size in sizes):
        return 1.0
    return max(1.0, variance / dependence.scale(sizes)) * _student(df) / _student(allowed_df)


def _student(df: float) -> float:
    return float(stdtrit(df, 0.975) / ndtri(0.975)) ** 2


def variance_of_sum(parts: Sequence[Floats], groups: Sequence[Array] | None) -> float:
    """Of each class's centred parts, allowing for groups or order where they show dependence."""
    squares = [float(part @ part) for part in parts]
    found = [sum(squares)]
    if groups is not None:
        variance, df = grouped_variance(parts, groups)
        if variance * df > chdtri(df, 0.2) * sum(squares):
            found.append(variance * _student(df))
    if min(map(len, parts)) >= 4 * _SLOW_WAVES and any(
        part[1:] @ part[:-1] > 2.3 * square / math.sqrt(len(part))
        for part, square in zip(parts, squares, strict=True)
    ):
        slow = sum(len(part) * float(np.mean(_slow_waves(part) ** 2)) for part in parts)
        found.append(slow * _student(_SLOW_WAVES))
    return max(found)


def _with_shared_backgrounds(
    pivot: Pivot, moments: Moments, weights: Floats, dependence: Dependence
) -> Pivot:
    """What both classes share drops out of their difference, whose error is measured by cluster."""
    absent, present = moments.residuals
    parts = np.concatenate([-absent / len(absent), present / len(present)])
    sums, _ = group_sums(parts, np.asarray(dependence.clusters))
    count = len(sums)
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
    sizes, factors = (
        np.array([len(residuals) for residuals in moments.residuals]),
        np.array(dependence.of_mean),
    )
    few, many = np.argsort(sizes)
    if sizes[many] < 1.5 * sizes[few]:
        return pivot
    squares = [
        np.trace(np.linalg.solve(moments.covariance, scatter(residuals)))
        for residuals in moments.residuals
    ]
    variances = np.array(squares) / (pivot.channels * (sizes - factors))
    dfs = pivot.channels * (sizes - factors) / dependence.of_variance
    needed = 0.98 if sizes[many] < 5 * sizes[few] else 0.8
    if variances[many] and fdtr(dfs[few], dfs[many], variances[few] / variances[many]) < needed:
        return pivot
    parts = variances * factors / sizes
    df = min(pivot.df, parts.sum() ** 2 / (parts**2 / dfs).sum() + pivot.channels - 1)
    return replace(pivot, scale=float(parts.sum()), df=float(df))
