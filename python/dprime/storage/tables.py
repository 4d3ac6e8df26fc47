"""Tables as CSV that reads back exactly, and that a spreadsheet shows as it is."""

import io
from collections.abc import Mapping
from typing import Any

import pandas as pd

# A spreadsheet would run text that begins so as a formula. An apostrophe before it keeps it text.
_RISKY = r"^(?=\s*[=+\-@]|['\t\r])"


def column_types(table: pd.DataFrame) -> dict[str, str]:
    names = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}
    return {str(name): names.get(table[name].dtype.kind, "str") for name in table}


def to_csv(table: pd.DataFrame) -> bytes:
    guarded = {
        name: table[name].astype(object).replace(_RISKY, "'", regex=True)
        for name, kind in column_types(table).items()
        if kind == "str"
    }
    text = table.assign(**guarded).to_csv(index=False, lineterminator="\r\n")
    # Excel needs the byte-order mark to read anything but ASCII.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def from_csv(data: bytes, types: Mapping[str, str]) -> pd.DataFrame:
    # NumPy turns text into floats exactly, which not every release of pandas does.
    cells = pd.read_csv(io.BytesIO(data), dtype=str, keep_default_na=False, skip_blank_lines=False)
    return pd.DataFrame({name: _typed(cells[name], kind) for name, kind in types.items()})


def _typed(cells: "pd.Series[str]", kind: str) -> Any:
    if kind == "str":
        return cells.str.removeprefix("'")
    if kind == "bool":
        return cells.str.casefold() == "true"
    return cells.replace("", "nan").to_numpy(str).astype(kind)
