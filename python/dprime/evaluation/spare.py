"""What further places in the absent images add to an estimate.

They help with the covariance. They help with the absent mean only as far as the places agree, since
each place in a real scan can have a pattern of its own.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, fdtr

from dprime._statistics.sums import scatter
from dprime._support.arguments import Floats
from dprime.cases.dependence import Dependence
from dprime.evaluation.moments import Moments


class Spare(NamedTuple):
    """(places, images, k) responses in each class, and each place's pixel SD over the target's."""

    absent: Floats
    present: Floats | None
    noise: Floats


def with_spare_places(
    own: Moments, responses: Sequence[Floats], spare: Spare, dependence: Dependence
) -> Moments:
    """The places are not used if their noise, once scaled, is not that of the target's own."""
    others = (spare.absent - spare.absent.mean(axis=1, keepdims=True)) / spare.noise[:, None, None]
    places, images, channels = others.shape
    left = images - dependence.of_mean[0]
    each_df = left / dependence.of_variance[0]
    variances, axes = np.linalg.eigh(scatter(others) / (places * left))
    if variances[0] <= 1e-13 * variances[-1]:
        return own
    whiten = axes / np.sqrt(variances)
    unbiased = max(0, 1 - channels / (places * each_df))
    ratio = np.trace(whiten.T @ own.covariance @ whiten) / channels * unbiased
    if not 0.01 < fdtr(channels * own.df, channels * places * each_df, ratio) < 0.99:
        return own

    average = (own.residuals[0] + others.sum(axis=0)) / (places + 1) @ whiten
    of_average = float(np.clip((average**2).sum() / (channels * left), 1 / (places + 1), 1))
    correlation = ((places + 1) * of_average - 1) / places  # between the places of one image
    count = own.count + places * left
    pooled = replace(
        own,
        others=others,
        covariance=(own.covariance * own.count + scatter(others)) / count,
        count=count,
        df=own.df + ((places + 1) / (1 + places * correlation**2) - 1) * each_df,
        # Where the size of the noise differs, its texture does too, by an amount that is unknown.
        log_sd_variance=float(np.log(spare.noise).mean() / 2) ** 2,
    )
    if spare.present is None:
        return pooled

    every, of_mean = (
        np.concatenate([responses[0][None], spare.absent]),
        dependence.of_mean[0] / images,
    )
    apart = (every.mean(axis=1) - every.mean(axis=(0, 1))) @ whiten
    weight = _own_weight((apart**2).sum(axis=1) / (of_mean * max(1 - correlation, 1e-6)), channels)
    absent = weight * responses[0] + (1 - weight) * every.mean(axis=0)
    scale = own.scale - (1 - weight) * (1 - of_average) * of_mean
    # No signal lies at these places, so the classes' differences there are errors.
    empty = (spare.present.mean(axis=1) - spare.absent.mean(axis=1)) / spare.noise[:, None] @ whiten
    if (empty**2).sum() / own.scale > chdtri(empty.size, 0.05):
        scale += float((empty**2).sum() / chdtri(empty.size, 0.8)) - own.scale
    difference = responses[1].mean(axis=0) - absent.mean(axis=0)
    return replace(pooled, absent=absent, difference=difference, scale=scale)


def _own_weight(distances: Floats, channels: int) -> float:
    """Of the target's place in the absent mean, from each place's chi-square about all of them."""
    places = len(distances)
    if distances[0] * places / (places - 1) > chdtri(channels, 0.02):
        return 1.0
    # The variance between the places' means, over what noise gives, at its upper 90% limit.
    return 1 - 1 / max(1.0, float(distances.sum() / chdtri(channels * (places - 1), 0.9)))
