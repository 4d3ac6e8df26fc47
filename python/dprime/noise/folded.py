"""The covariance of templates that mirror themselves in both axes, from one quarter of each."""

from typing import Literal

import numpy as np

from dprime import _core
from dprime._support.arguments import Floats
from dprime.pixels.stacks import correlate

#: With fewer pixels than this in a template, the whole transforms take no longer.
_LEAST_PIXELS = 96 * 96


def worth_folding(bank: Floats) -> bool:
    _, rows, columns = bank.shape
    lower, upper = bank[:, rows // 2 :], bank[:, (rows - 1) // 2 :: -1]
    right, left = lower[..., columns // 2 :], lower[..., (columns - 1) // 2 :: -1]
    return (
        rows * columns >= _LEAST_PIXELS
        and np.array_equal(lower, upper)
        and np.array_equal(right, left)
    )


def folded_covariance(bank: Floats, lags: Floats, threads: int | None) -> Floats:
    """By Parseval's theorem on a grid of twice the size, where each spectrum is a cosine transform.

    `lags` is the noise's autocovariance, whose negative row lags count from the end.
    """
    from scipy.fft import dct, dctn  # slow to load, and making fields does without it

    count, rows, columns = bank.shape
    halves = _core.fast_length(rows), _core.fast_length(columns)
    # Such templates see only the part of the autocovariance that is even in each axis.
    even_lags = (lags[:rows, :columns] + lags[-np.arange(rows), :columns]) / 2
    power = dctn(even_lags, type=1, s=[half + 1 for half in halves])
    # Every frequency but the first and the last stands for its negative too.
    power[1:-1] *= 2
    power[:, 1:-1] *= 2

    (down, height), (across, width) = map(_cosine_transform, (rows, columns), halves)
    spectra = np.empty((count, height, width))
    for spectrum, quarter in zip(spectra, bank[:, rows // 2 :, columns // 2 :], strict=True):
        spectrum[:] = dct(dct(quarter, down, height, axis=0), across, width, overwrite_x=True)
    weights = power[:height, :width] / (4 * halves[0] * halves[1])
    return correlate(spectra * weights, spectra, threads=threads)


def _cosine_transform(side: int, half: int) -> tuple[Literal[1, 2], int]:
    """Its type and length. An even side mirrors between two pixels, and has no last frequency."""
    return (1, half + 1) if side % 2 else (2, half)
