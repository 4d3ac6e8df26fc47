"""The spec of a noise-resolution study."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from dprime import limits
from dprime.specs.inputs import File
from dprime.specs.observers import Observers
from dprime.specs.observers.templates import Eye
from dprime.specs.phantom import PhantomScan, ScanKeys
from dprime.specs.sections import Section, Spec
from dprime.specs.values import NonNegative, Positive, Several, require_distinct
from dprime.storage.records import RECORD


class Task(Section):
    """Disks to detect. Without `contrast`, each insert's measured one is used."""

    diameters_mm: Several[Positive] = (2, 3, 5, 7, 10)
    contrast: float | None = None
    eye: Eye = Eye()
    observers: Observers = ()


class Tolerances(Section):
    """How far each measure may be from the baseline's: in per cent, or in the pixels' values."""

    noise_sd_percent: NonNegative = 10
    mean_frequency_percent: NonNegative = 10
    f50_percent: NonNegative = 10
    d_prime_percent: NonNegative = 15
    contrast_percent: NonNegative = 5
    value: NonNegative = 5


class NoiseResolutionSpec(ScanKeys, Spec):
    """Has the keys of one scan, or several `scans`."""

    scans: Annotated[tuple[PhantomScan, ...], Field(max_length=100)] = ()
    left_out: tuple[str, ...] = ()
    task: Task = Task()
    checks: bool = True
    baseline: File | None = None
    tolerances: Tolerances = Tolerances()

    @property
    def all_scans(self) -> list[PhantomScan]:
        if self.scans:
            return [
                scan if scan.name else scan.model_copy(update={"name": f"scan {number}"})
                for number, scan in enumerate(self.scans, start=1)
            ]
        keys: dict[str, Any] = {key: getattr(self, key) for key in ScanKeys.model_fields}
        keys["name"] = self.name or "scan 1"
        return [PhantomScan.model_construct(**keys)]

    @property
    def baseline_folder(self) -> Path:
        assert self.baseline is not None
        return self.baseline.parent if self.baseline.name == RECORD else self.baseline

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        beside = [
            key
            for key, field in ScanKeys.model_fields.items()
            if getattr(self, key) != field.default
        ]
        if bool(self.scans) == (self.images is not None) or (self.scans and beside):
            raise ValueError("give either [images], [noise] and [[inserts]], or each in [[scans]]")
        require_distinct("scans", [scan.name for scan in self.all_scans])
        require_distinct("observers", ["npw", "npwe", *(o.name for o in self.task.observers)])
        count = sum(len(scan.inserts or ()) for scan in self.all_scans) * len(
            self.task.diameters_mm
        )
        limits.require_at_most(count, limits.CONDITIONS, "the number of conditions")
        return self
