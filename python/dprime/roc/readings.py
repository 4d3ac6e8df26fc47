"""A complete table of ratings, laid out by modality, reader and case."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dprime._arguments import Floats
from dprime.errors import InputError
from dprime.roc.table import Table


@dataclass(frozen=True, eq=False)
class Readings:
    """`present` and `absent` are (modalities, readers, cases), as `panel` takes them."""

    modalities: list[Any]
    readers: list[Any]
    present: Floats
    absent: Floats

    @classmethod
    def from_table(cls, table: Any) -> "Readings":
        """From columns case, truth and rating, and optionally reader and modality."""
        found = table if isinstance(table, Table) else Table.of(table)
        found.require_both_classes()
        _, first, case = np.unique(found.case, return_index=True, return_inverse=True)
        shape = len(found.modalities), len(found.readers), len(first)
        if (missing := int(np.prod(shape)) - len(case)) > 0:
            raise InputError(
                f"{missing} of the readings are missing; here every reader must rate every case in "
                "every modality"
            )
        ratings = np.empty(shape)
        ratings[found.modality, found.reader, case] = found.rating
        present, absent = (ratings.compress(found.truth[first] == t, axis=2) for t in (1, 0))
        return cls(found.modalities, found.readers, present, absent)
