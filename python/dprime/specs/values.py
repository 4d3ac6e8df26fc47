"""The types of a spec's values."""

import itertools
import re
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from dprime import limits
from dprime.errors import InputError

T = TypeVar("T")


def require_distinct(what: str, names: Sequence[Any]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"two {what} are both {name!r}; give each its own name")
        seen.add(name)


def listed(value: Any) -> Any:
    if isinstance(value, dict):
        start, stop, step = (value.get(key) for key in ("start", "stop", "step"))
        if not (
            isinstance(start, int | float)
            and isinstance(stop, int | float)
            and isinstance(step, int | float)
            and len(value) == 3
            and step > 0
        ):
            raise ValueError("a range needs the numbers start, stop and step, with step above 0")
        limits.require_at_most((stop - start) // step, limits.CONDITIONS, "the range's length")
        return [round(start + i * step, 10) for i in range(int((stop - start) / step + 1e-9) + 1)]
    if isinstance(value, np.ndarray | range):
        value = np.ravel(value).tolist()
    return value if isinstance(value, list | tuple) else [value]


def doubled(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value, value]


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if len(set(values)) < len(values):
        raise ValueError("a value is repeated")
    return values


def slice_numbers(text: str) -> list[int]:
    """The numbers of a text such as "3, 16-30", in which a run has both of its ends."""
    numbers: list[int] = []
    for part in text.split(","):
        run = re.fullmatch(r"\s*(\d+)\s*(?:(?:-|\N{EN DASH}|to)\s*(\d+)\s*)?", part)
        if run is None or int(run[2] or run[1]) < int(run[1]):
            raise ValueError('give slices from 0, as in "16-30" or "3, 16-30", with both ends')
        first, last = int(run[1]), int(run[2] or run[1])
        count = len(numbers) + last - first
        limits.require_at_most(count, limits.IMAGES_PER_CONDITION, "the number of slices")
        numbers += range(first, last + 1)
    return sorted(set(numbers))


def slice_text(numbers: Sequence[int]) -> str:
    """Rising numbers, as `slice_numbers` reads them."""
    groups = itertools.groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    runs = ([number for _, number in group] for _, group in groups)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _as_slice_text(value: Any) -> str:
    if isinstance(value, list | tuple) and len(value) == 2:
        first, last = value
        if isinstance(first, int) and isinstance(last, int) and last > first + 1:
            raise ValueError(
                f'[{first}, {last}] could mean a run or two slices; write "{first}-{last}" or '
                f'"{first}, {last}"'
            )
    return slice_text(slice_numbers(",".join(map(str, listed(value)))))


Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
Side = Annotated[int, Field(ge=1, le=limits.IMAGE_SIDE)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
#: One value, a list of different ones, or a range with both ends: {start, stop, step}.
Several = Annotated[
    tuple[T, ...],
    BeforeValidator(listed),
    Field(min_length=1, max_length=limits.CONDITIONS),
    AfterValidator(_distinct),
]
#: (row, column), or one value for both.
PerAxis = Annotated[tuple[T, T], BeforeValidator(doubled)]
#: Numbers of slices, counted from 0, which are kept as a text such as "3, 16-30".
Slices = Annotated[str, BeforeValidator(_as_slice_text)]
#: A series' number, name or description, a list of them, or "all".
SeriesChoice = int | str | tuple[int | str, ...]
#: A name in a table, which a spec may write as a number.
Label = Annotated[Name, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
Names = Annotated[tuple[Label, ...], BeforeValidator(listed)]
