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
from dprime._statistics.sums import median, robust_sd
from dprime._support.arguments import Array, Floats
from dprime._support.machine import thread_count
from dprime.cases.summary import Summary
from dprime.pixels.geometry import spans
from dprime.pixels.stacks import correlate

_BANDS = (20, 80, 300)  # the numbers of lowest frequencies that are compared on their own
_SCREENED, _CALIBRATING_PAIRS = 48, 3000
# How often an image has a likely link by chance, and how often a stack has a certain one.
_LIKELY, _CERTAIN = 0.005, 2e-4
_WIDESPREAD, _FEWEST_LINKED = 0.15, 4  # a share of the images, and their number
_FEWEST_VALUES = 10  # regions with fewer can be alike by chance
_FEWEST_IMAGES = 6  # fewer have too few pairs to show what chance gives
_CENTRE = 3  # pixels to each side, on which possible copies are first compared
_WORTH_A_BAND = 1.5  # the least ratio of all the frequencies to those of a band
_PAIRS_PER_DF = 6  # a median deviation is as precise as an SD from a third; each is seen twice
_BLOCK = 256  # images that are compared with their neighbours at once
# Rounding errors: of an SD, of a coefficient beside the largest, and of a correlation.
_SAME_SD, _NO_SPREAD, _ALMOST_ONE = 1e-10, 1e-5, 1 - 1e-7


class Links(NamedTuple):
    """Pairs of images, numbered through all the classes, with the strongest first."""

    first: Array
    second: Array
    certain: Array

    def where(self, kept: Array) -> "Links":
        return Links(self.first[kept], self.second[kept], self.certain[kept])

    def are_widespread(self, images: int) -> bool:
        return len(np.union1d(self.first, self.second)) >= _widespread(images)


class _Band(NamedTuple):
    """Features, the `scales` to unit length, and how their correlations spread by chance.

    Links are `likely` and `certain` so far above the centre of their pair of classes, on Fisher's
    scale.
    """

    features: Array
    scales: Array
    centres: Floats
    likely: float
    certain: float


def find_links(summaries: Sequence[Summary], groups: Sequence[Array] | None) -> Links:
    """Links within one of the given `groups` of a class are known, and need not be listed."""
    starts = np.cumsum([0, *(len(each.stack) for each in summaries)])
    pairs = [
        (start + first, start + second)
        for start, summary in zip(starts, summaries, strict=False)
        for first, second in _copies(summary.stack, summary.sds)
    ]
    correlated = _correlated(
        [each.strengths().evened(each.thumbnails()) for each in summaries], groups
    )
    known = set(zip(correlated.first.tolist(), correlated.second.tolist(), strict=True))
    first, second = np.array([each for each in pairs if each not in known], int).reshape(-1, 2).T
    copies = Links(first, second, np.ones(len(first), bool))
    return Links(*map(np.concatenate, zip(copies, correlated, strict=True)))


