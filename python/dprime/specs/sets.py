"""The images of one method: the user's own or simulated, and slices or volumes."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dprime import limits
from dprime._support.arguments import Array, Point, Shape
from dprime._support.shared import CACHES, shared
from dprime.cases.backgrounds import Generated
from dprime.errors import InputError
from dprime.files.cases import CaseSlices, open_cases
from dprime.files.positions import Positions
from dprime.files.reading import in_slabs
from dprime.files.regions import Cut
from dprime.files.volume import Volume
from dprime.specs.images import ImageClasses
from dprime.specs.sections import OrObject, Section
from dprime.specs.sources import ImageSource, opened
from dprime.specs.textures import Texture
from dprime.specs.values import Name, Positive

_BATCH_PIXELS = 1 << 20


class Area(Section):
    """A circle of uniform background."""

    center: tuple[float, float]
    radius: Positive


class ImageSet(ImageClasses):
    """The images of one method at one dose. A `background` simulates the absent ones."""

    name: Name = "images"
    dose: Positive | None = None
    absent: ImageSource | None = None  # type: ignore[assignment]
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
        return len(Generated(self.background.value).shape) == 3

    def seeded(self, seed: int) -> Self:
        """A simulated set takes this seed, unless it has its own."""
        if self.background is None or self.seed is not None:
            return self
        copy = self.model_copy(update={"seed": seed})
        vars(copy).pop(CACHES, None)
        return copy

    def scanned(self, key: str) -> Volume | None:
        return None if key == "background" else super().scanned(key)

    def volume(self, key: str) -> Volume:
        return (
            self.stacked(key).volume if self.background or self.volumetric else super().volume(key)
        )

    @shared(keep=2)
    def stacked(self, key: str) -> CaseSlices:
        if self.background is not None:
            return self._simulated(Generated(self.background.value))
        each = None if self.slices_per_case == "all" else self.slices_per_case
        return open_cases(opened(getattr(self, key)), each, **self.options(key))

    def _simulated(self, source: Generated) -> CaseSlices:
        *depth, rows, columns = source.shape
        step, total = math.prod(depth), self.images * math.prod(depth)

        def slab(start: int, stop: int) -> Array:
            first = start // step
            fields = source.sample(-(-stop // step) - first, self.seed or 0, first)
            return fields.reshape(-1, rows, columns)[start - first * step :][: stop - start]

        def read(numbers: Sequence[int]) -> Iterator[tuple[int, Array]]:
            return in_slabs(numbers, step * max(1, _BATCH_PIXELS // math.prod(source.shape)), slab)

        sides = getattr(self.background, "spacing_mm", None) or getattr(
            source.background, "spacing", None
        )
        volume = Volume(
            files=(),
            total=total,
            shape=(rows, columns),
            spacing=self.spacing_mm or (sides and sides[-2:]),
            read=read,
            name="the background",
            simulated=True,
            slice_mm=sides[0] if sides and depth else None,
        )
        runs = [range(start, start + step) for start in range(0, total, step)]
        return CaseSlices(volume, runs, runs)

    def voxel(self) -> Point:
        """Its sides in pixel widths. Where no spacing at all is known, it is a cube."""
        volume = self.volume("absent")
        if (through := self.slice_mm or volume.slice_mm) is None and volume.spacing is None:
            return 1.0, 1.0, 1.0
        if volume.spacing is None:
            raise InputError(f"{volume.name} does not give its pixel size; give spacing_mm")
        if through is None:
            raise InputError(f"{volume.name} has no even step between its slices; give slice_mm")
        return through / volume.spacing[1], volume.spacing[0] / volume.spacing[1], 1.0

    def classes(self) -> list[CaseSlices]:
        return [self.stacked(key) for key in ("absent", "present")[: len(self.volumes())]]

    def cuts(self, place: Point | Positions, size: Shape) -> list[Cut]:
        if len(size) == 2:
            return super().cuts(place, size)
        classes = self.classes()
        if not isinstance(place, Positions):
            return [each.cut(itertools.repeat(place), size) for each in classes]
        listed = self.lesions(place)
        # A place in a whole volume is the same in any other, but one in a long scan is not.
        lesions = classes[-1].within_scans(listed[-1])
        centers = [at if self.slices_per_case == "all" else at[1:] for _, at in lesions]
        return [
            Cut.through(each.volume, each.within_scans(own), size)
            if own
            else each.cut(itertools.cycle(centers), size)
            for each, own in zip(classes, listed, strict=True)
        ]
