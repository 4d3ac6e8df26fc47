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
        if name.split(".")[0] not in spec.unrecorded_keys
    }
    return {
        "version": _core.VERSION,
        "generator": _core.GENERATOR_VERSION,
        "spec": spec.model_dump(mode="json", exclude=spec.unrecorded_keys),
        "inputs": inputs,
    }


def with_trials(spec: E, folder: Path | None) -> E:
    """The spec with its database, which gives it the keys that it leaves unstated.

    A spec that would show other stimuli is refused.
    """
    path = spec.database or (folder and (folder / NAME).resolve())
    if path is None or (record := Database(path).record()) is None:
        if spec.database:
            raise MissingFileError(f"{spec.database} does not exist, or holds no experiment")
        return spec
    stored, changed = stored_spec(record, path), ["kind"]
    if isinstance(stored, type(spec)):
        seed = stored.seed if spec.seed is None else spec.seed
        spec = spec.completed_from(stored).model_copy(update={"database": path, "seed": seed})
        before, after = stored.meaning(), spec.meaning()
        changed = [k for k in after if k not in spec.analysis_keys and after[k] != before[k]]
        now = record if changed else record_of(spec)
        changed += [key for key, was in record["inputs"].items() if now["inputs"].get(key) != was]
        changed += ["noise generator"] * (record["generator"] != now["generator"])
    if changed:
        raise FolderInUseError(
            f"{path} holds trials of another experiment, which differs in: {', '.join(changed)}. "
            "Use the spec that they were taken with, or another folder"
        )
    return spec
