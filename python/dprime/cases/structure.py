"""How images share noise: in groups, along a sequence, or between the classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from dprime._support.arguments import Array
from dprime.cases.links import Links

_FEWEST_CLUSTERS = 3
# The shares of the images that must be in groups, and whose strongest link must be to a neighbour.
_MOSTLY_GROUPED, _IN_SCAN_ORDER = 0.8, 0.9


@dataclass(frozen=True, eq=False)
class Structure:
    """Lists have an entry for each class.

    `groups` label the images of a class that share noise. `orders` are the sequences in which
    neighbours may: none if given groups explain all, else the given one and any recovered one.
    `clusters` label, through both classes, the images that share a background.
    """

    groups: list[Array] | None
    orders: list[list[Array]]
    clusters: Array | None = None
    found_groups: bool = False

    @classmethod
    def of(cls, sizes: Sequence[int], links: Links, given: Sequence[Array] | None) -> "Structure":
        in_order = [[np.arange(size) for size in sizes]]
        if given is not None and all(len(np.unique(labels)) == len(labels) for labels in given):
            given = None  # groups of one image say nothing of its neighbours
        if not len(links.first):
            return cls(None, in_order) if given is None else cls(list(given), [])
        count, sides = sum(sizes), np.repeat(range(len(sizes)), sizes)
        known = np.arange(count) if given is None else 2 * np.concatenate(given) + sides
        crossing = sides[links.first] != sides[links.second]
        within, orders = links.where(~crossing), in_order if given is None else []
        found = _as_groups(known, within, sides)
        labels = known if found is None else found
        if chained := within.where(labels[within.first] != labels[within.second]).are_widespread(
            count
        ):
            found, labels = None, known  # they were only the strongest links of a sequence
            orders = in_order if _are_neighbours(within) else [*in_order, _sequence(within, sizes)]
        clusters = None
        if links.where(crossing & links.certain).are_widespread(count):
            clusters = None if chained else _as_groups(labels, links, sides)
            clusters = _twins(links.where(crossing), count) if clusters is None else clusters
        groups = (
            None if given is None and found is None else np.split(labels, np.cumsum(sizes)[:-1])
        )
        return cls(groups, orders, clusters, found is not None)

    @property
    def mostly_grouped(self) -> bool:
        """Whether the groups, and no sequence, are what keeps training images from test images."""
        if not self.found_groups or self.groups is None:
            return False
        labels = np.concatenate(self.groups)
        return bool((np.bincount(labels)[labels] > 1).mean() >= _MOSTLY_GROUPED)


def _as_groups(labels: Array, links: Links, sides: Array) -> Array | None:
    """The labels joined by the certain links, if most pairs in a joined group are linked."""
    sure = links.where(links.certain & (labels[links.first] != labels[links.second]))
    if not len(sure.first):
        return None
    ends, nodes = (labels[sure.first], labels[sure.second]), int(labels.max()) + 1
    graph = coo_array((np.ones(len(sure.first)), ends), shape=(nodes, nodes))
    joined = connected_components(graph, directed=False)[1][labels]

    def pairs(groups: Array) -> float:
        return float((np.bincount(groups) ** 2).sum()) / 2

    new = (joined[links.first] == joined[links.second]) & (
        labels[links.first] != labels[links.second]
    )
    fewest = min(len(np.unique(joined[sides == side])) for side in (0, sides[-1]))
    dense = 2 * new.sum() > pairs(joined) - pairs(labels)
    return joined if dense and fewest >= _FEWEST_CLUSTERS else None


def _are_neighbours(links: Links) -> bool:
    """Whether nearly every linked image has its strongest link to its neighbour in the stack."""
    _, strongest = np.unique(np.column_stack([links.first, links.second]), return_index=True)
    return bool(((links.second - links.first)[strongest // 2] == 1).mean() >= _IN_SCAN_ORDER)


def _sequence(links: Links, sizes: Sequence[int]) -> list[Array]:
    """Each class in the order that follows the strongest links, from one end to the other."""
    count = sum(sizes)
    other_end, beside = list(range(count)), [list[int]() for _ in range(count)]
    for first, second in zip(links.first.tolist(), links.second.tolist(), strict=True):
        if max(len(beside[first]), len(beside[second])) < 2 and other_end[first] != second:
            start, stop = other_end[first], other_end[second]
            other_end[start], other_end[stop] = stop, start
            beside[first].append(second)
            beside[second].append(first)
    order: dict[int, None] = {}
    for end in (image for image in range(count) if len(beside[image]) < 2):
        following = [] if end in order else [end]
        while following:
            order[following[0]] = None
            following = [image for image in beside[following[0]] if image not in order]
    starts = np.cumsum([0, *sizes[:-1]])
    parts = np.split(np.array(list(order)), starts[1:])
    return [part - start for part, start in zip(parts, starts, strict=True)]


def _twins(crossing: Links, count: int) -> Array:
    """Pairs each absent image with at most one present one, by the strongest links."""
    labels, taken = np.arange(count), set[int]()
    for absent, present in zip(crossing.first.tolist(), crossing.second.tolist(), strict=True):
        if taken.isdisjoint((absent, present)):
            labels[present] = absent
            taken |= {absent, present}
    return labels
