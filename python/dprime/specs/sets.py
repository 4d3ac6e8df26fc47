"""The images of one method: the user's own or simulated, and slices or volumes."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dprime import limits
from dprime._support import arguments as check
from dprime.specs.images import ImageClasses
from dprime.specs.inputs import ImageSource, opened
from dprime.specs.sections import OrObject, Section
from dprime.specs.textures import Texture
from dprime.specs.values import Name, Positive

#: [row, column] or, in a volume, [slice, row, column].
Place = Annotated[tuple[float, ...], Field(min_length=2, max_length=3)]


class Area(Section):
    """A circle of uniform background."""

    center: tuple[float, float]
    radius: Positive


class ImageSet(ImageClasses):
    """The images of one method at one dose. A `background` simulates the absent ones."""

    name: Name = "images"
    dose: Positive | None = None
    absent: ImageSource | None = None  # type: ignore[assignment]
    center: Place | None = None
    absent_places: tuple[tuple[float, float], ...] = ()
    absent_area: Area | None = None
    slices_per_case: Annotated[int, Field(ge=2)] | Literal["all"] | None = None
    slice_mm: Positive | None = None
    background: OrObject[Texture] | None = None
    images: Annotated[int, Field(ge=2, le=limits.IMAGES_PER_CONDITION)] = 200
    seed: Annotated[int, Field(ge=0, lt=2**64)] | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.absent is None) == (self.background is None):
            raise ValueError("give either absent images or a background to simulate")
        if self.background is not None and (self.present or self.slices_per_case):
            raise ValueError("a simulated background has no present images or slices_per_case")
        return self

    @property
    def label(self) -> str:
        return self.name if self.dose is None else f"{self.name} at dose {self.dose:g}"

    @property
    def volumetric(self) -> bool:
        if self.background is None:
            return self.slices_per_case is not None
        return len(check.region_shape("the background's shape", opened(self.background).shape)) == 3
