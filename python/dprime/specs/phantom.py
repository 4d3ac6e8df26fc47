"""One scan of a phantom in a spec, with the positions that are given or found."""

import datetime
from typing import Annotated, Self

from pydantic import Field, model_validator

from dprime._support.arguments import Point
from dprime.quality.spectrum import Detrend
from dprime.specs.images import Scan
from dprime.specs.sections import Section
from dprime.specs.values import (
    Name,
    NonNegative,
    Positive,
    Side,
    Slices,
    require_distinct,
)

Centers = Annotated[tuple[tuple[float, float], ...], Field(max_length=1000)]


class NoiseRegions(Section):
    """Uniform squares, in `images` or, if given, in a scan of their own."""

    centers: Centers | None = None
    centers_mm: Centers | None = None
    size: Annotated[Side, Field(ge=32)] = 64
    slices: Slices | None = None
    detrend: Detrend = "quadratic"
    taper: bool | None = None
    fit_band: tuple[NonNegative, Positive] | None = None
    images: Scan | None = None

    @model_validator(mode="after")
    def _placed_once(self) -> Self:
        if self.centers is not None and self.centers_mm is not None:
            raise ValueError("give either centers or centers_mm")
        return self

    def in_pixels(self, spacing: Point) -> list[Point]:
        in_mm = [(y / spacing[0], x / spacing[1]) for y, x in self.centers_mm or ()]
        return [*(self.centers or ()), *in_mm]


class Insert(Section):
    """A `low_contrast` one is taken where it is said to be, and gets a model observer's d'.

    An `optional` one is left out if it cannot be measured.
    """

    name: Name
    center: tuple[float, float] | None = None
    center_mm: tuple[float, float] | None = None
    radius: Positive | None = None
    radius_mm: Positive | None = None
    slices: Slices | None = None
    contrast: float | None = None
    low_contrast: bool = False
    optional: bool = False

    @model_validator(mode="after")
    def _placed_once(self) -> Self:
        for key in ("center", "radius"):
            if (getattr(self, key) is None) == (getattr(self, f"{key}_mm") is None):
                raise ValueError(f"give either {key} or {key}_mm")
        return self

    def in_mm(self, spacing: Point) -> tuple[Point, float]:
        """The centre and the radius."""
        row, column = self.center or (0, 0)
        center = self.center_mm or (row * spacing[0], column * spacing[1])
        return center, self.radius_mm or (self.radius or 0) * spacing[1]


class ScanKeys(Section):
    name: Name | None = None
    date: datetime.date | None = None
    images: Scan | None = None
    noise: NoiseRegions = NoiseRegions()
    inserts: tuple[Insert, ...] | None = None

    @property
    def needs_survey(self) -> bool:
        return self.noise.centers is None and self.noise.centers_mm is None

    @model_validator(mode="after")
    def _named_once(self) -> Self:
        require_distinct("inserts", [insert.name for insert in self.inserts or ()])
        return self


class PhantomScan(ScanKeys):
    """An `optional` scan is left out if it shows no phantom, as an export's topogram does not."""

    images: Scan
    optional: bool = False

    @property
    def noise_images(self) -> Scan:
        return self.noise.images or self.images
