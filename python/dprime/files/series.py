"""The stacks of images that one path can hold, and the choice among them."""

import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from dprime._support.arguments import Point, Shape
from dprime._support.messages import tidy
from dprime.errors import FileFormatError, InputError, InputTypeError
from dprime.files.technique import Technique
from dprime.files.volume import Volume

#: A series' number, name or description; a list of them; or "all".
Choice = int | str | Sequence[int | str] | None

#: The axis of a named array along which its images lie.
ImageAxis = Literal["first", "last"]
#: What is read as it was up to format 2: the axes and the names of series, by which a stored spec
#: chose its images, or all that an experiment's stimuli depend on.
Earlier = Literal["choices", "stimuli"]

_MOST_LISTED = 30


@dataclass(frozen=True)
class Series:
    """A DICOM series, or the arrays of one name. `open` checks that it can be read.

    The parts of a series that holds unlike images are named "3-1", "3-2" and so on.
    """

    name: str
    description: str
    count: int
    shape: Shape
    example: Path
    open: Callable[[], Sequence[Volume]]
    spacing: Point | None = None
    technique: Technique = Technique()  # noqa: RUF009  # a tuple
    #: What sets a part apart from the rest of its series.
    distinction: str = ""
    in_colour: bool = False

    def __str__(self) -> str:
        title = f"series {self.name}" + (f" {self.description!r}" if self.description else "")
        size = "{} x {} pixels".format(*self.shape)
        facts = [self.distinction, size, str(self.technique), f"such as {self.example}"]
        return f"{self.count} image{'s' * (self.count > 1)} of {title}: " + "; ".join(
            filter(None, facts)
        )


def chosen(found: Sequence[Series], choice: Choice, where: Path) -> list[Series]:
    if choice is None and len(found) > 1:
        raise FileFormatError(
            f"{where} holds {len(found)} series. Give `series`, with the number, name or "
            f'description of one, a list of them, or "all" to join them:{_listing(found)}'
        )
    if choice is None or (isinstance(choice, str) and choice == "all"):
        return list(found)
    wanted = list(choice) if np.ndim(choice) else [choice]  # type: ignore[arg-type]
    if not wanted or not all(isinstance(each, str | numbers.Integral) for each in wanted):
        raise InputTypeError(f"series is {choice!r}; give a number, a name or a list of them")
    picked = [_one(found, str(each), where) for each in wanted]
    if len({each.name for each in picked}) < len(picked):
        raise InputError(f"series is {choice!r}, which names one series twice")
    return picked


def _one(found: Sequence[Series], name: str, where: Path) -> Series:
    words = tidy(name).casefold()
    matches = (
        [each for each in found if each.name == name.removeprefix("/")]
        or [each for each in found if each.name.rpartition("-")[0] == name]
        or [each for each in found if words in (each.description.casefold(), each.name.casefold())]
    )
    if not matches:
        raise InputError(f"{where} has no series {name!r}; it holds:{_listing(found)}")
    if len(matches) > 1:
        raise InputError(
            f"{len(matches)} series in {where} answer to {name!r}. Give one of these names, such "
            f"as {matches[0].name!r}, or a list to join them:{_listing(matches)}"
        )
    return matches[0]


def _listing(found: Sequence[Series]) -> str:
    more = ["and more, which `dprime info` lists"] * (len(found) > _MOST_LISTED)
    return "".join(f"\n  {each}" for each in [*found[:_MOST_LISTED], *more])
