"""The Hotelling observer, with one model for each family of channels."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from dprime import channels, limits
from dprime._support.arguments import Array
from dprime._support.messages import suggestion
from dprime.errors import InputError
from dprime.observers import Hotelling, Target
from dprime.observers.own import told
from dprime.pixels.geometry import middle, offsets
from dprime.specs.images import WithFile
from dprime.specs.observers.base import ObserverSpec
from dprime.specs.sources import ImageSource, PythonObject
from dprime.specs.values import Positive

ChannelCount = Annotated[int, Field(ge=1, le=limits.CHANNELS)]

View = Literal["volumetric", "multi-slice", "single-slice"]

WIDTH_KEYS = ("width_diameters", "width_radii", "width_pixels")

#: The channels of Burgess and Judy (2007).
PAPER_WIDTH_RADII, PAPER_COUNT = 0.8, 6

_PRESETS = channels.PRESETS | {
    "laguerre-gauss": {
        "diameter": {"width_diameters": 1.0, "count": 5},
        "burgess-judy": {"width_diameters": PAPER_WIDTH_RADII / 2, "count": PAPER_COUNT},
        "lcd-ct": {"width_diameters": 2 / 3, "count": 5},
    }
}


def with_width_unit(data: dict[str, Any], key: str) -> dict[str, Any]:
    """A plain `width` stands for `key`."""
    if sum(data.get(each) is not None for each in ("width", *WIDTH_KEYS)) > 1:
        raise ValueError(f"give the width once, as one of {', '.join(WIDTH_KEYS)}")
    return {key if own == "width" else own: value for own, value in data.items()}


class HotellingSpec(ObserverSpec):
    kind: Literal["hotelling"] = "hotelling"
    channels: str
    view: View = "multi-slice"

    def bank(self, target: Target) -> Array:
        raise NotImplementedError

    def build(self, target: Target) -> Hotelling:
        by_slice = len(target.shape) == 3 and self.view != "volumetric"
        return Hotelling((self._in_slices if by_slice else self.bank)(target), self.internal_noise)

    def _in_slices(self, target: Target) -> Array:
        """The slice nearest to the centre, and perhaps all within three quarters of the radius."""
        center = target.center or middle(target.shape)
        away = np.abs(offsets(target.shape, center, target.spacing)[0].ravel())
        nearest = int(away.argmin())
        near = np.flatnonzero(away <= max(away[nearest], 0.375 * target.diameter)).tolist()
        signal = None if target.signal is None else target.signal[nearest]
        plane = replace(target, shape=target.shape[1:], signal=signal, center=center[1:], spacing=1)
        chosen = near if self.view == "multi-slice" else nearest
        return channels.multi_slice(self.bank(plane), target.shape[0], chosen)

    def settings(self) -> dict[str, Any]:
        shared = {"preset", *HotellingSpec.model_fields}
        return self.model_dump(mode="json", exclude=shared, exclude_none=True)

    def settings_text(self) -> str:
        return ", ".join(
            f"{key.replace('_', ' in ', key.startswith('width_'))} "
            f"{value if isinstance(value, str) else np.round(value, 4).tolist()}"
            for key, value in self.settings().items()
        )

    def details(self) -> str:
        family = re.sub("laguerre|gauss|gabor", lambda name: name[0].title(), self.channels)
        return f", with {family} channels ({self.settings_text()})"


class _Family(HotellingSpec):
    """The settings that are left out are filled in from the preset."""

    preset: str
    make: ClassVar[Callable[..., Array]]

    @classmethod
    def prepared(cls, data: dict[str, Any]) -> dict[str, Any]:
        presets = _PRESETS[cls.model_fields["channels"].default]
        if (preset := str(data.get("preset", next(iter(presets))))) not in presets:
            raise ValueError(f"preset is {preset!r}; {suggestion(preset, presets)}")
        return super().prepared({"preset": preset, **presets[preset]} | data)

    def bank(self, target: Target) -> Array:
        if len(target.shape) == 3:
            raise InputError('these channels are 2-D; give view = "multi-slice" or "single-slice"')
        return type(self).make(target.shape, **self.settings(), center=target.center)


class LaguerreGauss(_Family):
    channels: Literal["laguerre-gauss"] = "laguerre-gauss"
    view: View = "volumetric"
    width_diameters: Positive | None = None
    width_radii: Positive | None = None
    width_pixels: Positive | None = None
    count: ChannelCount

    @classmethod
    def prepared(cls, data: dict[str, Any]) -> dict[str, Any]:
        other_unit = {"width_diameters": None} if data.keys() & WIDTH_KEYS else {}
        return super().prepared(other_unit | with_width_unit(data, "width_diameters"))

    def bank(self, target: Target) -> Array:
        diameters = self.width_diameters or (self.width_radii or 0) / 2
        width = self.width_pixels or diameters * target.diameter
        return channels.laguerre_gauss(
            target.shape, width, self.count, center=target.center, spacing=target.spacing
        )


class DifferenceOfGaussians(_Family):
    make = channels.difference_of_gaussians
    channels: Literal["difference-of-gaussians"] = "difference-of-gaussians"
    sigma: Positive
    alpha: Positive
    q: Positive
    count: ChannelCount
    first: int


class Gabor(_Family):
    make = channels.gabor
    channels: Literal["gabor"] = "gabor"
    edges: tuple[float, ...]
    angles: ChannelCount
    phases: int


class SquareBands(_Family):
    make = channels.square_bands
    channels: Literal["square-bands"] = "square-bands"
    edges: tuple[float, ...]


class ChannelFile(HotellingSpec, WithFile):
    channels: Literal["file"] = "file"
    file: ImageSource

    def bank(self, target: Target) -> Array:
        return self.stack()


class ChannelFunction(HotellingSpec):
    """A family from Python: a function that asks for a target's facts, and returns the bank."""

    channels: Literal["function"] = "function"
    view: View = "volumetric"
    function: PythonObject

    def bank(self, target: Target) -> Array:
        return np.asarray(self.function.value(**told(self.function.value, target)))
