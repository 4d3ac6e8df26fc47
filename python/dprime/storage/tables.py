"""Tables as CSV that reads back exactly, and that a spreadsheet shows as it is."""

import io
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

# A spreadsheet would run text that begins so as a formula. An apostrophe before it keeps it text.
_RISKY = re.compile(r"^(?=\s*[=+\-@]|['\t\r])")
# One that splits at semicolons or tabs misses the quotes, and begins a cell after each of these.
_BREAK = r"(?<=[;\t\r\n])"
_RISKY_WITHIN = re.compile(_BREAK + r"""(?=(?:"|[^\S\t\r\n])*[=+\-@]|')""")
#: The type of a column with apostrophes within its text. In a "str" column, those are the user's.
_GUARDED = "guarded str"


def column_types(table: pd.DataFrame) -> dict[str, str]:
    names = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}
    return {
        str(name): names.get(cells.dtype.kind) or _text_type(cells) for name, cells in table.items()
    }


def _text_type(cells: "pd.Series[Any]") -> str:
    return _GUARDED if any(_RISKY_WITHIN.search(str(cell)) for cell in cells.unique()) else "str"


def _guarded(cell: Any) -> Any:
    return _RISKY_WITHIN.sub("'", _RISKY.sub("'", cell)) if isinstance(cell, str) else cell


def to_csv(table: pd.DataFrame) -> bytes:
    guarded = {
        name: table[name].map(_guarded)
        for name, kind in column_types(table).items()
        if kind in ("str", _GUARDED)
    }
    cells = table.assign(**guarded).rename(columns=_guarded)
    text = cells.to_csv(index=False, lineterminator="\r\n")
    # Excel needs the byte-order mark to read anything but ASCII.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def from_csv(data: bytes, types: Mapping[str, str]) -> pd.DataFrame:
    # NumPy turns text into floats exactly, which not every release of pandas does.
    cells = pd.read_csv(io.BytesIO(data), dtype=str, keep_default_na=False, skip_blank_lines=False)
    cells = cells.rename(columns={_guarded(name): name for name in types})
    return pd.DataFrame({name: _typed(cells[name], kind) for name, kind in types.items()})


def _typed(cells: "pd.Series[str]", kind: str) -> Any:
    if kind == _GUARDED:
        return cells.map(lambda cell: re.sub(f"^'|{_BREAK}'", "", cell))
    if kind == "str":
        return cells.str.removeprefix("'")
    if kind == "bool":
        return cells.str.casefold() == "true"
    return cells.replace("", "nan").to_numpy(str).astype(kind)
