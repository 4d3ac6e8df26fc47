"""The keys that turn a study into a search."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from dprime.evaluation.searching.task import Endpoint
from dprime.specs.images import WithFile
from dprime.specs.values import PerAxis, Positive, Side


class SearchKeys(WithFile):
    """The area to search is a rectangle, the pixels that are not zero in `file`, or both."""

    center: tuple[float, float] | None = None
    size: PerAxis[Side] | None = None
    radius: Positive | None = None
    signals: Annotated[int, Field(ge=1, le=100)] = 1
    endpoint: Endpoint | None = None

    @model_validator(mode="after")
    def _center_has_a_size(self) -> Self:
        if self.center and not self.size:
            raise ValueError("center goes with size")
        return self


def with_search_table(data: dict[str, Any]) -> dict[str, Any]:
    """`search = true` stands for a table with no keys."""
    if isinstance(data.get("search"), bool):
        return data | {"search": {} if data["search"] else None}
    return data
