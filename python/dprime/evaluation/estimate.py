"""The sample d' of an observer's responses, and the pivot that gives its limits."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dprime._statistics.sums import group_sums, scatter
from dprime._support.arguments import Floats
from dprime.cases.dependence import Dependence
from dprime.errors import NoVarianceError, PremiseError
from dprime.evaluation.jackknife import jackknife
from dprime.evaluation.moments import Moments
from dprime.evaluation.normality import beyond_normal
from dprime.evaluation.pivots import Pivot
from dprime.evaluation.respond import Reading
from dprime.evaluation.spare import with_spare_places

_ROUNDING = 1e-14
_STEADY = 1e-4  # a response to the signal that varies by less does so by rounding
_LEAST_SCALE = 1e-30  # of a mean difference that has no error at all


class Estimate(NamedTuple):
    """`influence` has each class's parts of the error of the pivot's estimate.

    `weights` are fitted to the target's own place, and give the (absent, present) `scores`.
    `places` is the number of places in each absent image that were used. `inflation` is the
    variance of the mean difference, over what independent images would give.
    """

    pivot: Pivot
    normal: bool
    influence: list[Floats]
    weights: Floats
    scores: list[Floats]
    places: int
    inflation: float


def estimate(reading: Reading, dependence: Dependence, *, known_normal: bool = False) -> Estimate:
    responses, combination = reading.responses, reading.combination
    moments = Moments.of(responses, dependence)
    _require_enough(reading, moments, dependence)
    own = weights = combination.weights(moments.difference, moments.covariance)
    scores, rows = [np.einsum("ni,i->n", values, own) for values in responses], _rows(moments)
    if reading.spare is not None and dependence.clusters is None:
        moments = with_spare_places(moments, responses, reading.spare, dependence)
        weights = combination.weights(moments.difference, moments.covariance)
    sd = math.sqrt(weights @ moments.covariance @ weights)
    plug_in = float(weights @ moments.difference) / sd

    pivot = Pivot("chi-square", plug_in, len(weights), moments.df, moments.scale)
    if dependence.inserted:  # only what is not linear makes the signal's response vary
        change = np.einsum("ni,i->n", responses[1] - responses[0], weights / sd)
        if np.ptp(change) > _STEADY * abs(plug_in):
            pivot = replace(pivot, extra_variance=pivot.scale * float(np.var(change, ddof=1)))
    else:
        pivot = replace(pivot, kind="noncentral F" if combination.fitted else "noncentral t")
    left_out = jackknife(moments, signed=not combination.fitted)
    if dependence.clusters is not None:
        pivot = _with_shared_backgrounds(pivot, moments, weights / sd, dependence)
    widened = (
        None
        if known_normal
        else beyond_normal(pivot, left_out, scores, dependence, reading.of_strengths)
    )
    pivot = widened or pivot
    if dependence.clusters is None and not dependence.inserted:
        pivot = _with_uneven_dependence(pivot, scores, dependence)

    internal, more = combination.decision_noise, 1 + reading.added_error
    pivot = replace(
        pivot,
        scale=pivot.scale * more,
        extra_variance=pivot.extra_variance * more + moments.log_sd_variance * plug_in**2,
        factor=sd / math.sqrt(sd**2 + internal.variance(sd**2)) if internal else 1.0,
    )
    places, inflation = _rows(moments) // rows, pivot.scale / moments.plain_scale
    return Estimate(pivot, widened is None, left_out.influence, own, scores, places, inflation)


def _rows(moments: Moments) -> int:
    """The residuals of each absent image."""
    return len(moments.samples[0].residuals)


def _with_uneven_dependence(pivot: Pivot, scores: list[Floats], dependence: Dependence) -> Pivot:
    """The scores, or one mix of the channels, can be more dependent than the average channel."""
    peak = dependence.peak
    excess = dependence.excess([(values - values.mean()) / len(values) for values in scores])
    if excess > 1:
        return replace(pivot, scale=pivot.scale * max(peak, excess))
    return replace(pivot, scale=pivot.scale * peak, dimensions=(peak + pivot.channels - 1) / peak)


def _with_shared_backgrounds(
    pivot: Pivot, moments: Moments, weights: Floats, dependence: Dependence
) -> Pivot:
    """What both classes share drops out of their difference, whose error is measured by cluster."""
    parts = [sample.shares[0] * sample.residuals[0] / sample.size for sample in moments.samples]
    sums, _ = group_sums(np.concatenate(parts), np.asarray(dependence.clusters))
    count = len(sums)
    error = scatter(sums) * count / (count - 1) * dependence.between_clusters
    # The error differs between directions. A chi-square of fewer dimensions has its two moments.
    relative = np.linalg.solve(moments.covariance, error)
    total = max(float(np.trace(relative)), _LEAST_SCALE)
    typical = float(np.sum(relative * relative.T)) / total
    scale = max(float(weights @ error @ weights), typical, _LEAST_SCALE)
    df = min(pivot.df, pivot.channels * count - 1)
    return replace(pivot, scale=scale, df=df, dimensions=max(total / scale, 1))


def _require_enough(reading: Reading, moments: Moments, dependence: Dependence) -> None:
    if all(np.ptp(v, axis=0).max() <= _ROUNDING * np.abs(v).max() for v in reading.responses):
        raise NoVarianceError(
            "the observer's responses do not vary, so there is no d': the images are copies of "
            "each other, or the display clips them flat"
        )
    if round(moments.df) < (channels := len(moments.difference)):
        raise PremiseError(
            f"the images correlate at {dependence.correlation:.2f}, and count as "
            f"{moments.df + len(moments.samples):.1f}, too few for {channels} channel(s); give "
            "more independent images in each class"
        )
