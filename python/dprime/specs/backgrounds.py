"""The backgrounds and signals of Burgess and Judy (2007), for models and readers alike."""

import math
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator

from dprime import limits
from dprime._support.arguments import Shape
from dprime.errors import InputError
from dprime.noise import PowerLawNoise
from dprime.specs.images import Scan, WithFile
from dprime.specs.inputs import PythonObject
from dprime.specs.sections import OrObject, Section, form
from dprime.specs.signals import Profile
from dprime.specs.textures import Texture
from dprime.specs.values import Count, Names, NonNegative, PerAxis, Positive, Several, Side

_USUAL_SIZE = 128, 128

Beta = Annotated[float, Field(ge=-5, le=5)]


class PowerLaw(Section):
    """Without `k`, `reference_beta` gets the pixel SD `region_sd` within the central `region`, and
    every other exponent the same Hotelling threshold at `matched_diameter`.
    """

    betas: Several[Beta] = (1.5, 2, 2.5, 3, 3.5)
    shape: PerAxis[Side] = (512, 512)
    parent: PerAxis[Side] | None = None
    dc_factor: NonNegative = PowerLawNoise.dc_factor
    k: Positive | None = None
    reference_beta: Beta = 3
    region: Annotated[Side, Field(ge=2)] = 192
    region_sd: Positive = 790
    matched_diameter: Positive = 32

    def unit(self, beta: float) -> PowerLawNoise:
        """The noise with k = 1."""
        return PowerLawNoise(beta, self.shape, self.parent, dc_factor=self.dc_factor)

    @property
    def region_shape(self) -> Shape:
        return min(self.region, self.shape[0]), min(self.region, self.shape[1])


def _noise_form(given: Any) -> str:
    summed = isinstance(given, Texture) or (isinstance(given, dict) and "parts" in given)
    return "texture" if summed else form(given)


AnyNoise = Annotated[
    Annotated[PowerLaw, Tag("keys")]
    | Annotated[Texture, Tag("texture")]
    | Annotated[PythonObject, Tag("object")],
    Discriminator(_noise_form),
]


class OwnBackgrounds(Scan):
    """A region about each centre of each image. With neither centres nor size, the whole images.

    A `mask` is filled with as many patches as fit.
    """

    centers: tuple[tuple[float, float], ...] = ()
    size: PerAxis[Side] | None = None
    mask: WithFile | None = None
    groups: Names = ()
    group_size: Count | None = None
    #: An experiment of format 1 ignored a size that had no centres.
    whole: bool = Field(default=False, repr=False)

    @classmethod
    def prepared(cls, data: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(mask := data.get("mask"), dict | WithFile | None):
            data = data | {"mask": {"file": mask}}
        return {"size": _USUAL_SIZE} | data if data.get("centers") or mask is not None else data

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if (self.mask and self.centers) or (self.groups and self.group_size):
            raise ValueError("give either mask or centers, and either groups or group_size")
        return self


def surroundings(shape: Shape, diameter: float) -> Shape:
    """The size of the part of a field that lies around a signal."""
    side = max(64, math.ceil(diameter) + 16)
    return min(side, shape[0]), min(side, shape[1])


class SignalSpec(Profile):
    diameters: Several[Positive] = (8, 16, 32, 64, 96, 128)

    def require_fit(self, shape: Shape) -> None:
        if max(self.diameters) > min(shape):
            raise InputError(
                f"signal.diameters reaches {max(self.diameters):g}, which does not fit in fields "
                f"of {shape[0]} x {shape[1]}"
            )


class FieldKeys(Section):
    """Signals of several sizes in the middle of fields. `backgrounds` replaces `noise`."""

    noise: AnyNoise = PowerLaw()
    backgrounds: OrObject[OwnBackgrounds] | None = None
    signal: SignalSpec = SignalSpec()

    @property
    def power_law(self) -> PowerLaw | None:
        chosen = self.backgrounds or self.noise
        return chosen if isinstance(chosen, PowerLaw) else None

    @property
    def betas(self) -> list[float | None]:
        """The exponent of each of the study's backgrounds, if it has one."""
        return [float(beta) for beta in self.power_law.betas] if self.power_law else [None]

    def level_region(self, shape: Shape) -> Shape:
        """The size of the central part of a field whose mean is shifted to zero."""
        return self.power_law.region_shape if self.power_law else shape

    @model_validator(mode="after")
    def _signals_fit(self) -> Self:
        count = len(self.betas) * len(self.signal.diameters)
        limits.require_at_most(count, limits.CONDITIONS, "the number of conditions")
        if self.power_law:
            self.signal.require_fit(self.power_law.shape)
        return self
