"""The sample d' of an observer's responses."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dprime._support.arguments import Floats
from dprime.cases.dependence import Dependence
from dprime.errors import NoVarianceError, PremiseError
from dprime.evaluation import allowances
from dprime.evaluation.moments import Moments
from dprime.evaluation.pivots import Pivot
from dprime.evaluation.spare import Spare, with_spare_places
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
    places: int


def estimate(
    responses: Sequence[Floats],
    combination: Combination,
    dependence: Dependence,
    added_error: float = 0.0,
    spare: Spare | None = None,
    *,
    known_normal: bool = False,
) -> Estimate:
    """From (absent, present) responses. A `dependence` of one class means an inserted signal.

    The variance of the mean difference is raised by the share `added_error`.
    """
    moments = Moments.of(responses, dependence)
    _require_enough(responses, moments.df, dependence)
    if spare is not None and dependence.clusters is None:
        moments = with_spare_places(moments, responses, spare, dependence)
    weights = combination.weights(moments.difference, moments.covariance)
    sd = math.sqrt(weights @ moments.covariance @ weights)
    weights = weights / sd
    plug_in = float(weights @ moments.difference)
    u, v, others = (
        np.einsum("...i,i", residuals, weights)
        for residuals in (*moments.residuals, moments.others)
    )

    pivot = Pivot("chi-square", plug_in, len(weights), moments.df, moments.scale)
    if dependence.inserted:
        pivot = replace(pivot, extra_variance=moments.scale * float(np.var(v - u, ddof=1)))
    else:
        pivot = replace(pivot, kind="noncentral F" if combination.fitted else "noncentral t")
        pivot = allowances.for_the_mean_difference(pivot, moments, weights, dependence)
    scores = np.concatenate([u, others.ravel(), [] if dependence.inserted else v])
    kurtosis = 0.0 if known_normal else allowances.heavy_tails(scores)
    of_sd = kurtosis / (4 * moments.df) + moments.log_sd_variance
    internal = combination.decision_noise
    pivot = replace(
        pivot,
        scale=pivot.scale * (1 + added_error),
        extra_variance=pivot.extra_variance * (1 + added_error) + of_sd * plug_in**2,
        factor=sd / math.sqrt(sd**2 + internal.variance(sd**2)) if internal else 1.0,
    )
    influence = _influence(moments, weights, (u, v, others), dependence)
    return Estimate(pivot, influence, weights, (u, v), 1 + len(others))


def _influence(
    moments: Moments, weights: Floats, scores: Sequence[Floats], dependence: Dependence
) -> Floats:
    """Through the mean difference and through the SD. Images in one cluster act as one."""
    u, v, others = scores
    through_sd = float(weights @ moments.difference) / (2 * moments.count)
    elsewhere = (others**2).sum(axis=0)
    if dependence.inserted:
        share = 1 - dependence.of_mean[0] / len(u)
        parts = [(v - u) / len(u) - through_sd * share * ((u**2 + v**2) / 2 + elsewhere)]
    else:
        absent = np.einsum("ni,i->n", moments.absent, weights) / len(u)
        parts = [-absent - through_sd * (u**2 + elsewhere), v / len(v) - through_sd * v**2]
    influence = np.concatenate([part - part.mean() for part in parts])
    if (clusters := dependence.clusters) is None:
        return influence
    return np.asarray(np.bincount(clusters, influence)[clusters] / np.bincount(clusters)[clusters])


def _require_enough(responses: Sequence[Floats], df: float, dependence: Dependence) -> None:
    if all(np.ptp(values, axis=0).max() <= 1e-14 * np.abs(values).max() for values in responses):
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
