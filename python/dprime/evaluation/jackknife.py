"""What each image does to the sample d', from leaving it out."""

import math
from typing import NamedTuple

import numpy as np

from dprime._support.arguments import Floats
from dprime.evaluation.moments import Moments

_LEAST_LEFT = 1e-6  # of the variance in a direction, once the image that spans it is left out


class Jackknife(NamedTuple):
    """`influence` has each class's parts of the error.

    The images that are left out lie farther from the rest than those that were fitted. Their
    squared distances are so many times as large as `optimism` says, and have a `kurtosis` that is
    about 1 for normal responses.
    """

    influence: list[Floats]
    optimism: float
    kurtosis: float


def jackknife(moments: Moments, *, signed: bool) -> Jackknife:
    """The inverse covariance without an image follows from Sherman and Morrison's formula."""
    channels, difference = len(moments.difference), moments.difference @ moments.whitening
    influence, ratios, total = [], [], 0.0
    for sample in moments.samples:
        size, residuals = sample.size, np.einsum("kni,ij->knj", sample.residuals, moments.whitening)
        squares = np.einsum("kni,kni->kn", residuals, residuals)
        weight = sample.weight * size / (size - 1)
        gains = 1 / np.maximum(1 - weight * squares, _LEAST_LEFT)
        without = difference - np.einsum("k,kni->ni", sample.shares, residuals) / (size - 1)
        along = np.einsum("kni,ni->kn", residuals, without)
        d_primes = np.sqrt((without**2).sum(axis=1) + weight * (gains * along**2).sum(axis=0))
        if signed:
            d_primes *= np.sign(without[:, 0])
        influence.append((d_primes.mean() - d_primes) * math.sqrt((size - 1) / size))
        distances = squares * gains
        total += sample.weight * float(distances.sum())
        if len(moments.samples) == 1:  # with and without an inserted signal, an image is one
            distances = distances.reshape(-1, 2, size).sum(axis=1)
        if distances.any():
            ratios.append(np.mean(distances**2) / np.mean(distances) ** 2)
    kurtosis = float(np.mean(ratios)) * channels / (channels + 2)
    return Jackknife(influence, total / channels, kurtosis)
