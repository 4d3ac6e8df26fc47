"""The spec of a noise-resolution study."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from dprime import limits
from dprime.quality.spectrum import Detrend
from dprime.specs.images import Scan
from dprime.specs.observers import Observers
from dprime.specs.observers.templates import Eye
from dprime.specs.sections import Section, Spec
from dprime.specs.values import Name, NonNegative, Positive, Several, Side, require_distinct


class NoiseRegions(Section):
    """Uniform squares, in `images` or, if given, in a scan of their own."""

    centers: Annotated[tuple[tuple[float, float], ...], Field(min_length=1, max_length=1000)]
    size: Annotated[Side, Field(ge=32)] = 64
    detrend: Detrend = "quadratic"
    taper: bool = False
    fit_band: tuple[NonNegative, Positive] | None = None
    images: Scan | None = None


class Insert(Section):
    name: Name
    center: tuple[float, float]
    radius: Positive
    contrast: float | None = None


class Task(Section):
    """Disks to detect. Without `contrast`, each insert's measured one is used."""

    diameters_mm: Several[Positive] = (2, 3, 5, 7, 10)
    contrast: float | None = None
    eye: Eye = Eye()
    observers: Observers = ()


class NoiseResolutionSpec(Spec):
    images: Scan
    noise: NoiseRegions
    inserts: tuple[Insert, ...] = ()
    task: Task = Task()

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        require_distinct("inserts", [insert.name for insert in self.inserts])
        require_distinct("observers", ["npw", "npwe", *(o.name for o in self.task.observers)])
        count = len(self.inserts) * len(self.task.diameters_mm)
        limits.require_at_most(count, limits.CONDITIONS, "the number of conditions")
        return self
