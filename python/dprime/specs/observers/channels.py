"""The Hotelling observer, with one model for each family of channels."""

import re
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from dprime import channels, limits
from dprime._support.arguments import Array
from dprime._support.messages import suggestion
from dprime.specs.images import WithFile
from dprime.specs.inputs import ImageSource, PythonObject
from dprime.specs.observers.base import ObserverSpec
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


class Family(HotellingSpec):
    """The settings that are left out are filled in from the preset."""

    preset: str
    make: ClassVar[Callable[..., Array]]

    @classmethod
    def prepared(cls, data: dict[str, Any]) -> dict[str, Any]:
        presets = _PRESETS[cls.model_fields["channels"].default]
        if (preset := str(data.get("preset", next(iter(presets))))) not in presets:
            raise ValueError(f"preset is {preset!r}; {suggestion(preset, presets)}")
        return super().prepared({"preset": preset, **presets[preset]} | data)


class LaguerreGauss(Family):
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

    def _at(self, zoom: float) -> dict[str, Any]:
        return {"width_pixels": self.width_pixels and self.width_pixels * zoom}


class DifferenceOfGaussians(Family):
    make = channels.difference_of_gaussians
    channels: Literal["difference-of-gaussians"] = "difference-of-gaussians"
    sigma: Positive
    alpha: Positive
    q: Positive
    count: ChannelCount
    first: int

    def _at(self, zoom: float) -> dict[str, Any]:
        return {"sigma": self.sigma / zoom}


class _Bands(Family):
    edges: tuple[float, ...]

    def _at(self, zoom: float) -> dict[str, Any]:
        return {"edges": tuple(edge / zoom for edge in self.edges)}


class Gabor(_Bands):
    make = channels.gabor
    channels: Literal["gabor"] = "gabor"
    angles: ChannelCount
    phases: int


class SquareBands(_Bands):
    make = channels.square_bands
    channels: Literal["square-bands"] = "square-bands"


class ChannelFile(HotellingSpec, WithFile):
    channels: Literal["file"] = "file"
    file: ImageSource


class ChannelFunction(HotellingSpec):
    """A family from Python: a function that asks for a target's facts, and returns the bank."""

    channels: Literal["function"] = "function"
    view: View = "volumetric"
    function: PythonObject
