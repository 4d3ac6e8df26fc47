"""Finds the pairs of images that share noise, in any order and across the classes.

Each image is compared with the others on its cosine transform, after its class's mean is taken off
and every coefficient is scaled to the same variance. Shared anatomy shows in the lowest frequencies
and shared noise in all, so the comparison is made in several bands. Shifted, flipped and turned
copies do not correlate there, and are compared on what those changes keep.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.fft import dctn, rfft2
from scipy.special import stdtrit

from dprime._arguments import Array, Floats
from dprime.pixels import correlate, spans

_SIDE = 32  # larger regions are binned to this
_BANDS = (20, 80, 300)  # the numbers of lowest frequencies that are compared on their own
_SCREENED, _CALIBRATING_PAIRS = 48, 3000
# How often an image has a likely link by chance, and how often a stack has a certain one.
_LIKELY, _CERTAIN = 0.005, 2e-4
_WIDESPREAD = 0.15
_FEWEST_VALUES = 10  # regions with fewer can be alike by chance
_BATCH_PIXELS = 1 << 17


class Links(NamedTuple):
    """Pairs of images, numbered through all the classes, with the strongest first."""

    first: Array
    second: Array
    certain: Array

    def where(self, kept: Array) -> "Links":
        return Links(self.first[kept], self.second[kept], self.certain[kept])

    def are_widespread(self, images: int) -> bool:
        return _are_widespread(len(np.union1d(self.first, self.second)), images)


class _Band(NamedTuple):
    """Unit features, and how correlations spread by chance, on Fisher's scale."""

    features: Array
    centres: Floats  # for each pair of classes
    spread: float
    df: float


def find_links(stacks: Sequence[Array]) -> Links:
    starts = np.cumsum([0, *map(len, stacks)])
    pairs = [
        (at + i, at + j) for at, of in zip(starts, stacks, strict=False) for i, j in _copies(of)
    ]
    correlated = _correlated(stacks)
    known = set(zip(correlated.first.tolist(), correlated.second.tolist(), strict=True))
    first, second = np.array([each for each in pairs if each not in known], int).reshape(-1, 2).T
    copies = Links(first, second, np.ones(len(first), bool))
    return Links(*map(np.concatenate, zip(copies, correlated, strict=True)))


