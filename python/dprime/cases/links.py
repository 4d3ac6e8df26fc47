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

_BANDS = (20, 80, 300)  # the numbers of lowest frequencies that are compared on their own
_SCREENED, _CALIBRATING_PAIRS = 48, 3000
# How often an image has a likely link by chance, and how often a stack has a certain one.
_LIKELY, _CERTAIN = 0.005, 2e-4
_WIDESPREAD, _FEWEST_LINKED = 0.15, 4  # a share of the images, and their number
_FEWEST_VALUES = 10  # regions with fewer can be alike by chance
_FEWEST_IMAGES = 6  # fewer have too few pairs to show what chance gives
_CENTRE = 3  # pixels to each side, on which possible copies are first compared
_PAIRS_PER_DF = 6  # a median deviation is as precise as an SD from a third; each is seen twice
_SAME_SD, _ALMOST_ONE = 1e-10, 1 - 1e-7  # rounding errors: of an SD, and of a correlation


class Links(NamedTuple):
    """Pairs of images, numbered through all the classes, with the strongest first."""

    first: Array
    second: Array
    certain: Array

    def where(self, kept: Array) -> "Links":
        return Links(self.first[kept], self.second[kept], self.certain[kept])

    def are_widespread(self, images: int) -> bool:
        return len(np.union1d(self.first, self.second)) >= _widespread(images)


class _Chance(NamedTuple):
    """How correlations spread by chance, in each band.

    Links are `likely` and `certain` so far above the centre of their pair of classes, on Fisher's
    scale. `centres` has the axes (band, class, class).
    """

    centres: Floats
    likely: Floats
    certain: Floats

    @property
    def least(self) -> Floats:
        """In each band, the lowest correlation that can be a link."""
        return np.asarray(np.tanh(self.centres.min(axis=(1, 2)) + self.likely))


def find_links(
    summaries: Sequence[Summary], thumbnails: Sequence[Array], groups: Sequence[Array] | None
) -> Links:
    """Links within one of the given `groups` of a class are known, and need not be listed."""
    starts = np.cumsum([0, *(len(each.stack) for each in summaries)])
    pairs = [
        (start + first, start + second)
        for start, summary in zip(starts, summaries, strict=False)
        for first, second in _copies(summary.stack, summary.sds)
    ]
    evened = [own.strengths().evened(each) for own, each in zip(summaries, thumbnails, strict=True)]
    correlated = _correlated(evened, groups)
    if not pairs:
        return correlated
    known = set(zip(correlated.first.tolist(), correlated.second.tolist(), strict=True))
    first, second = np.array([each for each in pairs if each not in known], int).reshape(-1, 2).T
    copies = Links(first, second, np.ones(len(first), bool))
    return Links(*map(np.concatenate, zip(copies, correlated, strict=True)))


def _copies(stack: Array, sds: Floats) -> Iterator[tuple[int, int]]:
    """Flipped and turned copies do not correlate, but have the same SD and the same centre."""
    order = np.argsort(sds)
    tied = np.flatnonzero(np.diff(sds[order]) < _SAME_SD * sds[order[1:]])
    if not len(tied):
        return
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
    # Images that may be linked lie side by side in this order, whichever class they are in.
    places = np.concatenate([np.arange(len(stack)) for stack in stacks])
    labels = places if groups is None else np.concatenate(groups)
    order = np.lexsort((places, labels))
    prints = _core.Fingerprints(stacks, order, _BANDS, thread_count())
    if not prints.band_sizes:
        return none
    screened = np.unique(np.linspace(0, count - 1, _SCREENED).astype(int))
    rank = np.argsort(order)
    correlations = prints.correlate(rank[screened], thread_count())
    correlations[:, np.arange(len(screened)), rank[screened]] = -1
    chance = _calibrated(correlations, prints.band_sizes, screened, rank, sides)

    above = np.flatnonzero(correlations > chance.least[:, None, None].astype(np.float32))
    bands, rows, ranks = np.unravel_index(above, correlations.shape)
    images, others = screened[rows], order[ranks]
    heights = _on_fishers_scale(correlations[bands, rows, ranks].astype(float))
    heights -= chance.centres[bands, sides[images], sides[others]]
    new = (labels[images] != labels[others]) | (sides[images] != sides[others])
    distances = np.abs(rank[images] - ranks) * new * (heights > chance.likely[bands])
    farthest = np.zeros(len(screened), int)
    np.maximum.at(farthest, rows, distances)
    # Chance gives a few likely links at any distance.
    widespread = np.sort(farthest)[-_widespread(len(screened))]
    reach = max(widespread, distances[heights > chance.certain[bands]].max(initial=0))
    return _links_within(2 * int(reach), order, prints, chance, sides) if reach else none


def _widespread(images: int) -> int:
    return max(_FEWEST_LINKED, math.ceil(_WIDESPREAD * images))


def _on_fishers_scale(correlations: Floats) -> Floats:
    return np.asarray(np.arctanh(correlations.clip(-_ALMOST_ONE, _ALMOST_ONE)))


def _calibrated(
    correlations: Array, sizes: Sequence[int], screened: Array, rank: Array, sides: Array
) -> _Chance:
    """From the `correlations` of the screened images with all, by band and by rank.

    Most pairs are independent, and so their median and its deviation are those of chance.
    """
    count, by_pair = len(sides), correlations.reshape(len(sizes), -1)
    centres, deviations = np.zeros((len(sizes), 2, 2)), []
    for first, second in {(0, 0), (0, sides[-1]), (sides[-1], sides[-1])}:
        (rows,), (columns,) = np.nonzero(sides[screened] == first), np.nonzero(sides == second)
        others = len(columns) - (first == second)
        if pairs := len(rows) * others:
            row, column = np.divmod(np.arange(0, pairs, 1 + pairs // _CALIBRATING_PAIRS), others)
            row, column = rows[row], columns[0] + column
            if first == second:  # no image is paired with itself
                column += column >= screened[row]
            block = _on_fishers_scale(by_pair.take(row * count + rank[column], axis=1))
            # Taking off a class's mean can only lower the correlations within it.
            centre = np.minimum(0, median(block.T))
            centres[:, first, second] = centres[:, second, first] = centre
            deviations.append(block - centre[:, None])
    pooled = np.concatenate(deviations, axis=1).T
    spread = np.maximum(robust_sd(pooled), 1 / np.sqrt(sizes))
    df = 1 / (_PAIRS_PER_DF / len(pooled) + spread**2 / 2)
    likely, certain = -spread * stdtrit(df, [[_LIKELY / count], [2 * _CERTAIN / count**2]])
    return _Chance(centres, likely, certain)


def _links_within(
    reach: int, order: Array, prints: _core.Fingerprints, chance: _Chance, sides: Array
) -> Links:
    """Each image is compared with at least the next `reach` in `order`."""
    found, correlations = prints.alike(reach, chance.least, thread_count())
    (first, second), bands = np.sort(order[found[:, :2]], axis=1).T, found[:, 2]
    heights = _on_fishers_scale(correlations) - chance.centres[bands, sides[first], sides[second]]
    strength, certain = heights / chance.likely[bands], heights > chance.certain[bands]
    # A pair stands once, as strong as in its best band, and certain if it is so in any.
    pairs, strongest = first * len(order) + second, np.argsort(-strength, kind="stable")
    strongest = strongest[strength[strongest] > 1]
    once = strongest[np.sort(np.unique(pairs[strongest], return_index=True)[1])]
    return Links(first[once], second[once], np.isin(pairs[once], pairs[certain]))
