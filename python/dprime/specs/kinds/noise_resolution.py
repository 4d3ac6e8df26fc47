"""The spec of a noise-resolution study."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from dprime import limits
from dprime._support.messages import concerning
from dprime.errors import InputError
from dprime.specs.observers import Observers
from dprime.specs.observers.templates import Eye
from dprime.specs.phantom import NoPhantomError, PhantomScan, ScanKeys, left_out_because, surveyed
from dprime.specs.sections import Section, Spec
from dprime.specs.sources import File
from dprime.specs.values import NonNegative, Positive, Several, require_distinct
from dprime.storage.records import RECORD, read_record

FOUND_SPEC = "spec.toml"
_FOUND_HEADING = """\
# What dprime found. Correct it as you need, and then: dprime run spec.toml --out ANOTHER_FOLDER
# Positions are [row, column] in pixels, and slices count from 0.

"""
#: The tables of a baseline that are compared.
COMPARED = ("noise", "inserts", "detectability", "low_contrast")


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

    def files(self, key: str) -> Sequence[Path]:
        """Those of the baseline."""
        record = read_record(self.baseline_folder / RECORD)
        if record["kind"] != self.kind:
            raise InputError(
                f"the baseline {self.baseline} is a {record['kind']} study; give a phantom's"
            )
        names = [f"{name}.csv" for name in COMPARED if name in record["tables"]]
        return [self.baseline_folder / name for name in names]

    @property
    def baseline_folder(self) -> Path:
        assert self.baseline is not None
        return self.baseline.parent if self.baseline.name == RECORD else self.baseline

    def fitted_to_images(self) -> Self:
        """With what a survey finds in the place of the positions that are not given."""
        if self.baseline:
            self.files("baseline")  # a wrong folder is reported before the work
        if self.images:
            with concerning(self.images.volume("path").name):
                return self.model_copy(update=surveyed(self.all_scans[0]))
        scans, left_out = [], list(self.left_out)
        for scan in self.all_scans:
            try:
                with concerning(str(scan.name)):
                    scans.append(scan.model_copy(update=surveyed(scan)))
            except NoPhantomError as error:
                if not scan.optional:
                    raise
                left_out.append(
                    left_out_because(str(scan.name), str(error).removeprefix(f"{scan.name}: "))
                )
        if not scans:
            raise InputError("\n  ".join(["no series can be measured:", *left_out]))
        return self.model_copy(update={"scans": tuple(scans), "left_out": tuple(left_out)})

    def documents(self, stated: Spec) -> dict[str, bytes]:
        import tomlkit

        assert isinstance(stated, NoiseResolutionSpec)
        if not any(scan.needs_survey for scan in stated.all_scans):
            return {}
        keys = self.model_dump(mode="json", exclude_unset=True, exclude_none=True, exclude={"seed"})
        text = tomlkit.dumps({"kind": self.kind} | {k: v for k, v in keys.items() if v != []})
        return {FOUND_SPEC: (_FOUND_HEADING + text).encode()}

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