def _copies(stack: Array) -> Iterator[tuple[int, int]]:
    """Flipped and turned copies do not correlate, but have the same values about their centre."""
    down, across = (slice(max(0, side // 2 - 3), (side + 1) // 2 + 3) for side in stack.shape[-2:])
    centres = np.sort(stack[..., down, across].reshape(len(stack), -1))
    alike = defaultdict(list)
    for index in np.flatnonzero((centres[:, 1:] != centres[:, :-1]).sum(axis=1) >= _FEWEST_VALUES):
        alike[centres[index].tobytes()].append(int(index))
    for indices in (each for each in alike.values() if len(each) > 1):
        values = {index: np.sort(stack[index], axis=None).tobytes() for index in indices}
        yield from ((i, j) for i, j in combinations(indices, 2) if values[i] == values[j])


def _correlated(stacks: Sequence[Array]) -> Links:
    """A few images are screened against all. Every pair is compared only if they show a link."""
    sides = np.repeat(range(len(stacks)), [len(stack) for stack in stacks])
    count, none = len(sides), Links(sides[:0], sides[:0], np.zeros(0, bool))
    if count <= 5:
        return none
    pixels = np.concatenate([_binned_residuals(stack) for stack in stacks])
    features = _features(pixels)
    if (size := features.shape[1]) < _BANDS[0]:
        return none
    compared = [features[:, :width] for width in _BANDS if 1.5 * width < size]
    compared += [features, _amplitudes(pixels)] if size >= _BANDS[-1] else [features]
    screened = np.unique(np.linspace(0, count - 1, _SCREENED).astype(int))
    bands, linked, certain = [], np.zeros(len(screened), bool), False
    for each in compared:
        band, scores = _calibrated(each, screened, sides)
        likely, sure = _thresholds(band, count)
        bands.append(band)
        linked |= scores.max(axis=1) > likely
        certain |= bool(scores.max() > sure)
    if not (certain or _are_widespread(int(linked.sum()), len(screened))):
        return none
    return _all_links(bands, sides)


def _are_widespread(linked: int, images: int) -> bool:
    return linked >= max(4, _WIDESPREAD * images)


def _amplitudes(pixels: Array) -> Array:
    """The fine detail of each Fourier amplitude spectrum, which a shift of the region keeps."""
    down, across = (np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 0.5 for n in pixels.shape[1:])
    levelled = pixels - pixels.mean(axis=(1, 2), keepdims=True)
    sizes = np.abs(rfft2(levelled * np.outer(down, across).astype(np.float32)))
    sizes /= np.maximum(sizes.mean(axis=0), np.float32(1e-20))
    # The ratio of neighbours is blind to the smooth spectrum, which similar tissue shares too.
    first, second = sizes[:, 1:, 1:-1], sizes[:, :-1, 1:-1]
    detail = ((first - second) / (first + second + np.float32(1e-20))).reshape(len(pixels), -1)
    return np.asarray(detail - detail.mean(axis=0))


def _features(pixels: Array) -> Array:
    """(images, coefficients), from the lowest frequency up, without the mean."""
    spectra = dctn(pixels, axes=(1, 2))
    down, across = (np.arange(side) / side for side in spectra.shape[1:])
    rising = np.argsort(np.hypot(down[:, None], across), axis=None, kind="stable")[1:]
    values = spectra.reshape(len(spectra), -1)
    spread = np.sqrt(np.einsum("np,np->p", values, values))
    varying = rising[spread[rising] > 1e-5 * spread[rising].max(initial=0)]  # not rounding error
    features = np.take(values, varying, axis=1)
    features /= spread[varying]
    return np.asarray(features)


def _binned_residuals(stack: Array) -> Array:
    """About the mean image, and scaled so that single precision holds them."""
    images = stack.reshape(len(stack), -1, stack.shape[-1])
    rows, columns = (-(-side // _SIDE) for side in images.shape[1:])
    down, across = images.shape[1] // rows, images.shape[2] // columns
    binned = np.zeros((len(images), down, across), np.float32)
    mean, peak = images[:: 1 + len(images) // 16].mean(axis=0), 0.0
    for start, count in spans(len(images), max(1, _BATCH_PIXELS // images[0].size)):
        batch = images[start : start + count] - mean.astype(np.result_type(images, np.float32))
        batch /= (peak := peak or float(np.abs(batch).max()) or 1)
        lines = batch[:, : down * rows].reshape(count, down, rows, -1).sum(axis=2)
        for first in range(columns):
            binned[start : start + count] += lines[:, :, first : across * columns : columns]
    binned -= binned.mean(axis=0)
    return binned


def _correlations(features: Array, rows: Array) -> Floats:
    """On Fisher's scale, as (rows, images). An image has none with itself."""
    found = correlate(features[:, None], features[rows, None]).T
    found = np.arctanh(found.clip(-1 + 1e-7, 1 - 1e-7))
    found[np.arange(len(rows)), rows] = -math.inf
    return np.asarray(found)


def _calibrated(features: Array, rows: Array, sides: Array) -> tuple[_Band, Floats]:
    """Most pairs are independent, and so their median and its deviation are those of chance."""
    lengths = np.sqrt(np.einsum("np,np->n", features, features))[:, None]
    unit = features / np.maximum(lengths, np.float32(1e-20))
    found, centres, deviations = _correlations(unit, rows), np.zeros((2, 2)), []
    for first, second in {(0, 0), (0, sides[-1]), (sides[-1], sides[-1])}:
        block = found[sides[rows] == first][:, sides == second]
        if (block := block[block > -math.inf]).size:
            block = block[:: 1 + block.size // _CALIBRATING_PAIRS]
            # Taking off a class's mean can only lower the correlations within it.
            centres[first, second] = centres[second, first] = min(0, np.median(block))
            deviations.append(np.abs(block - centres[first, second]))
    pooled = np.concatenate(deviations)
    spread = max(1.4826 * float(np.median(pooled)), features.shape[1] ** -0.5)
    # A median deviation is as precise as an SD from a third of the pairs, each seen twice.
    band = _Band(unit, centres, spread, 1 / (6 / len(pooled) + spread**2 / 2))
    return band, (found - centres[sides[rows]][:, sides]) / spread


def _thresholds(band: _Band, count: int) -> tuple[float, float]:
    likely, certain = -stdtrit(band.df, [_LIKELY / count, 2 * _CERTAIN / count**2])
    return float(likely), float(certain)


def _all_links(bands: Sequence[_Band], sides: Array) -> Links:
    found = []
    for start, length in spans(len(sides), 256):
        rows = np.arange(start, start + length)
        strength, certain = np.zeros((length, len(sides))), np.zeros((length, len(sides)), bool)
        for band in bands:
            centres, (likely, sure) = band.centres[sides[rows]], _thresholds(band, len(sides))
            scores = (_correlations(band.features, rows) - centres[:, sides]) / band.spread
            strength = np.maximum(strength, scores / likely)
            certain |= scores > sure
        row, column = np.nonzero((strength > 1) & (rows[:, None] < np.arange(len(sides))))
        found.append((rows[row], column, certain[row, column], strength[row, column]))
    first, second, certain, strength = map(np.concatenate, zip(*found, strict=True))
    return Links(first, second, certain).where(np.argsort(-strength, kind="stable"))
