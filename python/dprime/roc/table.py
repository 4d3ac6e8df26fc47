"""A long table of readings, checked, with its names turned into numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from dprime._support.arguments import Array, Floats
from dprime._support.messages import suggestion
from dprime._support.ordering import natural
from dprime.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Table:
    """One value for each reading. Names are in natural order, or an ordered categorical's own.

    `unit` is what is sampled: the case, or its cluster. A table of `trials` has no truth, and its
    `rating` says whether the answer was correct. Its cases can repeat.
    """

    modalities: list[Any]
    readers: list[Any]
    modality: Array
    reader: Array
    case: Array
    unit: Array
    truth: Array
    rating: Floats
    rows: Array
    trials: bool
    clustered: bool
    #: Whether the mark on a present case was at the lesion.
    located: Array | None = None

    def __getitem__(self, rows: Array) -> "Table":
        columns: tuple[str, ...] = ("modality", "reader", "case", "unit", "truth", "rating", "rows")
        columns += ("located",) * (self.located is not None)
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    @classmethod
    def of(cls, table: Any) -> "Table":
        """From case with truth and rating, or with correct; and optionally reader, modality,
        cluster and located. A rating of NaN is a missing reading.
        """
        import pandas as pd  # the rest of the ROC statistics does without it

        frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)
        trials = "correct" in frame and "rating" not in frame
        needed = ("case", "correct") if trials else ("case", "truth", "rating")
        if missing := [name for name in needed if name not in frame]:
            raise InputError(
                f"the table has no column {missing[0]!r}; it has {list(frame)}. dp.read_ratings "
                "takes other names"
            )
        if (gaps := frame[needed[-1]].isna()).any():
            frame = frame[~gaps]
        if frame.empty:
            raise InputError("the table has no rows with a rating")
        (modality, modalities), (reader, readers), (case, cases) = (
            _codes(frame, name) for name in ("modality", "reader", "case")
        )
        rating = _binary(frame, "correct") if trials else _numbers(frame, "rating")
        truth = np.ones(len(frame)) if trials else _binary(frame, "truth")
        unit = _codes(frame, "cluster")[0] if "cluster" in frame else case
        found = cls(
            modalities.tolist(),
            readers.tolist(),
            modality,
            reader,
            case,
            unit,
            truth == 1,
            rating,
            frame.index.to_numpy(),
            trials,
            bool(unit.max() < case.max()),
            _located(frame, truth == 1) if "located" in frame and not trials else None,
        )
        for name, values in (("truth", truth), ("cluster", unit)):
            found._require_one_value(name, values, cases)
        if not trials:
            found._require_no_duplicates(cases)
        return found

    def _require_one_value(self, name: str, values: Array, cases: Array) -> None:
        of_case = np.empty(len(cases), values.dtype)
        of_case[self.case] = values
        if (changed := of_case[self.case] != values).any():
            row = int(changed.argmax())
            other = int(((self.case == self.case[row]) & (values != values[row])).argmax())
            raise InputError(
                f"case {cases[self.case[row]]} has one {name} in row {self.rows[row]} and another "
                f"in row {self.rows[other]}; give each case its own name and one {name}"
            )

    def _require_no_duplicates(self, cases: Array) -> None:
        cell = (self.modality * len(self.readers) + self.reader) * len(cases) + self.case
        order = np.argsort(cell, kind="stable")
        if (repeated := np.diff(cell[order]) == 0).any():
            first, second = order[repeated.argmax() :][:2]
            raise DuplicateError(
                f"rows {self.rows[first]} and {self.rows[second]} are duplicates: both rate case "
                f"{cases[self.case[first]]} by {self.cell_name(first)}; remove one"
            )

    def cell_name(self, row: int) -> str:
        reader, modality = self.readers[self.reader[row]], self.modalities[self.modality[row]]
        return f"reader {reader} in modality {modality}"

    def cells(self) -> dict[tuple[int, int], Array]:
        """The rows of each (modality, reader)."""
        cell = self.modality * len(self.readers) + self.reader
        # NumPy sorts short integers in linear time.
        order = np.argsort(cell.astype(np.min_scalar_type(int(cell.max(initial=0)))), kind="stable")
        counts = np.bincount(cell)
        used = np.flatnonzero(counts)
        parts = np.split(order, np.cumsum(counts[used])[:-1])
        return {
            divmod(int(each), len(self.readers)): rows
            for each, rows in zip(used, parts, strict=False)
        }

    def require_both_classes(self) -> None:
        if self.truth.all() or not self.truth.any():
            raise InputError(
                f"every case, from row {self.rows[0]} on, is "
                f"{'present' if self.truth[0] else 'absent'}; an ROC curve needs both classes"
            )

    def with_first(self, reference: Any) -> "Table":
        """With this modality before the others."""
        first = place_of("reference", reference, self.modalities)
        order = [first, *(i for i in range(len(self.modalities)) if i != first)]
        names = [self.modalities[i] for i in order]
        return replace(self, modalities=names, modality=np.argsort(order)[self.modality])


class DuplicateError(InputError):
    """Two rows rate one case for one reader and modality."""


def place_of(option: str, name: Any, names: Sequence[Any]) -> int:
    words = [str(each).casefold() for each in names]
    if str(name).casefold() not in words:
        raise InputError(f"{option} is {name!r}; {suggestion(str(name), map(str, names))}")
    return words.index(str(name).casefold())


def _codes(frame: "pd.DataFrame", name: str) -> tuple[Array, Array]:
    if name not in frame:
        return np.zeros(len(frame), np.intp), np.array([1])
    column = frame[name]
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "i":
        # Numbered readers and cases, the usual kind, need no hashing.
        numbers = column.to_numpy(np.intp)
        if (lowest := int(numbers.min())) + len(numbers) > int(numbers.max()):
            used = np.bincount(shifted := numbers - lowest) > 0
            codes = shifted if used.all() else (np.cumsum(used) - 1)[shifted]
            return codes, np.flatnonzero(used) + lowest
    own_order = column.dtype.kind in "iuf" or bool(getattr(column.dtype, "ordered", False))
    codes, found = column.factorize(sort=own_order or name == "case")
    if codes.min() < 0:
        raise InputError(f"row {frame.index[int(codes.argmin())]} has no {name}")
    names = np.asarray(found)
    if own_order or name == "case":
        return codes, names
    order = np.array(sorted(range(len(names)), key=lambda i: natural(names[i])))
    return np.argsort(order)[codes], names[order]


def _numbers(frame: "pd.DataFrame", name: str) -> Floats:
    import pandas as pd

    column = frame[name]
    numeric = column if column.dtype.kind in "biuf" else pd.to_numeric(column, errors="coerce")
    values = numeric.to_numpy(np.float64, na_value=np.nan)
    if not (finite := np.isfinite(values)).all():
        row = int(finite.argmin())
        whose = ", ".join(f"{k} {frame[k].iloc[row]}" for k in ("reader", "case") if k in frame)
        raise InputError(
            f"row {frame.index[row]} ({whose}): {name} is {column.iloc[row]}; give a finite number"
        )
    return values


def _located(frame: "pd.DataFrame", present: Array) -> Array:
    """An absent case has nothing to locate, and its cell may be empty."""
    found = np.zeros(len(frame), bool)
    found[present] = _binary(frame[present], "located") == 1
    return found


def _binary(frame: "pd.DataFrame", name: str) -> Floats:
    values = _numbers(frame, name)
    if (odd := (values != 0) & (values != 1)).any():
        row = int(odd.argmax())
        raise InputError(f"row {frame.index[row]}: {name} is {values[row]:g}; give 0 or 1")
    return values
