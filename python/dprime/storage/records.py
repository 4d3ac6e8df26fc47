"""The records of runs and experiments, brought from any released format to the present one."""

import json
from pathlib import Path
from typing import Any

from dprime.errors import FileFormatError, MissingFileError
from dprime.files.reading import blaming

#: Raised when a spec, a result folder or a trial database changes so that older code misreads it.
FORMAT = 2

RECORD = "run.json"

Record = dict[str, Any]

_KEYS = ("kind", "seed", "spec", "inputs", "generator", "summary", "tables", "files")


def read_record(path: Path) -> Record:
    if not path.is_file():
        raise MissingFileError(f"{path} does not exist, so this is not a finished result folder")
    with blaming(path):
        record: Record = json.loads(path.read_bytes())
        require_known_format(path, record["format"])
        if missing := [key for key in _KEYS if key not in record]:
            raise FileFormatError(f"{path} is not a dprime record: it lacks {missing[0]!r}")
        for name in [*record["files"], *record["tables"]]:
            if Path(name).name != name or name.startswith("."):
                raise FileFormatError(f"{path} lists {name!r}, which is not a file of its folder")
        return migrated(record, record["format"]) | {"format": FORMAT}


def require_known_format(path: Path, version: int) -> None:
    if version > FORMAT:
        raise FileFormatError(
            f"{path} has format {version}, which is newer than this dprime's ({FORMAT}); upgrade "
            "dprime"
        )


def migrated(record: Record, version: int) -> Record:
    """A default that alters results is changed by a new format, whose step states the old one."""
    for step in _STEPS[version - 1 :]:
        record = step(record)
    return record


def _from_format_1(record: Record) -> Record:
    spec, inputs = record["spec"], dict(record["inputs"])
    for observer in [*spec.get("observers", ()), *spec.get("simulated", ())]:
        if observer.get("preset") == "none":
            del observer["preset"]

    _state_format_1_behaviour(record)
    # Each input is now named by its key in the spec, and is listed only if there is a file.
    noise = "noise.images.path" if spec.get("noise", {}).get("images") else "images.path"
    signal_file = ((spec.get("images") or {}).get("signal") or {}).get("file")
    renamed = {
        "backgrounds": "backgrounds.path",
        "noise": noise,
        "inserts": "images.path",
        "images.signal": signal_file and "images.signal.file",
    }
    inputs = {new: digest for key, digest in inputs.items() if (new := renamed.get(key, key))}
    return record | {"inputs": inputs}


def _state_format_1_behaviour(record: Record) -> None:
    """These were the only behaviours, and are no longer the defaults."""
    spec = record["spec"]
    if any(each and each.get("present") for each in (*spec.get("sets", ()), spec.get("images"))):
        spec["region_mean"] = "seen"
        unknown = [target.get("contrast") is None for target in spec.get("targets", ())]
        if any(unknown) or (spec.get("truth") or {}).get("mask"):
            spec["learn_templates"] = True
    elif len({each.get("name") for each in spec.get("sets", ())}) > 1:
        spec["linear"] = True

    own = spec.get("backgrounds") or {}
    uncentred = own and not own["centers"]  # its size was then ignored
    if spec["kind"] == "contrast-detail" and uncentred:
        own["size"] = None
    if spec["kind"] == "forced-choice" and own:
        own["whole"], spec["presentation"]["around"] = bool(uncentred), "field"
    if spec["kind"] == "rating":
        spec["feedback"] = not spec["windows"]["practice_levels"]
    if spec["kind"] == "roc":  # with two modalities, pooling changes nothing
        spec["pooled"] = sum(": the mean area is " in each for each in record["summary"]) > 2
        spec["endpoint"] = "area"  # a column of located marks was not used
    if spec["kind"] == "noise-resolution":
        spec["checks"] = spec["corrections"] = False


_STEPS = (_from_format_1,)
