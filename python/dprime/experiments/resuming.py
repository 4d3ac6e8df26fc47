"""Ties a spec to the trials that were taken with it."""

import math
import os
from pathlib import Path
from typing import Any, TypeVar

from dprime import _core
from dprime.errors import FolderInUseError, MissingFileError
from dprime.experiments.database import NAME, Database, Trial
from dprime.experiments.design import Design, E, Step
from dprime.sources.provenance import checksum
from dprime.specs import kinds
from dprime.specs.kinds.experiment import ExperimentSpec, Scale
from dprime.specs.loading import Source, earlier_run, stored_spec
from dprime.specs.sections import Spec
from dprime.storage.records import Record

#: Far above the rounding between machines, and a tenth of the finest step of a staircase.
_ROUNDING = 1e-4

S = TypeVar("S", bound=Spec)


def design_of(spec: ExperimentSpec) -> Design[Any]:
    design: Design[Any] = kinds.part(spec.kind, "design")(spec)
    return design


def record_of(design: Design[Any]) -> Record:
    """What a new database stores of its experiment."""
    return {
        "version": _core.VERSION,
        "generator": _core.GENERATOR_VERSION,
        "spec": design.spec.model_dump(mode="json", exclude=design.spec.unrecorded_keys),
        "inputs": _checksums(design.spec),
        "scale": design.scale()._asdict(),
    }


def _checksums(spec: ExperimentSpec) -> dict[str, str]:
    return {
        name: checksum(section, key)
        for name, section, key in spec.inputs()
        if not spec.is_free(name)
    }


def for_folder(spec: S, source: Source, out: str | os.PathLike[str] | None, *, reading: bool) -> S:
    """A run.json names the answers that it analysed. Another folder's readers have their own."""
    if not (isinstance(spec, ExperimentSpec) and out and (record := earlier_run(source))):
        return spec
    folder = Path(str(source)).resolve()
    folder = folder if folder.is_dir() else folder.parent
    analysed = (folder / (record["spec"].get("database") or NAME)).resolve() == spec.database
    if analysed and Path(out).resolve() != folder and (reading or Path(out, NAME).exists()):
        return spec.model_copy(update={"database": None})
    return spec


def with_trials(spec: E, folder: Path | None) -> E:
    """The spec with its database, which gives it its scale and the keys that it leaves unstated.

    A spec that would show other stimuli is refused. A database with no answers gives only its seed.
    """
    path = spec.database or (folder and (folder / NAME).resolve())
    if path is None or (record := Database(path).record()) is None:
        if spec.database:
            raise MissingFileError(f"{spec.database} does not exist, or holds no experiment")
        return spec
    if spec.seed is None:
        spec = spec.model_copy(update={"seed": record["spec"]["seed"]})
    if not Database(path).progress():
        return spec
    if isinstance(stored := stored_spec(record, path), type(spec)):
        spec = spec.completed_from(stored).model_copy(update={"database": path})
    require_same_stimuli(spec, record, path)
    if "scale" in record:
        return spec.with_scale(Scale(**record["scale"]))
    shown = ((trial.reader, trial.stimulus) for trial in Database(path).trials())
    return spec.with_scale(design_of(spec).implied_scale(shown))


def require_same_stimuli(spec: ExperimentSpec, record: Record, path: Path) -> None:
    if not (changed := spec.other_stimuli(stored_spec(record, path))):
        stored = record["inputs"]
        changed = [key for key, own in _checksums(spec).items() if stored.get(key, own) != own]
        if record["generator"] != _core.GENERATOR_VERSION:
            changed.append("noise generator")
    if changed:
        raise FolderInUseError(
            f"{path} holds trials of another experiment, which differs in: {', '.join(changed)}. "
            "Use the spec that they were taken with, or another folder"
        )


def with_same_scale(record: Record, scale: Scale, path: Path) -> Record:
    """The record, which takes this scale if it has none, and must not have another."""
    own = scale._asdict()
    stored = record.get("scale", own)
    if changed := [key for key in own if not _alike(own[key], stored[key])]:
        raise FolderInUseError(
            f"another sitting has given {path} other stimuli, which differ in: "
            f"{', '.join(changed)}. Open the experiment again"
        )
    return record | {"scale": stored}


def require_replayed(trial: Trial, step: Step | None, path: Path) -> None:
    """The trials to come follow from the script, so it must give those that were answered."""
    stored = {"block": trial.block, "practice": trial.practice} | trial.stimulus
    replayed: dict[str, Any] = {"block": None}
    if step is not None:
        replayed = {"block": step.block, "practice": step.practice} | step.stimulus
    for key, value in replayed.items():
        if key in stored and not _alike(value, stored[key]):
            raise FolderInUseError(
                f"{path} cannot be resumed: trial {trial.number} of {trial.reader!r} had {key} = "
                f"{stored[key]}, and dprime {_core.VERSION} would give it {value}. Go on with the "
                "release that began the experiment, or begin in another folder. `dprime run` "
                "still analyses these answers"
            )


def _alike(first: Any, second: Any) -> bool:
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(_alike, first, second))
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, rel_tol=_ROUNDING)
    return bool(first == second)
