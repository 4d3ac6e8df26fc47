"""What a kind of study supplies. Its `report` has `sheets` and `draw`, which read the findings."""

import abc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import pandas as pd

from dprime._support.arguments import Array
from dprime.specs.sections import Spec

S = TypeVar("S", bound=Spec)

Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Findings:
    """`summary`, `conventions` and `premises` are plain sentences.

    The main finding is first in `summary`, and the others follow in the order of their importance.
    """

    tables: dict[str, pd.DataFrame]
    summary: list[str]
    conventions: list[str]
    arrays: dict[str, Array] = field(default_factory=dict)
    premises: list[str] = field(default_factory=list)
    #: Whether the tolerances against a baseline hold, if there is one.
    holds: bool | None = None
    #: What the pixels' values are called in a report's headings.
    unit: str = "pixel value"
    #: The verdicts by set and target, as rows of text under one of headings.
    grid: Sequence[Sequence[str]] = ()


class Study(abc.ABC, Generic[S]):
    """Each process makes one from the spec, and may keep in it whatever its pieces share."""

    #: Each piece in progress takes memory, so further threads go to the pieces' kernels.
    pieces_at_once = 8
    #: Whether pieces call the user's function, which may need the caller's thread, and to be alone.
    calls_function = False

    def __init__(self, spec: S) -> None:
        assert spec.seed is not None, "the runner draws a seed first"
        self.spec, self.seed = spec, spec.seed

    def pieces(self) -> Sequence[Any]:
        """Small picklable descriptions of work that can be done in any order."""
        return []

    def run_piece(self, piece: Any) -> Any:
        """A dataclass of responses or sums, or a list of them."""
        raise NotImplementedError

    def still_holds(self, piece: Any, output: Any) -> bool:
        """Whether what a stopped run stored is what the piece would give now."""
        return True

    @abc.abstractmethod
    def combine(self, outputs: Sequence[Any]) -> Findings:
        """`outputs` is in the order of the pieces."""


def tables_of(rows: Mapping[str, Sequence[Row]]) -> dict[str, pd.DataFrame]:
    """A table for each name that has rows."""
    return {name: pd.DataFrame(own) for name, own in rows.items() if own}


def records(tables: Mapping[str, pd.DataFrame], name: str, **wanted: Any) -> list[Row]:
    """The rows of a table, if there is one, that have the wanted values."""
    rows: list[Any] = tables[name].to_dict("records") if name in tables else []
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def interval(name: str, value: float, reach: float) -> Row:
    return {name: value, "low": value - reach, "high": value + reach}
