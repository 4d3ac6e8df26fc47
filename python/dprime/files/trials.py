"""Tables of forced-choice trials."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dprime.errors import FileFormatError, InputError
from dprime.files import tables
from dprime.files.columns import found_columns, log_unit, plain_name
from dprime.files.ratings import are_truths, as_names, truths
from dprime.files.tables import Header, TableOptions, column, refuse

_ROLES = ("correct", "amplitude", "reader", "modality")
_COUNTS = ("total", "incorrect")
#: What logs of trials hold besides their conditions.
_INCIDENTAL = (
    *("", "trial", "block", "session", "run", "case", "image", "side", "position", "location"),
    *("response", "answer", "choice", "key", "rt", "time", "date"),
)
_TRIALS_IN_A_GROUP = 20


def read_trials(
    source: Path | pd.DataFrame,
    given: Mapping[str, str],
    by: Sequence[str],
    ignore: Sequence[str],
    saved: TableOptions,
    decimal: str | None,
) -> pd.DataFrame:
    """The columns reader, condition, amplitude, trials and correct. `by` are further conditions.

    `attrs["log_unit"]` is the logarithm that the amplitudes' name speaks of, if any.
    """

    def fits(names: Sequence[str]) -> bool:
        return {"amplitude", "correct"} <= set(found_columns(names, _ROLES, given, strict=False))

    wanted = " and ".join(repr(given.get(each, each)) for each in ("amplitude", "correct"))
    try:
        header = Header(fits, f"{wanted}; without amplitudes, use dprime roc")
        cells = tables.read_cells(source, header, saved).drop(
            columns=tables.names_of(ignore), errors="ignore"
        )
        if cells.empty:
            raise InputError("the table has no trials")
        extra = tables.names_of(by)
        names = [name for name in cells.columns if name not in extra]
        found = found_columns(names, _ROLES, given)
        amplitude, correct = (found.get(role, role) for role in ("amplitude", "correct"))
        if set(_COUNTS) & set(given) or not are_truths(column(cells, correct)).all():
            found = found_columns(names, _COUNTS, found | {"correct": correct})
            answers = _counted(cells, found, decimal)
        else:
            answers = {"trials": 1, "correct": truths(column(cells, correct), "correct")}
        labels = [_names(cells, found["modality"])] if "modality" in found else []
        labels += [name + " " + _names(cells, name) for name in extra]
        readers = _names(cells, found["reader"]) if "reader" in found else ""
        table = pd.DataFrame(
            {
                "reader": readers,
                "condition": [", ".join(each) for each in zip(*labels, strict=True)] or "",
                "amplitude": tables.measures(column(cells, amplitude), "the amplitude", decimal),
            }
            | answers
        )
        _require_no_other_conditions(cells, [*found.values(), *extra], table["trials"].sum())
    except InputError as error:
        raise FileFormatError(
            f"{source if isinstance(source, Path) else 'the table'}: {error}"
        ) from None
    table.attrs["log_unit"] = log_unit(amplitude)
    return table[table["trials"] > 0]


def _names(cells: pd.DataFrame, name: str) -> "pd.Series[str]":
    return as_names(column(cells, name)).fillna("none")


def _counted(cells: pd.DataFrame, found: Mapping[str, str], decimal: str | None) -> dict[str, Any]:
    """A row for each level, with its number of right answers, and of trials or of wrong ones."""
    right = column(cells, found["correct"])
    if not set(_COUNTS) & set(found):
        advice = "write 0 or 1, or yes or no; for counts, name the totals with --total"
        refuse(right, ~are_truths(right), "correct", advice)
    counts = {}
    for role in {"correct", *_COUNTS} & set(found):
        own = column(cells, found[role])
        counts[role] = tables.measures(own, role, decimal)
        refuse(own, (counts[role] < 0) | (np.mod(counts[role], 1) != 0), role, "give a count")
    total = counts["correct"] + counts["incorrect"] if "incorrect" in counts else counts["total"]
    refuse(right, counts["correct"] > total, "correct", "that is more than the number of trials")
    return {"trials": total, "correct": counts["correct"]}


def _require_no_other_conditions(cells: pd.DataFrame, used: Sequence[str], trials: float) -> None:
    others = [
        name
        for name, count in cells.nunique().items()
        if name not in used
        and plain_name(str(name)) not in _INCIDENTAL
        and 1 < count <= min(trials / _TRIALS_IN_A_GROUP, len(cells) / 2)
    ]
    if others:
        raise InputError(
            f"the columns {others} tell groups of trials apart. Give --by (by) for each that is a "
            "condition with its own threshold, and --ignore (ignore) for the rest"
        )
