"""The types of a spec's values."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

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


def _listed(value: Any) -> Any:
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
    return value if isinstance(value, list | tuple) else [value]


def _doubled(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value, value]


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if len(set(values)) < len(values):
        raise ValueError("a value is repeated")
    return values


Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
Side = Annotated[int, Field(ge=1, le=limits.IMAGE_SIDE)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
#: One value, a list of different ones, or a range with both ends: {start, stop, step}.
Several = Annotated[
    tuple[T, ...],
    BeforeValidator(_listed),
    Field(min_length=1, max_length=limits.CONDITIONS),
    AfterValidator(_distinct),
]
#: (row, column), or one value for both.
Both = Annotated[tuple[T, T], BeforeValidator(_doubled)]
