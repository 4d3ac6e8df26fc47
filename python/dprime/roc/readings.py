"""A complete table of ratings, laid out by modality, reader and case."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from dprime._support.arguments import Floats
from dprime.errors import InputError
from dprime.roc.table import Table


@dataclass(frozen=True, eq=False)
class Readings:
    """A complete table of ratings as arrays, which `Readings.from_table` makes for `panel`.

    Attributes
    ----------
    modalities, readers : list
        The names along the first two axes.
    present, absent : ndarray, shape (modalities, readers, cases)
        The ratings of each class.
    """

    modalities: list[Any]
    readers: list[Any]
    present: Floats
    absent: Floats

    @classmethod
    def from_table(cls, table: Any) -> Readings:
        """Lays out a table in which every reader rates every case in every modality.

        Parameters
        ----------
        table : DataFrame or dict
            Has the columns case, truth and rating, and optionally reader and modality.
        """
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
