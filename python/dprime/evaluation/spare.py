"""What further places in the absent images add to an estimate.

They help with the absent covariance. They help with the absent mean only as far as the places
agree, since each place in a real scan can have a pattern of its own.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, fdtr

from dprime._statistics.sums import scatter
from dprime._support.arguments import Floats
from dprime.cases.dependence import Dependence
from dprime.evaluation.moments import Moments, Sample

# The levels at which the places' noise is unlike the target's (to each side), at which its place
# stands out from them, and at which the classes differ where they should not.
_UNLIKE, _STANDS_OUT, _CLASSES_DIFFER = 0.01, 0.02, 0.05
# The places' patterns, and that difference, are taken at their upper limits of this confidence.
_PATTERN_LIMIT, _DIFFERENCE_LIMIT = 0.9, 0.8
_SINGULAR = 1e-13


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
    (places, images, channels), sample = others.shape, own.samples[0]
    left, absent = images - dependence.of_mean[0], responses[0] - responses[0].mean(axis=0)
    variances, axes = np.linalg.eigh(scatter(others) / (places * left))
    if variances[0] <= _SINGULAR * variances[-1]:
        return own
    whiten = axes / np.sqrt(variances)
    unbiased = max(0, 1 - channels / (places * sample.df))
    ratio = np.sum((absent @ whiten) ** 2) / (channels * left) * unbiased
    if not _UNLIKE < fdtr(channels * sample.df, channels * places * sample.df, ratio) < 1 - _UNLIKE:
        return own

    average = (absent + others.sum(axis=0)) / (places + 1) @ whiten
    of_average = float(np.clip((average**2).sum() / (channels * left), 1 / (places + 1), 1))
    correlation = ((places + 1) * of_average - 1) / places  # between the places of one image
    weight, df = sample.weight / (places + 1), sample.df * (places + 1)
    df /= 1 + places * correlation**2
    # Where the size of the noise differs, its texture does too, by an amount that is unknown.
    log_sd_variance = float(np.log(spare.noise).mean() / (2 * len(own.samples))) ** 2
    if spare.present is None:
        # The signal acts on the other places as it does on its own.
        change = np.broadcast_to(sample.residuals[1], others.shape)
        paired = np.stack([others + change, change], axis=1).reshape(-1, images, channels)
        residuals = np.concatenate([sample.residuals, paired])
        shares = np.tile(sample.shares, places + 1) / (places + 1)
        return replace(
            own, samples=[Sample(residuals, weight, df, shares)], log_sd_variance=log_sd_variance
        )

    means = np.concatenate([responses[0][None], spare.absent]).mean(axis=1)
    apart, (of_absent, of_present) = (means - means.mean(axis=0)) @ whiten, own.errors
    between = of_absent * max(1 - correlation, _SINGULAR)
    borrowed = 1 - _own_weight((apart**2).sum(axis=1) / between, channels)
    shares = np.full(places + 1, -borrowed / (places + 1))
    shares[0] -= 1 - borrowed
    of_absent *= 1 - borrowed * (1 - of_average)
    # No signal lies at these places, so the classes' differences there are errors.
    empty = (spare.present.mean(axis=1) - spare.absent.mean(axis=1)) / spare.noise[:, None] @ whiten
    if (squares := float((empty**2).sum())) > own.scale * chdtri(empty.size, _CLASSES_DIFFER):
        of_absent += max(0.0, squares / chdtri(empty.size, _DIFFERENCE_LIMIT) - own.scale)
    return Moments(
        responses[1].mean(axis=0) + shares @ means,
        [Sample(np.concatenate([sample.residuals, others]), weight, df, shares), own.samples[1]],
        [of_absent, of_present],
        log_sd_variance,
    )


def _own_weight(distances: Floats, channels: int) -> float:
    """Of the target's place in the absent mean, from each place's chi-square about all of them."""
    places = len(distances)
    if distances[0] * places / (places - 1) > chdtri(channels, _STANDS_OUT):
        return 1.0
    # The variance between the places' means, over what noise gives.
    return 1 - 1 / max(
        1.0, float(distances.sum() / chdtri(channels * (places - 1), _PATTERN_LIMIT))
    )
