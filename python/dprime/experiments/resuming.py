"""Ties a spec to the trials that were taken with it."""

from pathlib import Path

from dprime import _core
from dprime.errors import FolderInUseError, MissingFileError
from dprime.experiments.database import NAME, Database
from dprime.experiments.design import E
from dprime.specs.kinds.experiment import ExperimentSpec
from dprime.specs.loading import stored_spec
from dprime.storage.records import Record


def record_of(spec: ExperimentSpec) -> Record:
    """What a new database stores of its experiment."""
    inputs = {
        name: section.checksum(key)
        for name, section, key in spec.sources()
        if not spec.is_free(name)
    }
    return {
        "version": _core.VERSION,
        "generator": _core.GENERATOR_VERSION,
        "spec": spec.model_dump(mode="json", exclude=spec.unrecorded_keys),
        "inputs": inputs,
    }


def with_trials(spec: E, folder: Path | None) -> E:
    """The spec with its database, which gives it the keys that it leaves unstated.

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
    return spec


def require_same_stimuli(spec: ExperimentSpec, record: Record, path: Path) -> None:
    if not (changed := spec.other_stimuli(stored_spec(record, path))):
        now = record_of(spec)
        changed = [k for k, sum in now["inputs"].items() if record["inputs"].get(k, sum) != sum]
        changed += ["noise generator"] * (record["generator"] != now["generator"])
    if changed:
        raise FolderInUseError(
            f"{path} holds trials of another experiment, which differs in: {', '.join(changed)}. "
            "Use the spec that they were taken with, or another folder"
        )
