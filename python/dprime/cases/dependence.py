"""How far images fall short of being independent.

Neighbouring slices of a scan share noise. The correlation is measured twice: on the pixels, where
it is precise, and on the observer's responses, where it matters. It is allowed for only where it is
significant, so that independent images keep their exact interval.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import stdtrit

from dprime._arguments import Array, Floats

_MOST_LAGS = 32
_MOST_PIXELS, _MOST_SAMPLES = 1024, 1 << 19
# How often each of the two tests finds a correlation in independent images.
_FALSE_ALARMS = 5e-4
# Even this little, summed over a region's pixels, would show in a template learnt from neighbours.
_NEGLIGIBLE = 0.005


@dataclass(frozen=True)
class Dependence:
    """For each class, the factors by which the variance of a mean and of a variance are raised.

    `reach` is the number of neighbours to each side that share an image's noise.
    """

    correlation: float
    of_mean: tuple[float, ...]
    of_variance: tuple[float, ...]
    reach: int = 0

    @classmethod
    def none(cls, classes: int) -> "Dependence":
        return cls(0.0, (1.0,) * classes, (1.0,) * classes)

    def scale(self, sizes: Sequence[int]) -> float:
        """The variance of the mean difference, over that of one image."""
        return sum(factor / size for size, factor in zip(sizes, self.of_mean, strict=True))


class _Serial(NamedTuple):
    products: Floats  # of residuals at lags from 1, over their variance
    se: float
    images: float  # in a class
    significant: bool


class DependenceMeter:
    """Within the given groups or, without any, between neighbours in each stack.

    The pixels are measured once, and serve every observer's responses.
    """

    def __init__(self, images: Sequence[Array], groups: Sequence[Array] | None) -> None:
        self._counts, self._groups = [len(stack) for stack in images], groups
        # A long stack measures the correlation as well from fewer pixels of each image.
        kept = min(_MOST_PIXELS, max(16, _MOST_SAMPLES // max(self._counts)))
        pixels = [_pixel_residuals(stack, kept) for stack in images]
        if groups is None:
            self._by_pixel = _serial(pixels)
        else:
            self._in_groups = _within_groups(pixels, groups)

    def measure(self, responses: Sequence[Floats]) -> Dependence:
        channels = _whitened(responses[: len(self._counts)])
        if self._groups is not None:
            rho = max(self._in_groups, _within_groups(channels, self._groups))
            others = [float((np.bincount(of) ** 2).sum()) / len(of) - 1 for of in self._groups]
            return Dependence(
                rho, tuple(1 + k * rho for k in others), tuple(1 + k * rho**2 for k in others)
            )
        by_pixel, by_response = self._by_pixel, _serial(channels)
        if not (by_pixel.significant or by_response.significant):
            return Dependence.none(len(self._counts))
        excess = by_response.products[0] - by_pixel.products[0]
        precise = by_pixel.significant and excess < 2 * by_response.se
        lags = _correlations(by_pixel if precise else by_response)
        return Dependence(
            float(lags[0]),
            tuple(_inflation(lags, n) for n in self._counts),
            tuple(_inflation(lags**2, n) for n in self._counts),
            _reach(_correlations(by_pixel) if by_pixel.significant else lags),
        )


def _pixel_residuals(stack: Array, kept: int) -> Floats:
    step = math.ceil(math.sqrt(stack[0].size / kept))
    sample = stack[..., ::step, ::step].reshape(len(stack), -1).astype(np.float64)
    return np.asarray(sample - sample.mean(axis=0))


def _whitened(responses: Sequence[Floats]) -> list[Floats]:
    residuals = [of - of.mean(axis=0) for of in responses]
    pooled = np.concatenate(residuals)
    if pooled.shape[1] * 4 > len(pooled):  # so few images would be whitened into independence
        # About zero, since a constant response leaves a constant rounding error, with an SD of 0.
        return [of / np.maximum(np.sqrt((pooled**2).mean(axis=0)), 1e-300) for of in residuals]
    spread, axes = np.linalg.eigh(np.einsum("ni,nj->ij", pooled, pooled))
    return [
        of @ axes / np.sqrt(np.maximum(spread, 1e-14 * spread[-1] + 1e-300)) for of in residuals
    ]


def _inflation(correlations: Floats, count: int) -> float:
    weights = np.maximum(0, 1 - np.arange(1, len(correlations) + 1) / count)
    return 1 + 2 * float(weights @ correlations)


def _reach(correlations: Floats) -> int:
    """The last lag that matters. Past those measured, the decay is taken to be geometric."""
    if correlations[-1] <= _NEGLIGIBLE:
        return int((correlations > _NEGLIGIBLE).sum())
    decay = min(float(correlations[0]), 0.99)
    return len(correlations) + int(math.log(_NEGLIGIBLE / correlations[-1], decay))


def _serial(residuals: Sequence[Floats]) -> _Serial:
    count = sum(map(len, residuals)) / len(residuals)
    variance = sum(float(np.einsum("ij,ij->", r, r)) for r in residuals) / (count * len(residuals))
    if variance == 0 or count < 4:
        return _Serial(np.zeros(1), math.inf, count, False)
    lags = np.arange(1, min(_MOST_LAGS, max(2, int(count) // 4)) + 1)
    sums, squares, pairs = np.zeros((3, len(lags)))
    for each in residuals:
        padded = np.concatenate([each[1:], np.zeros((len(lags), each.shape[1]))])
        later = sliding_window_view(padded, len(lags), axis=0)
        products = np.einsum("ij,ijk->ik", each, later) / variance
        sums += products.sum(axis=0)
        squares += (products**2).sum(axis=0)
        pairs += np.maximum(0, len(each) - lags)
    raw, df = sums / pairs, float((pairs - 1).sum())
    se = math.sqrt(max(0.0, float((squares - sums * raw).sum())) / df / pairs[0])
    threshold = max(_NEGLIGIBLE, se * float(stdtrit(df, 1 - _FALSE_ALARMS)))
    return _Serial(raw, se, count, bool(raw[0] + 1 / (count - 1) > threshold))


def _correlations(serial: _Serial) -> Floats:
    """The correlations at lags from 1.

    Taking off the mean lowers every product by inflation / count, which is found by turns. A
    geometric decay stands in wherever the measured value is too noisy to contradict it.
    """
    inflation, lags = 1.0, np.arange(1, len(serial.products) + 1)
    for _ in range(8):
        lost = min(inflation / serial.images, 0.5)
        measured = serial.products * (1 - lost) + lost
        decay = min(max(measured[0], 0), 1) ** lags
        bounded = decay.clip(measured - 2 * serial.se, measured + 2 * serial.se)
        correlations: Floats = np.minimum.accumulate(bounded.clip(0, 1))
        inflation = _inflation(correlations, round(serial.images))
    return correlations


def _within_groups(residuals: Sequence[Floats], groups: Sequence[Array]) -> float:
    """The intraclass correlation, by one-way analysis of variance."""
    between = total = weight = 0.0
    between_df = within_df = 0
    for values, labels in zip(residuals, groups, strict=True):
        _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        sums = np.zeros((len(sizes), values.shape[1]))
        np.add.at(sums, codes, values)
        between += float((sums**2 / sizes[:, None]).sum())
        total += float((values**2).sum())
        weight += len(values) - float((sizes**2).sum()) / len(values)
        between_df += len(sizes) - 1
        within_df += len(values) - len(sizes)
    if within_df == 0 or total == 0:
        return 0.0
    within = max(0.0, total - between) / within_df
    shared = max(0.0, (between - between_df * within) / weight)
    return shared / (shared + within)
