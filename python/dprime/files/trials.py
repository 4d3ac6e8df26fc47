"""Tables of forced-choice trials."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from dprime.errors import FileFormatError, InputError
from dprime.files import tables
from dprime.files.columns import found_columns, plain_name
from dprime.files.ratings import as_names, truths
from dprime.files.tables import Header, TableOptions, column

_ROLES = ("correct", "amplitude", "reader", "modality")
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
    """The columns reader, condition, amplitude and correct. `by` are further conditions."""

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
        found = found_columns([name for name in cells.columns if name not in extra], _ROLES, given)
        _require_no_other_conditions(cells, [*found.values(), *extra])
        labels = [name + " " + as_names(column(cells, name)).fillna("none") for name in extra]
        labels[:0] = [
            as_names(column(cells, found[role])).fillna("none")
            for role in {"modality"} & set(found)
        ]
        readers = (
            as_names(column(cells, found["reader"])).fillna("none") if "reader" in found else ""
        )
        return pd.DataFrame(
            {
                "reader": readers,
                "condition": [", ".join(each) for each in zip(*labels, strict=True)] or "",
                "amplitude": tables.measures(
                    column(cells, found.get("amplitude", "amplitude")), "the amplitude", decimal
                ),
                "correct": truths(column(cells, found.get("correct", "correct")), "correct"),
            }
        )
    except InputError as error:
        raise FileFormatError(
            f"{source if isinstance(source, Path) else 'the table'}: {error}"
        ) from None


def _require_no_other_conditions(cells: pd.DataFrame, used: Sequence[str]) -> None:
    others = [
        name
        for name, count in cells.nunique().items()
        if name not in used
        and plain_name(str(name)) not in _INCIDENTAL
        and 1 < count <= len(cells) / _TRIALS_IN_A_GROUP
    ]
    if others:
        raise InputError(
            f"the columns {others} tell groups of trials apart. Give --by (by) for each that is a "
            "condition with its own threshold, and --ignore (ignore) for the rest"
        )
