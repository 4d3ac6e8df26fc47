"""Sites with and without a lesion, simulated or the user's own, for models and readers alike."""

import dataclasses
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from dprime import limits
from dprime.ct import Geometry, PedestalPhantom, filter_kernel
from dprime.ct.pedestals import ABSENT_SITES, PATCH, PRESENT_SITES
from dprime.observers.level import RegionMean
from dprime.pixels.geometry import region_box
from dprime.specs.display import WindowStyle
from dprime.specs.images import ImageClasses, WithPositions
from dprime.specs.observers import AnyObserver
from dprime.specs.observers.templates import CrossCorrelatorSpec
from dprime.specs.sections import Section
from dprime.specs.sets import Area
from dprime.specs.signals import Profile, ProfileName
from dprime.specs.values import Name, NonNegative, PerAxis, Positive, Several, Side

#: What stands in the place of a filter's name for the user's own images.
OWN_IMAGES = "images"

SiteCount = Annotated[int, Field(ge=2, le=limits.IMAGES_PER_CONDITION)]


class Simulation(Section):
    present: SiteCount = PRESENT_SITES
    absent: SiteCount = ABSENT_SITES
    filters: Annotated[dict[Name, str | tuple[float, ...]], Field(min_length=1, max_length=32)] = {
        "sharp": "ram-lak",
        "smooth": "smooth",
    }
    patch: Annotated[Side, Field(ge=2)] = PATCH
    size: Side = Geometry.size
    views: Side = Geometry.views
    rays: Side = Geometry.rays
    ray_spacing: Positive = Geometry.ray_spacing
    aperture: NonNegative = Geometry.aperture
    noise_sd: Positive = PedestalPhantom.noise_sd
    background: float = PedestalPhantom.background
    pedestal: float = PedestalPhantom.pedestal
    pedestal_diameter: Positive = PedestalPhantom.pedestal_diameter
    lesion: float = PedestalPhantom.lesion
    lesion_diameter: Positive = PedestalPhantom.lesion_diameter
    grid: Several[int] = PedestalPhantom.grid

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        for site in self.phantom().sites:
            region_box((self.size, self.size), site, self.patch)
        for each in self.filters.values():
            filter_kernel(each, 1)
        if max(self.present, self.absent) > 100 * min(self.present, self.absent):
            raise ValueError("one class has over 100 times the sites of the other")
        return self

    def phantom(self) -> PedestalPhantom:
        def values(model: Any) -> dict[str, Any]:
            return self.model_dump(include={field.name for field in dataclasses.fields(model)})

        return PedestalPhantom(Geometry(**values(Geometry)), **values(PedestalPhantom))


class OwnSignal(Profile):
    profile: ProfileName = "disk"
    diameter: Positive
    contrast: float | None = None


class OwnSites(ImageClasses, WithPositions):
    """One site in each image. Without present images, the signal is inserted."""

    center: tuple[float, float] | None = None
    size: PerAxis[Side] | None = None
    signal: OwnSignal | None = None

    @model_validator(mode="after")
    def _has_a_signal(self) -> Self:
        if self.present is None and not (self.signal and self.signal.contrast):
            raise ValueError("give present images, or a signal with a contrast to insert")
        return self

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if (self.center is not None) + (self.positions is not None) != (self.size is not None):
            raise ValueError("size goes with center or positions; leave them out for whole images")
        return self


class SitesOrArea(OwnSites):
    """For models, which can also take as many sites as fill an area of each image."""

    absent_area: Area | None = None

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if self.absent_area is None:
            return super()._has_one_place()  # type: ignore[no-any-return, operator]
        if self.present or self.center or self.positions:
            raise ValueError("absent_area takes the place of present, center and positions")
        return self


class SiteKeys(Section):
    """Sites, the windows that show them, and the model that judges them."""

    windows: WindowStyle
    simulation: Simulation = Simulation()
    images: OwnSites | None = None
    observer: AnyObserver = CrossCorrelatorSpec.model_validate({})
    region_mean: RegionMean | None = None

    @property
    def filters(self) -> list[str]:
        return [OWN_IMAGES] if self.images else list(self.simulation.filters)

    @model_validator(mode="after")
    def _has_own_window(self) -> Self:
        if self.images is not None and not {"levels", "width"} <= self.windows.model_fields_set:
            raise ValueError("with your own images, give windows.levels and windows.width")
        return self
