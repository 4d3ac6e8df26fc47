"""The maximum-likelihood binormal fit (Dorfman and Alf, 1969).

A case falls below cut c with probability Φ(c) if absent and Φ(b c - a) if present.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import LinAlgError, solveh_banded
from scipy.special import chdtrc, ndtr, ndtri

from dprime._statistics import normal
from dprime._support.arguments import Array, Floats
from dprime.roc.conversions import binormal_d_a, d_a_from_area
from dprime.roc.empirical import category_counts
from dprime.roc.variance import delong


@dataclass(frozen=True)
class Binormal:
    """The fitted line z(TPF) = a + b z(FPF), as `binormal` returns it.

    Attributes
    ----------
    status : str
        It is "ok", or why there is no finite fit: "no interior point", "one point", "b tends to
        zero", "b tends to infinity" or "not converged". The fitted quantities are then NaN.
    area, area_se : float
        The area under the fitted curve, with its standard error. Without a fit, it is the
        trapezoidal area.
    d_a, se, low, high : float
        The index a √(2 / (1 + b²)), with its standard error and limits. Without a fit, the limits
        are those of the trapezoidal area, as d_a.
    a, b, a_se, b_se : float
        The line's intercept and slope, with their standard errors.
    log_likelihood : float
        The log likelihood at the fit.
    chi_square, df, p : float
        Pearson's test of the goodness of fit. Where `df` is 0, `p` is NaN.
    """

    status: str
    area: float
    low: float
    high: float
    a: float = math.nan
    b: float = math.nan
    d_a: float = math.nan
    se: float = math.nan
    a_se: float = math.nan
    b_se: float = math.nan
    area_se: float = math.nan
    log_likelihood: float = math.nan
    chi_square: float = math.nan
    df: int = 0
    p: float = math.nan


class _Fit(NamedTuple):
    line: Floats  # a and b
    cuts: Floats


def binormal(*, present: ArrayLike, absent: ArrayLike, confidence: float = 0.95) -> Binormal:
    """Fits the binormal ROC curve to ratings or scores, by maximum likelihood.

    Parameters
    ----------
    present, absent : array_like, shape (cases,)
        The scores of each class.
    confidence : float
        The confidence of the intervals, between 0 and 1.

    Returns
    -------
    Binormal
        The fit, with standard errors from the observed information.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> present = np.repeat([1, 2, 3, 4, 5], [3, 2, 2, 11, 33])
    >>> absent = np.repeat([1, 2, 3, 4, 5], [33, 6, 6, 11, 2])
    >>> round(dp.roc.binormal(present=present, absent=absent).area, 3)
    0.911
    """
    z = normal.two_sided(confidence)
    counts = _merge_runs(category_counts(present, absent)[1])
    status = _degeneracy(counts)
    if status is None and (found := _maximise(counts)):
        fit, covariance = found
        a, b = fit.line.tolist()
        d_a = binormal_d_a(a, b)
        gradient = np.array([binormal_d_a(1, b), -d_a * b / (1 + b * b)])
        se = math.sqrt(gradient @ covariance @ gradient)
        chi_square, df = _goodness_of_fit(counts, _probabilities(fit))
        return Binormal(
            "ok",
            area=normal.cdf(d_a / math.sqrt(2)),
            low=d_a - z * se,
            high=d_a + z * se,
            a=a,
            b=b,
            d_a=d_a,
            se=se,
            a_se=math.sqrt(covariance[0, 0]),
            b_se=math.sqrt(covariance[1, 1]),
            area_se=se * math.exp(-(d_a**2) / 4) / (2 * math.sqrt(math.pi)),
            log_likelihood=_log_likelihood(counts, fit),
            chi_square=chi_square if df else math.nan,
            df=df,
            p=float(chdtrc(df, chi_square)) if df else math.nan,
        )
    trapezoid = delong(present=present, absent=absent, confidence=confidence)
    low, high = d_a_from_area([trapezoid.low, trapezoid.high]).tolist()
    return Binormal(status or "not converged", trapezoid.area, low, high)


def _merge_runs(counts: Array) -> Array:
    """Joins neighbouring categories that hold one class alone, which changes neither a nor b."""
    kind = np.sign(counts[1]) - np.sign(counts[0])
    starts = np.flatnonzero(np.append(True, (kind[1:] != kind[:-1]) | (kind[1:] == 0)))
    return np.add.reduceat(counts, starts, axis=1)


def _degeneracy(counts: Array) -> str | None:
    below = np.cumsum(counts, axis=1)[:, :-1]
    inside = (below > 0) & (below < counts.sum(axis=1, keepdims=True))
    if not inside.all(axis=0).any():
        return "no interior point"
    if below.shape[1] == 1:
        return "one point"
    if np.ptp(below[1, inside[0]]) == 0:
        return "b tends to zero"
    if np.ptp(below[0, inside[1]]) == 0:
        return "b tends to infinity"
    return None


def _deviates(fit: _Fit) -> Floats:
    return np.array([fit.cuts, fit.line[1] * fit.cuts - fit.line[0]])


def _probabilities(fit: _Fit) -> Floats:
    edges = np.empty((2, len(fit.cuts) + 2))
    edges[:, 0], edges[:, 1:-1], edges[:, -1] = -np.inf, _deviates(fit), np.inf
    # Each tail is differenced on its own side, where it keeps its precision.
    cells = np.where(edges[:, :-1] > 0, -np.diff(ndtr(-edges)), np.diff(ndtr(edges)))
    return np.maximum(cells, 1e-150)


def _log_likelihood(counts: Array, fit: _Fit) -> float:
    if fit.line[1] <= 0 or (np.diff(fit.cuts) <= 0).any():
        return -math.inf
    return float((counts * np.log(_probabilities(fit))).sum())


def _newton_step(counts: Array, fit: _Fit, damping: float) -> tuple[_Fit, Floats, float]:
    """The step, the covariance of (a, b), and the gain that the step promises.

    Each cut meets only its neighbours, so the information is tridiagonal but for a and b, and the
    step takes linear time even for thousands of categories.
    """
    u, p, b = _deviates(fit), _probabilities(fit), fit.line[1]
    density = normal.density(u)
    score = -density * np.diff(counts / p)  # with respect to each class's deviates
    curvature = counts / p**2
    diagonal = density**2 * (curvature[:, :-1] + curvature[:, 1:]) + u * score
    beside = -density[:, :-1] * density[:, 1:] * curvature[:, 1:-1]

    slopes = np.stack([-np.ones_like(fit.cuts), fit.cuts], axis=1)  # of present deviates in (a, b)
    weighted = diagonal[1][:, None] * slopes
    weighted[:-1] += beside[1][:, None] * slopes[1:]
    weighted[1:] += beside[1][:, None] * slopes[:-1]
    coupling = b * weighted - np.outer(score[1], [0, 1])
    band = np.array(
        [np.append(0, beside[0] + b * b * beside[1]), diagonal[0] + b * b * diagonal[1]]
    )
    band[1] += damping
    cut_score, line_score = score[0] + b * score[1], score[1] @ slopes
    solved = solveh_banded(band, np.column_stack([coupling, cut_score]), check_finite=False)
    information = slopes.T @ weighted - coupling.T @ solved[:, :2] + damping * np.eye(2)
    if not (information[0, 0] > 0 and np.linalg.det(information) > 0):
        raise LinAlgError
    covariance = np.linalg.inv(information)
    line = covariance @ (line_score - coupling.T @ solved[:, 2])
    cuts = solved[:, 2] - solved[:, :2] @ line
    return _Fit(line, cuts), covariance, float(line @ line_score + cuts @ cut_score)


def _maximise(counts: Array) -> tuple[_Fit, Floats] | None:
    """Newton's method, damped wherever a full step would not climb."""
    padded = counts + 0.5 / counts.shape[1]
    absent, present = ndtri(np.cumsum(padded, axis=1)[:, :-1] / padded.sum(axis=1, keepdims=True))
    a = float(np.median(absent - present))
    fit = _Fit(np.array([a, 1.0]), (absent + present + a) / 2)
    best, damping = _log_likelihood(counts, fit), 0.0
    for _ in range(1000):
        try:
            step, covariance, gain = _newton_step(counts, fit, damping)
        except LinAlgError:
            damping = max(4 * damping, 0.01)
            continue
        if gain < 1e-12 * (1 - best):
            if damping == 0:
                return _Fit(fit.line + step.line, fit.cuts + step.cuts), covariance
            damping = 0.0  # the covariance must come from the undamped information
            continue
        for length in (1, 0.5, 0.25, 0.1):
            trial = _Fit(fit.line + length * step.line, fit.cuts + length * step.cuts)
            if (value := _log_likelihood(counts, trial)) >= best:
                fit, best, damping = trial, value, damping / 8 if damping > 1e-4 else 0.0
                break
        else:
            damping = max(4 * damping, 0.01)
    return None


def _goodness_of_fit(counts: Array, probabilities: Floats) -> tuple[float, int]:
    """Pearson's chi-square, with neighbours pooled until each cell expects at least one case."""
    expected = probabilities * counts.sum(axis=1, keepdims=True)
    starts, held = [0], np.zeros(2)
    for index, cells in enumerate(expected.T):
        held += cells
        if held.min() >= 1:
            starts.append(index + 1)
            held[:] = 0
    observed, expected = (
        np.add.reduceat(t, starts[:-1] or [0], axis=1) for t in (counts, expected)
    )
    return float(((observed - expected) ** 2 / expected).sum()), max(0, observed.shape[1] - 3)
