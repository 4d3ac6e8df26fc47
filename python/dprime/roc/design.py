"""How a reader study was laid out, and whether that has an analysis."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dprime._support.arguments import Array
from dprime.errors import InputError
from dprime.roc.table import Table, place_of

_MOST_NAMED = 6
_SPLIT = 0.8  # the share of cases that a usual reader sees, below which readers have their own


def with_algorithm(table: Table, reader: Any) -> Table:
    """Makes that reader's ratings a modality of their own, after the others."""
    own = table.reader == place_of("algorithm", reader, table.readers)
    if own.all():
        raise InputError(f"algorithm is {reader!r}, who is the only reader")
    count, name = len(table.modalities), str(table.readers[table.reader[own.argmax()]])
    name = f"algorithm {name}" if name.isdecimal() else name
    shared = np.isin(np.arange(count), table.modality[~own])
    names = ["readers" if count == 1 else each for each in table.modalities]
    names += [name if count == 1 else f"{name}, {each}" for each in table.modalities]
    used, modality = np.unique(
        table.modality + count * (own & shared[table.modality]), return_inverse=True
    )
    return replace(table, modalities=[names[each] for each in used], modality=modality)


@dataclass(frozen=True, eq=False)
class Design:
    """`algorithms` are the modalities whose one reading of a case stands for every reader."""

    table: Table
    algorithms: list[int]

    @classmethod
    def of(cls, table: Table, algorithm: Any = None) -> "Design":
        reads = _seen(table.modality, table.reader)
        panels = reads.sum(axis=1) > 1
        people = reads[panels].any(axis=0)
        lone = ~panels & ~(reads & people).any(axis=1) & panels.any()
        if algorithm is not None:
            lone |= reads[:, place_of("algorithm", algorithm, table.readers)]
        design = cls(table, np.flatnonzero(lone).tolist())
        if design.skipped:
            _require_no_stray_name(table, reads)
        for a, b in itertools.combinations(np.flatnonzero(~lone), 2):
            if not (panels[a] and panels[b]) and not (reads[a] & reads[b]).any():
                raise InputError(
                    f"modalities {table.modalities[a]} and {table.modalities[b]} share no reader, "
                    "and one reader alone cannot be told apart from a modality. Check the "
                    "spelling, or name an algorithm with the option algorithm"
                )
        return design

    @property
    def _reads(self) -> Array:
        """Whether each modality but the algorithms has each reader."""
        return np.delete(_seen(self.table.modality, self.table.reader), self.algorithms, axis=0)

    @property
    def skipped(self) -> list[str]:
        """The readers who read some of the modalities, and not all."""
        reads = self._reads
        partly = np.flatnonzero(reads.any(axis=0) & ~reads.all(axis=0))
        return [str(self.table.readers[each]) for each in partly]

    def paired(self) -> Table:
        """With each algorithm's readings given to every reader, for the cases that they read."""
        table, parts = self.table, []
        people = np.flatnonzero(~np.isin(table.modality, self.algorithms))
        if not self.algorithms:
            return table
        pairs = np.unique([table.reader[people], table.case[people]], axis=1)
        for each in self.algorithms:
            own = np.flatnonzero(table.modality == each)
            own = own[np.argsort(table.case[own], kind="stable")]
            starts, stops = (
                np.searchsorted(table.case[own], pairs[1], side) for side in ("left", "right")
            )
            if not (counts := stops - starts).any():  # it has cases of its own
                readers = np.unique(pairs[0])
                parts.append((np.tile(own, len(readers)), np.repeat(readers, len(own))))
                continue
            within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
            parts.append((own[np.repeat(starts, counts) + within], np.repeat(pairs[0], counts)))
        rows, readers = map(
            np.concatenate, zip((people, table.reader[people]), *parts, strict=True)
        )
        return replace(table[rows], reader=readers)

    @property
    def shares_cases(self) -> bool:
        """Whether all the modalities have nearly the same cases."""
        seen = _seen(self.table.modality, self.table.case)
        return bool(seen.all(axis=0).sum() >= 0.9 * seen.any(axis=0).sum())

    def __str__(self) -> str:
        table = self.table[~np.isin(self.table.modality, self.algorithms)]
        seen, reads = _seen(table.modality, table.case), self._reads
        seen = seen[seen.any(axis=1)]
        unpaired = any(not (a & b).any() for a, b in itertools.combinations(seen, 2))
        counts = [len(np.unique(table.case[rows])) for rows in table.cells().values()]
        cases = seen.sum(axis=1) if unpaired else seen.any(axis=0).sum()
        possible, kinds = int((reads.sum(axis=1) * cases).sum()), []
        by_reader = np.unique(table.reader * seen.shape[1] + table.case) // seen.shape[1]
        if unpaired:
            kinds.append("cases nested in modalities")
        elif len(by_reader) < _SPLIT * reads.any(axis=0).sum() * cases:
            kinds.append(f"split plot, with about {np.median(counts):.0f} cases for a reader")
            possible = int(reads.sum(axis=0)[by_reader].sum())
        if (skipped := self.skipped) and reads.sum(axis=0).max() == 1:
            kinds.append("readers nested in modalities")
        elif skipped:
            who = ", ".join(skipped[:_MOST_NAMED]) + " and others" * (len(skipped) > _MOST_NAMED)
            kinds.append(f"not every modality was read by reader {who}")
        kinds = kinds or ["crossed"]
        if missing := possible - sum(counts):
            kinds.append(f"{missing:,} of {possible:,} readings missing")
        readings = np.bincount(table.case)
        if (readings == 1).any() and np.median(readings[readings > 0]) >= 4:
            row = table.rows[(readings[table.case] == 1).argmax()]
            kinds.append(f"the case in row {row} has no other reading, and may be misspelt")
        if (units := len(np.unique(table.unit))) < seen.any(axis=0).sum():
            kinds.append(f"cases in {units:,} clusters")
        for each in self.algorithms:
            kinds.append(f"{self.table.modalities[each]} is read once, as an algorithm is")
        return "; ".join(kinds)


def _seen(group: Array, case: Array) -> Array:
    seen = np.zeros((group.max() + 1, case.max() + 1), bool)
    seen[group, case] = True
    return seen


def _require_no_stray_name(table: Table, reads: Array) -> None:
    """A misspelt name would pass for a reader or a modality with few rows and no other use."""
    cells = table.cells()
    usual = np.median([len(rows) for rows in cells.values()])
    for (modality, reader), rows in cells.items():
        alone = reads[:, reader].sum() == 1, reads[modality].sum() == 1
        if 4 * len(rows) < usual and any(alone):
            name = table.readers[reader] if alone[0] else table.modalities[modality]
            raise InputError(
                f"{table.cell_name(rows[0])} has {len(rows)} of the usual {usual:.0f} readings; "
                f"is {name} in row {table.rows[rows[0]]} misspelt? If not, leave those rows out"
            )
