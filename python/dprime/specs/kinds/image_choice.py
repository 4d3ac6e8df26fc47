"""The spec of a forced choice among the user's own images."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from dprime._support.messages import suggestion
from dprime.observers.level import RegionMean
from dprime.specs.inputs import ImageSource
from dprime.specs.kinds.experiment import ExperimentSpec, FieldDisplay, Zoom
from dprime.specs.observers import AnyObserver
from dprime.specs.observers.templates import NpweSpec
from dprime.specs.sections import with_common_keys
from dprime.specs.sites import OwnSites
from dprime.specs.values import Name, require_distinct


class ChoiceSet(OwnSites):
    """The images of one method."""

    name: Name = "images"
    present: ImageSource


class ImageChoiceSpec(ExperimentSpec):
    sets: Annotated[tuple[ChoiceSet, ...], Field(min_length=1, max_length=32)]
    alternatives: Annotated[int, Field(ge=2, le=9)] = 2
    practice: Annotated[int, Field(ge=0)] | None = None
    zoom: Zoom = 4
    presentation: FieldDisplay = FieldDisplay()
    observer: AnyObserver = NpweSpec.model_validate({})
    region_mean: RegionMean | None = None
    reference: Name | None = None
    paired: bool = False
    margin: Annotated[float, Field(ge=0, le=0.5)] | None = None

    display_key = "presentation"

    @classmethod
    def prepared(cls, data: dict[str, Any]) -> dict[str, Any]:
        return with_common_keys(data)

    def free_keys(self) -> set[str]:
        return super().free_keys() | {"reference", "paired", "margin"}

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.sets]

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        require_distinct("sets", self.names)
        if self.reference not in (None, *self.names):
            hint = suggestion(str(self.reference), self.names)
            raise ValueError(f"reference is {self.reference!r}; {hint}")
        return self