def _copies(stack: Array, sds: Floats) -> Iterator[tuple[int, int]]:
    """Flipped and turned copies do not correlate, but have the same SD and the same centre."""
    order = np.argsort(sds)
    tied = np.flatnonzero(np.diff(sds[order]) < _SAME_SD * sds[order[1:]])
    down, across = (
        slice(max(0, side // 2 - _CENTRE), (side + 1) // 2 + _CENTRE) for side in stack.shape[-2:]
    )
    alike = defaultdict(list)
    for index in np.union1d(order[tied], order[tied + 1]).tolist():
        centre = np.sort(stack[index, ..., down, across], axis=None)
        if np.count_nonzero(centre[1:] != centre[:-1]) >= _FEWEST_VALUES:
            alike[centre.tobytes()].append(index)
    for indices in (each for each in alike.values() if len(each) > 1):
        values = {index: np.sort(stack[index], axis=None).tobytes() for index in indices}
        yield from ((i, j) for i, j in combinations(indices, 2) if values[i] == values[j])


def _correlated(stacks: Sequence[Array], groups: Sequence[Array] | None) -> Links:
    """A few images are screened against all, and show how far apart linked images can lie.

    Only pairs within that distance are then compared, so a scan in its order takes linear time.
    """
    sides = np.repeat(range(len(stacks)), [len(stack) for stack in stacks])
    count, none = len(sides), Links(sides[:0], sides[:0], np.zeros(0, bool))
    if count < _FEWEST_IMAGES:
        return none
    features, detail = _fingerprints(stacks)
    if (size := features.shape[1]) < _BANDS[0]:
        return none
    compared = [features[:, :width] for width in _BANDS if _WORTH_A_BAND * width < size]
    compared += [features, detail] if size >= _BANDS[-1] else [features]
    screened = np.unique(np.linspace(0, count - 1, _SCREENED).astype(int))
    bands, likely, certain = [], *np.zeros((2, len(screened), count), bool)
    for own in compared:
        band, correlations = _calibrated(own, screened, sides)
        bands.append(band)
        likely |= _above(correlations, band, band.likely, sides[screened], sides)
        certain |= _above(correlations, band, band.certain, sides[screened], sides)

    # Images that may be linked lie side by side in this order, whichever class they are in.
    places = np.concatenate([np.arange(len(stack)) for stack in stacks])
    labels = places if groups is None else np.concatenate(groups)
    order = np.lexsort((places, labels))
    rank, (rows, others) = np.argsort(order), np.nonzero(likely)
    images = screened[rows]
    new = (labels[images] != labels[others]) | (sides[images] != sides[others])
    distances = np.abs(rank[images] - rank[others]) * new
    farthest = np.zeros(len(screened), int)
    np.maximum.at(farthest, rows, distances)
    # Chance gives a few likely links at any distance.
    widespread = np.sort(farthest)[-_widespread(len(screened))]
    reach = max(widespread, distances[certain[rows, others]].max(initial=0))
    return _links_within(2 * int(reach), order, bands, sides) if reach else none


def _widespread(images: int) -> int:
    return max(_FEWEST_LINKED, math.ceil(_WIDESPREAD * images))


def _fingerprints(thumbnails: Sequence[Array]) -> tuple[Array, Array]:
    """Cosine coefficients from the lowest frequency up, and the detail that a shift keeps."""
    down, across = (np.arange(side) / side for side in thumbnails[0].shape[1:])
    rising = np.argsort(np.hypot(down[:, None], across), axis=None, kind="stable")[1:]
    features, detail = _core.fingerprint(thumbnails, rising, thread_count())
    spread = np.sqrt(np.einsum("np,np->p", features, features))
    varying = spread > _NO_SPREAD * spread.max(initial=0)
    if not varying.all():
        features = features[:, varying]
    features /= spread[varying]
    return features, detail


def _correlations(features: Array, scales: Array, rows: Array, columns: Array | slice) -> Floats:
    units = features[rows] * scales[rows, None]
    products = correlate(features[columns, None], units[:, None]).T
    return np.asarray(np.multiply(products, scales[columns], order="C"))


def _above(correlations: Floats, band: _Band, height: float, rows: Array, columns: Array) -> Array:
    """`rows` and `columns` are the images' classes."""
    return np.asarray(correlations > np.tanh(band.centres + height)[rows][:, columns])


def _on_fishers_scale(correlations: Floats) -> Floats:
    return np.asarray(np.arctanh(correlations.clip(-_ALMOST_ONE, _ALMOST_ONE)))


def _calibrated(features: Array, rows: Array, sides: Array) -> tuple[_Band, Floats]:
    """The band, and the correlations of the images in `rows` with every other.

    Most pairs are independent, and so their median and its deviation are those of chance.
    """
    lengths = np.sqrt(np.einsum("np,np->n", features, features))
    scales = 1 / np.where(lengths > 0, lengths, 1)
    correlations = _correlations(features, scales, rows, slice(None))
    correlations[np.arange(len(rows)), rows] = -math.inf
    by_class = np.split(correlations, np.flatnonzero(np.diff(sides)) + 1, axis=1)
    centres, deviations = np.zeros((2, 2)), []
    for first, second in {(0, 0), (0, sides[-1]), (sides[-1], sides[-1])}:
        block = by_class[second][sides[rows] == first]
        if (block := block[block > -math.inf]).size:
            block = _on_fishers_scale(block[:: 1 + block.size // _CALIBRATING_PAIRS])
            # Taking off a class's mean can only lower the correlations within it.
            centres[first, second] = centres[second, first] = min(0.0, float(median(block)))
            deviations.append(block - centres[first, second])
    pooled, count = np.concatenate(deviations), len(sides)
    spread = max(float(robust_sd(pooled)), 1 / math.sqrt(features.shape[1]))
    df = 1 / (_PAIRS_PER_DF / len(pooled) + spread**2 / 2)
    likely, certain = -spread * stdtrit(df, [_LIKELY / count, 2 * _CERTAIN / count**2])
    return _Band(features, scales, centres, float(likely), float(certain)), correlations


def _links_within(reach: int, order: Array, bands: Sequence[_Band], sides: Array) -> Links:
    """Each image is compared with at least the next `reach` in `order`."""
    parts = []
    for band in bands:
        for start, length in spans(len(order), _BLOCK):
            own, near = slice(start, start + length), slice(start, start + length + reach)
            correlations = _correlations(band.features, band.scales, order[own], order[near])
            linked = _above(correlations, band, band.likely, sides[order[own]], sides[order[near]])
            row, column = np.nonzero(np.triu(linked, 1))
            pair = np.sort([order[start + row], order[start + column]], axis=0)
            height = _on_fishers_scale(correlations[row, column]) - band.centres[*sides[pair]]
            parts.append((*pair, height > band.certain, height / band.likely))
    first, second, certain, strength = map(np.concatenate, zip(*parts, strict=True))
    # A pair stands once, as strong as in its best band, and certain if it is so in any.
    pairs, strongest = first * len(order) + second, np.argsort(-strength, kind="stable")
    once = strongest[np.sort(np.unique(pairs[strongest], return_index=True)[1])]
    return Links(first[once], second[once], np.isin(pairs[once], pairs[certain]))
