"""The images of one method: the user's own or simulated, and slices or volumes."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dprime import limits
from dprime._support import arguments as check
from dprime.specs.images import ImageClasses
from dprime.specs.inputs import ImageSource, PythonObject, opened
from dprime.specs.sections import OrObject, Section
from dprime.specs.textures import Texture
from dprime.specs.values import Name, Positive

#: [row, column] or, in a volume, [slice, row, column].
Place = Annotated[tuple[float, ...], Field(min_length=2, max_length=3)]


def set_label(name: str, strength: float | None, dose: float | None) -> str:
    levels = {"strength": strength, "dose": dose}
    stated = [f"{key} {value:g}" for key, value in levels.items() if value is not None]
    return f"{name} at {' and '.join(stated)}" if stated else name


class Area(Section):
    """A circle of uniform background."""

    center: tuple[float, float]
    radius: Positive


class ImageSet(ImageClasses):
    """The images of one method at one dose. A `background` simulates the absent ones."""

    name: Name = "images"
    dose: Positive | None = None
    process: PythonObject | None = None
    strength: int | float | None = None
    scanned_dose: Positive | None = None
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

    @model_validator(mode="after")
    def _is_a_method(self) -> Self:
        if self.strength is not None and self.process is None:
            raise ValueError("strength is passed to the function in process; give that too")
        if self.scanned_dose and not (self.dose and self.dose <= self.scanned_dose):
            raise ValueError("scanned_dose needs a dose to make, which can be no higher")
        if self.from_twins and (self.present or self.slices_per_case):
            raise ValueError(
                "process and scanned_dose take lesion-free 2-D scans; remove present and "
                "slices_per_case, or process the images beforehand"
            )
        return self

    @property
    def from_twins(self) -> bool:
        return self.process is not None or self.scanned_dose is not None

    @property
    def label(self) -> str:
        return set_label(self.name, self.strength, self.dose)

    @property
    def volumetric(self) -> bool:
        if self.background is None:
            return self.slices_per_case is not None
        return len(check.region_shape("the background's shape", opened(self.background).shape)) == 3
