"""The short form in which a report prints a result table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from dprime.report import words


class Cell(NamedTuple):
    """A line may break between a value and its `limits`, and within neither."""

    value: str
    limits: str = ""


@dataclass(frozen=True)
class Column:
    """A measured value, with the columns of its two `limits` if it has an interval."""

    heading: str
    key: str
    limits: Sequence[str] = ()
    as_percent: bool = False

    numeric = True

    def is_common(self, cells: list[Cell]) -> bool:
        return False

    def cells(self, table: pd.DataFrame) -> list[Cell]:
        if not self.limits:
            text = words.percent if self.as_percent else words.number
            return [Cell(text(float(value))) for value in table[self.key]]
        rows = table[[self.key, *self.limits]].to_numpy(float).tolist()
        texts = (words.with_limits(*row, as_percent=self.as_percent) for row in rows)
        return [Cell(*text.split(" ", 1)) for text in texts]


@dataclass(frozen=True)
class Label(Column):
    """Says what a row is about. One that is the same in every row is printed once, above."""

    spelt: Callable[[Any], str] | None = None
    in_every_row: bool = False
    #: Whether the report says what each value means.
    explained: bool = False

    numeric = False

    def is_common(self, cells: list[Cell]) -> bool:
        return not self.in_every_row and len(set(cells)) == 1 < len(cells)

    def cells(self, table: pd.DataFrame) -> list[Cell]:
        return [Cell(self._text(value)) for value in table[self.key]]

    def _text(self, value: Any) -> str:
        if pd.isna(value) or value == "":
            return words.MISSING
        if self.spelt:
            return self.spelt(value)
        return value if isinstance(value, str) else words.number(value)


INTERVAL = ("low", "high")
OBSERVER = Label("Observer", "observer", spelt=words.observer_label)
VERDICT = Label("Verdict", "verdict", in_every_row=True, explained=True)
STATUS = Label(
    "Status", "status", spelt=lambda text: words.MISSING if text == "ok" else text, explained=True
)


def limits_of(name: str) -> tuple[str, str]:
    return f"{name}_low", f"{name}_high"


@dataclass(frozen=True, eq=False)
class Sheet:
    """The table `name`, or `rows` that are made from it. Without columns it is only linked."""

    name: str
    title: str
    columns: Sequence[Column] = ()
    note: str = ""
    rows: pd.DataFrame | None = None

    def printed(self, table: pd.DataFrame) -> dict[str, Any]:
        """Columns that the table lacks, or that are empty, are left out."""
        rows = table if self.rows is None else self.rows
        common, headings, columns, statuses = [], [], [], list[str]()
        for column in self.columns:
            cells = column.cells(rows) if column.key in rows else []
            if set(cells) <= {Cell(words.MISSING)}:
                continue
            if isinstance(column, Label) and column.explained:
                statuses += [cell.value for cell in cells]
            if column.is_common(cells):
                common.append(f"{column.heading}: {cells[0].value}.")
            else:
                headings.append(column)
                columns.append(cells)
        return {
            "file": f"{self.name}.csv",
            "title": self.title,
            "size": words.counted(len(table), "row"),
            "note": " ".join([*common, self.note]).strip(),
            "statuses": statuses,
            "columns": headings,
            "rows": list(zip(*columns, strict=True)),
        }
