"""Each reader's figure of merit, and how it moves when a case or a cluster is left out."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from scipy import sparse

from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats
from dprime.errors import InputError
from dprime.roc.empirical import placements
from dprime.roc.localization import count_below, with_misses_last
from dprime.roc.table import Table

Endpoint = Literal["area", "lroc_area", "sensitivity", "specificity", "proportion_correct"]
AREAS = ("area", "lroc_area")


@dataclass(frozen=True, eq=False)
class Figures:
    """One modality's `values` for each reader, which are NaN for those who did not read it.

    `moves` is (readers, units), and sparse: a unit that a reader did not see moves nothing.
    `units` marks those that the modality has, and `sizes` counts its present and absent ones.
    """

    values: Floats
    moves: Any
    units: Array
    sizes: tuple[int, int]

    @property
    def read(self) -> Array:
        return np.asarray(~np.isnan(self.values))

    def of_readers(self, kept: Array) -> "Figures":
        if (kept == self.read).all():
            return self
        moves, units = self.moves.copy(), np.zeros_like(self.units)
        entries = np.repeat(kept, np.diff(moves.indptr))
        moves.data[~entries], units[moves.indices[entries]] = 0, True
        return replace(self, values=np.where(kept, self.values, np.nan), moves=moves, units=units)


def scored(table: Table, endpoint: Endpoint, threshold: float | None) -> Table:
    """The rows that count. For all but the areas, each rating becomes 1 if the call is right."""
    check.choice("endpoint", endpoint, get_args(Endpoint))
    if table.trials and (endpoint != "proportion_correct" or threshold is not None):
        raise InputError(
            "a table of right and wrong answers has only the endpoint proportion_correct"
        )
    if endpoint in AREAS:
        if threshold is not None:
            raise InputError("the area has no threshold; give the endpoint, such as sensitivity")
        table.require_both_classes()
    if endpoint == "lroc_area":
        if table.located is None:
            raise InputError("the LROC area needs a column located, with 1 for each right mark")
        counted = table.located | ~table.truth
        return replace(table, rating=with_misses_last(table.rating, counted, table.rating.min()))
    return table if table.trials or endpoint == "area" else _as_calls(table, endpoint, threshold)


def _as_calls(table: Table, endpoint: Endpoint, threshold: float | None) -> Table:
    values = np.unique(table.rating)
    if threshold is None and len(values) > 2:
        raise InputError(
            f"the {endpoint} needs a threshold: the lowest rating that is a positive call"
        )
    least = (
        (values[-1] if len(values) == 2 else 1)
        if threshold is None
        else check.number("threshold", threshold)
    )
    if len(values) > 1 and not values[0] < least <= values[-1]:
        raise InputError(f"every rating is on one side of the threshold, {abs(least):g}; check it")
    right = replace(table, rating=1.0 * ((table.rating >= least) == table.truth))
    if endpoint == "proportion_correct":
        return right
    if not (kept := table.truth == (endpoint == "sensitivity")).any():
        raise InputError(f"the table has no case of the class that the {endpoint} needs")
    return right[kept]


def figures(table: Table, by_area: bool, delong: bool, threads: int | None) -> list[Figures]:
    """With `delong`, the moves are scaled so that their cross-products are DeLong's covariances."""
    shape = len(table.readers), int(table.unit.max()) + 1
    clustered = table.trials or table.clustered
    if delong and clustered:
        raise InputError("DeLong's covariances do not allow for clusters; use the jackknife")
    values = np.full((len(table.modalities), shape[0]), np.nan)
    parts: list[list[tuple[int, Array, Floats]]] = [[] for _ in table.modalities]
    for (modality, reader), rows in table.cells().items():
        own = _Cell(table.rating[rows], table.truth[rows], table.unit[rows], by_area, threads)
        if not own.has_enough():
            kind = "of each class" if by_area else "that count"
            raise InputError(
                f"{table.cell_name(rows[0])} has under two {'clusters' if clustered else 'cases'} "
                f"{kind}; each needs two or more. Is a name in row {table.rows[rows[0]]} misspelt?"
            )
        values[modality, reader], units, moves = (
            own.by_cluster() if clustered else own.by_case(delong)
        )
        parts[modality].append((reader, units, moves))
    found = []
    for modality, cells in enumerate(parts):
        if not cells:
            raise InputError(f"modality {table.modalities[modality]} has no case that counts")
        readers, columns, entries = zip(*cells, strict=True)
        lengths = np.zeros(shape[0] + 1, np.intp)
        lengths[np.add(readers, 1)] = list(map(len, columns))
        matrix = sparse.csr_array(
            (np.concatenate(entries), np.concatenate(columns), lengths.cumsum()), shape
        )
        seen = np.zeros((2, shape[1]), bool)
        rows = table.modality == modality
        seen[1 - table.truth[rows], table.unit[rows]] = True
        present, absent = seen.sum(axis=1).tolist()
        found.append(Figures(values[modality], matrix, seen[0] | seen[1], (present, absent)))
    return found


class _Cell:
    """One reader's readings in one modality."""

    def __init__(
        self, rating: Floats, truth: Array, unit: Array, by_area: bool, threads: int | None
    ) -> None:
        self._rating, self._truth, self._unit, self._threads = rating, truth, unit, threads
        self._classes = [truth, ~truth] if by_area else [np.ones(len(truth), bool)]

    def has_enough(self) -> bool:
        return all(each.any() and np.ptp(self._unit[each]) > 0 for each in self._classes)

    def _shares(self) -> list[Floats]:
        """Each reading's placement, or whether it is right. The figure is their mean."""
        scores = [self._rating[each] for each in self._classes]
        if len(scores) == 1:
            return scores
        return list(placements(present=scores[0], absent=scores[1], threads=self._threads))

    def by_case(self, delong: bool) -> tuple[float, Array, Floats]:
        shares, moves = self._shares(), np.empty(len(self._unit))
        value = float(shares[0].mean())
        for rows, own in zip(self._classes, shares, strict=True):
            count = len(own)
            moves[rows] = (value - own) / (math.sqrt(count * (count - 1)) if delong else count - 1)
        return value, self._unit, moves

    def by_cluster(self) -> tuple[float, Array, Floats]:
        units, place = np.unique(self._unit, return_inverse=True)
        shares = self._shares()
        value = float(shares[0].mean())
        counts = [np.bincount(place[rows], minlength=len(units)) for rows in self._classes]
        sums = [
            np.bincount(place[rows], own, len(units))
            for rows, own in zip(self._classes, shares, strict=True)
        ]
        if len(shares) == 1:
            return value, units, (shares[0].sum() - sums[0]) / (len(place) - counts[0]) - value
        present, absent = map(len, shares)
        # The pairs within a cluster would be taken off twice.
        right = value * present * absent - sums[0] * absent - sums[1] * present
        right += self._right_pairs_within(place, len(units))
        return value, units, right / ((present - counts[0]) * (absent - counts[1])) - value

    def _right_pairs_within(self, place: Array, count: int) -> Floats:
        levels, rank = np.unique(self._rating, return_inverse=True)
        keys, starts = place * len(levels) + rank, place[self._truth] * len(levels)
        absent, present = np.sort(keys[~self._truth]), keys[self._truth]
        below = count_below(absent, present) - absent.searchsorted(starts)
        return np.bincount(place[self._truth], below, count).astype(float)
