"""What a record says of a spec's inputs: their files, their checksums and their headers."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from dprime.cases.backgrounds import Generated
from dprime.errors import InputError
from dprime.files.volume import Volume
from dprime.sources.kept import kept
from dprime.sources.pictures import file_volume
from dprime.sources.volumes import volume_of
from dprime.specs.images import FileOptions, WithFile
from dprime.specs.inputs import FromPython
from dprime.specs.sections import Section, Spec
from dprime.specs.sets import ImageSet
from dprime.storage import writing
from dprime.storage.records import RECORD, read_record

if TYPE_CHECKING:  # no other kind of study loads the phantom's measures
    from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec

#: The tables of a baseline that are compared.
_COMPARED = ("noise", "inserts", "detectability", "low_contrast", "scans", "places")


def measured_volumes(spec: Spec) -> dict[str, Volume]:
    """The images that the study measures, by their dotted keys."""
    return {
        name: volume_of(section, key)
        for name, section, key in spec.inputs()
        if isinstance(section, FileOptions) and key not in ("positions", "background", "process")
    }


def input_files(spec: Spec) -> list[Path]:
    return [
        file
        for _, section, key in spec.inputs()
        if isinstance(getattr(section, key), Path)
        for file in _files(section, key)
    ]


@kept
def checksum(section: Section, key: str) -> str:
    if isinstance(given := getattr(section, key), FromPython):
        return _object_checksum(given)
    return writing.checksum(_files(section, key))


def scans_key(images: ImageSet) -> tuple[str, ...]:
    """It is the same for sets that differ only in their method."""
    sums = [checksum(part, key) for _, part, key in images.inputs() if key != "process"]
    return images.model_dump_json(exclude={"name", "dose", "process", "strength", "absent"}), *sums


def baseline_files(folder: Path) -> list[Path]:
    if (record := read_record(folder / RECORD))["kind"] != "noise-resolution":
        raise InputError(f"the baseline {folder} is a {record['kind']} study; give a phantom's")
    return [folder / f"{name}.csv" for name in _COMPARED if name in record["tables"]]


def _files(section: Section, key: str) -> Sequence[Path]:
    """Those that the path in `key` stands for."""
    if isinstance(section, FileOptions) and key != "positions":
        return volume_of(section, key).files
    if isinstance(section, WithFile) and key == "file":
        return file_volume(section).files
    if key == "baseline":
        return baseline_files(cast("NoiseResolutionSpec", section).baseline_folder)
    return [getattr(section, key)]


def _object_checksum(given: FromPython) -> str:
    if isinstance(value := given.value, pd.DataFrame):
        return hashlib.sha256(value.to_csv().encode()).hexdigest()
    if given.is_data:
        pixels = np.ascontiguousarray(value)
        digest = hashlib.sha256(f"{pixels.shape} {pixels.dtype}".encode())
        digest.update(f"{getattr(value, 'spacing', None)}".encode())
        digest.update(pixels.data)
        return digest.hexdigest()
    if hasattr(value, "sample"):  # a few digits of a background, which rounding leaves alone
        values = Generated(value).sample(1, 0, 0).ravel()
        return " ".join(f"{number:.3g}" for number in (values.std(), *values[:4]))
    return given.label
