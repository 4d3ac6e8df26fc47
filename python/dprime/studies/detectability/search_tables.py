"""A search's results, as rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dprime.evaluation import Search
from dprime.studies.detectability.search import SearchedArea
from dprime.studies.study import Row

_FIELDS = (
    *("endpoint", "area", "low", "high", "located", "status", "radius", "searched"),
    *("background_subtracted", "region_mean", "correlation"),
)
_MOST_POINTS = 400


def search_rows(keys: Row, found: Search) -> Iterator[tuple[str, Row]]:
    """Each with the name of its table."""
    sizes = {"absent": found.sizes[0], "present": 0 if found.inserted else found.sizes[1]}
    yield "search", keys | {name: getattr(found, name) for name in _FIELDS} | sizes
    curve = found.curve
    for index in np.unique(np.linspace(0, len(curve.fpf) - 1, _MOST_POINTS).astype(int)):
        point = {"fpf": curve.fpf[index], "tpf": curve.tpf[index]}
        yield "curves", keys | {"endpoint": found.endpoint} | point


def mark_table(keys: Row, found: Search, searched: SearchedArea) -> pd.DataFrame:
    """A row for each signal, with its image's highest mark."""
    holders = np.repeat(range(len(found.lesions)), [len(each) for each in found.lesions])
    lesions, marks = np.concatenate(found.lesions), found.marks[holders]
    places = np.hstack([lesions + searched.origin, marks + searched.origin])
    columns = dict(zip(("row", "column", "mark_row", "mark_column"), places.T, strict=True))
    own = {"image": searched.numbers[holders], **columns, "score": found.present_scores[holders]}
    return pd.DataFrame(keys | own)
