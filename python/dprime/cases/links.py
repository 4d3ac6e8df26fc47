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
from scipy.special import stdtrit

from dprime import _core
from dprime._statistics.sums import median
from dprime._support.arguments import Array, Floats
from dprime._support.machine import thread_count
from dprime.cases.summary import Summary
from dprime.pixels.geometry import spans
from dprime.pixels.stacks import correlate

_BANDS = (20, 80, 300)  # the numbers of lowest frequencies that are compared on their own
_SCREENED, _CALIBRATING_PAIRS = 48, 3000
# How often an image has a likely link by chance, and how often a stack has a certain one.
_LIKELY, _CERTAIN = 0.005, 2e-4
_WIDESPREAD = 0.15
_FEWEST_VALUES = 10  # regions with fewer can be alike by chance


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
    """Features with their lengths, and how correlations spread by chance, on Fisher's scale."""

    features: Array
    lengths: Floats
    centres: Floats  # for each pair of classes
    spread: float
    df: float


def find_links(summaries: Sequence[Summary]) -> Links:
    starts = np.cumsum([0, *(len(each.stack) for each in summaries)])
    pairs = [
        (start + first, start + second)
        for start, summary in zip(starts, summaries, strict=False)
        for first, second in _copies(summary.stack, summary.sds)
    ]
    correlated = _correlated([each.thumbnails() for each in summaries])
    known = set(zip(correlated.first.tolist(), correlated.second.tolist(), strict=True))
    first, second = np.array([each for each in pairs if each not in known], int).reshape(-1, 2).T
    copies = Links(first, second, np.ones(len(first), bool))
    return Links(*map(np.concatenate, zip(copies, correlated, strict=True)))


def _copies(stack: Array, sds: Floats) -> Iterator[tuple[int, int]]:
    """Flipped and turned copies do not correlate, but have the same SD and the same centre."""
    order = np.argsort(sds)
    tied = np.flatnonzero(np.diff(sds[order]) < 1e-10 * sds[order[1:]])
    down, across = (slice(max(0, side // 2 - 3), (side + 1) // 2 + 3) for side in stack.shape[-2:])
    alike = defaultdict(list)
    for index in np.union1d(order[tied], order[tied + 1]).tolist():
        centre = np.sort(stack[index, ..., down, across], axis=None)
        if np.count_nonzero(centre[1:] != centre[:-1]) >= _FEWEST_VALUES:
            alike[centre.tobytes()].append(index)
    for indices in (each for each in alike.values() if len(each) > 1):
        values = {index: np.sort(stack[index], axis=None).tobytes() for index in indices}
        yield from ((i, j) for i, j in combinations(indices, 2) if values[i] == values[j])


def _correlated(stacks: Sequence[Array]) -> Links:
    """A few images are screened against all. Every pair is compared only if they show a link."""
    sides = np.repeat(range(len(stacks)), [len(stack) for stack in stacks])
    count, none = len(sides), Links(sides[:0], sides[:0], np.zeros(0, bool))
    if count <= 5:
        return none
    features, detail = _fingerprints(stacks)
    if (size := features.shape[1]) < _BANDS[0]:
        return none
    compared = [features[:, :width] for width in _BANDS if 1.5 * width < size]
    compared += [features, detail] if size >= _BANDS[-1] else [features]
    screened = np.unique(np.linspace(0, count - 1, _SCREENED).astype(int))
    bands, linked, certain = [], np.zeros(len(screened), bool), False
    for each in compared:
        band, highest = _calibrated(each, screened, sides)
        likely, sure = _thresholds(band, count)
        bands.append(band)
        linked |= highest > likely
        certain |= bool(highest.max() > sure)
    if not (certain or _are_widespread(int(linked.sum()), len(screened))):
        return none
    return _all_links(bands, sides)


def _are_widespread(linked: int, images: int) -> bool:
    return linked >= max(4, _WIDESPREAD * images)


def _fingerprints(thumbnails: Sequence[Array]) -> tuple[Array, Array]:
    """Cosine coefficients from the lowest frequency up, and the detail that a shift keeps."""
    down, across = (np.arange(side) / side for side in thumbnails[0].shape[1:])
    rising = np.argsort(np.hypot(down[:, None], across), axis=None, kind="stable")[1:]
    features, detail = _core.fingerprint(thumbnails, rising, thread_count())
    spread = np.sqrt(np.einsum("np,np->p", features, features))
    varying = spread > 1e-5 * spread.max(initial=0)  # not rounding error
    if not varying.all():
        features = features[:, varying]
    features /= spread[varying]
    return features, detail


def _correlations(features: Array, lengths: Floats, rows: Array) -> Floats:
    """As (rows, images). An image has none with itself."""
    unit = features[rows] / lengths[rows, None]
    found = np.divide(correlate(features[:, None], unit[:, None]).T, lengths, order="C")
    found[np.arange(len(rows)), rows] = -math.inf
    return np.asarray(found)


def _on_fishers_scale(correlations: Floats) -> Floats:
    return np.asarray(np.arctanh(correlations.clip(-1 + 1e-7, 1 - 1e-7)))


def _calibrated(features: Array, rows: Array, sides: Array) -> tuple[_Band, Floats]:
    """The band, and each row's highest score in it.

    Most pairs are independent, and so their median and its deviation are those of chance.
    """
    lengths = np.sqrt(np.einsum("np,np->n", features, features)).clip(1e-20)
    centres, deviations = np.zeros((2, 2)), []
    found = _correlations(features, lengths, rows)
    by_class = np.split(found, np.flatnonzero(np.diff(sides)) + 1, axis=1)
    for first, second in {(0, 0), (0, sides[-1]), (sides[-1], sides[-1])}:
        block = by_class[second][sides[rows] == first]
        if (block := block[block > -math.inf]).size:
            block = _on_fishers_scale(block[:: 1 + block.size // _CALIBRATING_PAIRS])
            # Taking off a class's mean can only lower the correlations within it.
            centres[first, second] = centres[second, first] = min(0.0, float(median(block)))
            deviations.append(np.abs(block - centres[first, second]))
    pooled = np.concatenate(deviations)
    spread = max(1.4826 * float(median(pooled)), features.shape[1] ** -0.5)
    # A median deviation is as precise as an SD from a third of the pairs, each seen twice.
    band = _Band(features, lengths, centres, spread, 1 / (6 / len(pooled) + spread**2 / 2))
    highest = [
        _on_fishers_scale(each.max(axis=1)) - centres[sides[rows], side]
        for side, each in enumerate(by_class)
    ]
    return band, np.max(highest, axis=0) / spread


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
            pairs = _on_fishers_scale(_correlations(band.features, band.lengths, rows))
            scores = (pairs - centres[:, sides]) / band.spread
            strength = np.maximum(strength, scores / likely)
            certain |= scores > sure
        row, column = np.nonzero((strength > 1) & (rows[:, None] < np.arange(len(sides))))
        found.append((rows[row], column, certain[row, column], strength[row, column]))
    first, second, certain, strength = map(np.concatenate, zip(*found, strict=True))
    return Links(first, second, certain).where(np.argsort(-strength, kind="stable"))
