"""Whether responses are normal enough for the exact pivot, and the pivot if they are not.

Backgrounds differ in strength, lesions differ in contrast, and a method can erase some of them.
These show as heavy tails, as a jackknife variance above the normal one, and as an ROC area that d'
does not give. The three limits flag about one normal set in twenty.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import owens_t

from dprime._support.arguments import Floats
from dprime.cases.dependence import Dependence
from dprime.evaluation.area import binormal_area, placements
from dprime.evaluation.jackknife import Jackknife
from dprime.evaluation.pivots import Pivot

# In standard errors, or about so. The jackknife variance has a long tail of its own.
_KURTOSIS_LIMIT, _VARIANCE_LIMIT, _AREA_LIMIT = 3, 5, 2.5
_SHOW_STRENGTHS = 3  # fewer responses say too little of each image's strength; its pixels do
_FEWEST_DF = 1  # with fewer, the correction of the bias would take d' to nothing
_UNEVEN_STRENGTHS = 1.5  # the kurtosis that a scatter of 0.3 in the log SD gives
# For twins: a third or fourth cumulant, in units of the noise, at which d' begins to mislead.
_LOPSIDED_CHANGE, _HEAVY_TAILS, _TAIL_ERRORS = -0.25, 1, 4


def beyond_normal(
    pivot: Pivot,
    left_out: Jackknife,
    scores: Sequence[Floats],
    dependence: Dependence,
    of_strengths: float,
) -> Pivot | None:
    """The pivot for responses that are not normal, or None.

    `scores` are (absent, present). `of_strengths` is the kurtosis that the pixels foretell.
    """
    ratio = _variance_ratio(pivot, left_out, dependence)
    if not (
        _has_heavy_tails(pivot, left_out.kurtosis)
        or of_strengths > _UNEVEN_STRENGTHS
        or math.log(ratio or 1) * math.sqrt(pivot.residual_df) > _VARIANCE_LIMIT
        or _area_misfit(scores, dependence) > _AREA_LIMIT
    ):
        return None
    # Heavy tails make the covariance worth fewer images, which also biases the sample d'. Further
    # places add less to it than they seem to, since they have the strength of their image.
    kurtosis = max(left_out.kurtosis, of_strengths if pivot.channels < _SHOW_STRENGTHS else 1)
    places = max(1.0, pivot.df / sum(len(part) - 1 for part in left_out.influence))
    full_loss = 1 + (2 + places) * (kurtosis - 1) / 2
    loss = max(1.0, min(full_loss, pivot.residual_df / _FEWEST_DF))
    residual_df = pivot.residual_df / loss
    # With many channels that bias levels off, at what the images that were left out show.
    lost = min(pivot.channels - 1, 1 + residual_df * (left_out.optimism - 1))
    of_mean, of_sd = pivot.mean_variance, pivot.estimate**2 / (2 * pivot.df)
    needed = ratio * dependence.excess(left_out.influence) * (of_mean + of_sd)
    needed = max(needed, of_mean + full_loss * of_sd)
    widening = math.sqrt(max(1.0, needed / (of_mean + loss * of_sd or 1)))
    return replace(pivot, df=residual_df + lost, lost=lost, widening=widening)


def twins_are_normal(scores: Sequence[Floats]) -> bool:
    """Twins show each lesion's own change in the score, and so any few that are erased."""
    absent, present = (values - values.mean() for values in scores)
    if not (variance := float(np.mean([absent**2, present**2]))):
        return True
    tails = float(np.mean([absent**4, present**4])) / variance**2 - 3
    heavy = tails > max(_HEAVY_TAILS, _TAIL_ERRORS * math.sqrt(24 / len(absent)))
    return not heavy and float(np.mean((present - absent) ** 3)) / variance**1.5 > _LOPSIDED_CHANGE


def _has_heavy_tails(pivot: Pivot, kurtosis: float) -> bool:
    """Where the channels are many for the images, even normal responses score `usual` or twice."""
    channels, df = pivot.channels, pivot.residual_df
    score = math.log(kurtosis) * math.sqrt(df * channels * (channels + 2) / 8)
    usual = channels / math.sqrt(2 * df)
    return score > max(_KURTOSIS_LIMIT, 1 + 2 * usual)


def _variance_ratio(pivot: Pivot, left_out: Jackknife, dependence: Dependence) -> float:
    """The jackknife variance over that of normal responses. Both leave out serial dependence."""
    variance, of_mean, df = dependence.allowed(left_out.influence), pivot.mean_variance, pivot.df
    if dependence.clusters is None:
        variance = sum(float(np.sum(part**2)) for part in left_out.influence)
        of_mean, df = of_mean / np.mean(dependence.of_mean), df * np.mean(dependence.of_variance)
    expected = (of_mean * df + pivot.estimate**2 / 2) * (df + 1) / (df - pivot.channels + 1) ** 2
    return float(variance / expected) if expected else 1.0


def _area_misfit(scores: Sequence[Floats], dependence: Dependence) -> float:
    """How far the scores' area is from that of their own d', in standard errors of normal ones."""
    absent, present = scores
    d_prime = (present.mean() - absent.mean()) / math.sqrt(
        (absent.var(ddof=1) + present.var(ddof=1)) / 2
    )
    area, square = binormal_area(d_prime), d_prime**2
    of_placement = area * (1 - area) - 2 * owens_t(abs(d_prime) / math.sqrt(2), 1 / math.sqrt(3))
    of_estimate = math.exp(-square / 2) * (1 + square / 8) / (4 * math.pi)
    m, n = len(absent) / dependence.of_mean[0], len(present) / dependence.of_mean[-1]
    variance = (1 / m + 1 / n) * max(0.0, of_placement - of_estimate)
    variance += (area * (1 - area) - 2 * of_placement + 1 / (m * n)) / (m * n)
    return abs(placements(scores, dependence)[0] - area) / math.sqrt(variance)
