"""The keys of a simulated background that is a sum of parts, perhaps seen as Poisson counts."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from dprime._support.arguments import Point, Shape
from dprime.noise import LumpyBackground, Noise, PoissonCounts, PowerLawNoise, WhiteNoise
from dprime.specs.sections import Section
from dprime.specs.values import Positive, Side, doubled

#: One side of a square, [rows, columns], or [slices, rows, columns].
Sides = Annotated[tuple[Side, ...], BeforeValidator(doubled), Field(min_length=2, max_length=3)]


class WhitePart(Section):
    kind: Literal["white"]
    sd: Positive

    def build(self, shape: Shape, spacing: Point | None) -> Noise:
        return WhiteNoise(self.sd, shape)


class PowerLawPart(Section):
    kind: Literal["power-law"]
    beta: float
    k: Positive = PowerLawNoise.k
    parent: Side | tuple[Side, ...] | None = None

    def build(self, shape: Shape, spacing: Point | None) -> Noise:
        return PowerLawNoise(self.beta, shape, self.parent, self.k, spacing=spacing)


class LumpyPart(Section):
    kind: Literal["lumpy"]
    density: Positive
    amplitude: float
    sigma: Positive

    def build(self, shape: Shape, spacing: Point | None) -> Noise:
        return LumpyBackground(self.density, self.amplitude, self.sigma, shape)


class Counts(Section):
    gain: Positive = PoissonCounts.gain
    offset: float = PoissonCounts.offset


Part = Annotated[WhitePart | PowerLawPart | LumpyPart, Field(discriminator="kind")]


class Texture(Section):
    shape: Sides
    parts: Annotated[tuple[Part, ...], Field(min_length=1, max_length=16)]
    level: float = 0
    spacing_mm: tuple[Positive, ...] | None = None
    counts: Counts | None = None

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        if self.spacing_mm is not None and len(self.spacing_mm) != len(self.shape):
            raise ValueError("give one value of spacing_mm for each side of shape")
        for each in self.parts:
            each.build(self.shape, self.spacing_mm)
        return self
