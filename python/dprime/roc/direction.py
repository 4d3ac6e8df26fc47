"""Rating scales that run the wrong way: finding them, and turning them on request."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from dprime.errors import InputError
from dprime.roc.empirical import area
from dprime.roc.table import Table, place_of


def turned(table: Table, reverse: bool | Sequence[Any]) -> Table:
    """All the ratings change sign. Single readers' are mirrored within the table's range."""
    if reverse and table.trials:
        raise InputError("a table of right and wrong answers has no scale to reverse")
    if isinstance(reverse, bool):
        return replace(table, rating=-table.rating) if reverse else table
    own = np.isin(
        table.reader, [place_of("reverse", each, table.readers) for each in np.ravel(reverse)]
    )
    mirrored = table.rating.min() + table.rating.max() - table.rating
    return replace(table, rating=np.where(own, mirrored, table.rating))


def reversal(table: Table) -> str | None:
    """Says who rates the absent cases higher than the present ones, beyond chance."""
    scores = {}
    for cell, rows in {} if table.trials else table.cells().items():
        truth, rating = table.truth[rows], table.rating[rows]
        if 0 < (count := int(truth.sum())) < len(rows):
            se = math.sqrt((len(rows) + 1) / (12 * count * (len(rows) - count)))
            scores[cell] = (
                area(present=rating[truth], absent=rating[~truth], threads=1) - 0.5
            ) / se
    # Readers at chance fall below this once in a hundred tables.
    low = [cell for cell, z in scores.items() if z < ndtri(0.01 / len(scores))]
    if scores and max(scores.values()) < 0 and (low or np.mean([*scores.values()]) < -1.5):
        return (
            "Higher ratings go with absent cases, so the scale or the truth runs the other way. "
            "Give --reverse (reverse = true) if a low rating means present, or name the truth of "
            "present cases with --present."
        )
    if not low:
        return None
    names = list(dict.fromkeys(str(table.readers[reader]) for _, reader in low))
    modalities = list(dict.fromkeys(str(table.modalities[modality]) for modality, _ in low))
    return (
        f"Higher ratings go with absent cases for reader {', '.join(names)} in modality "
        f"{', '.join(modalities)}. If that reader's scale runs the other way, give "
        f"--reverse-reader {names[0]} (reverse = [{names[0]!r}]). If a modality's does, turn it in "
        "the table."
    )
