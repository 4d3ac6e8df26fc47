"""Brings a record or a spec from any released format to the present one.

A rerun uses today's methods. So a step keeps only what the user meant, and an experiment's stimuli.
"""

from typing import Any

Record = dict[str, Any]

#: Raised when a spec, a result folder or a trial database changes so that older code misreads it.
FORMAT = 3

#: What a migration adds to a record. It holds for that result, and not for a rerun.
MIGRATION_KEYS = ("dropped", "uncorrected")

#: By kind, the key that format 3 lacks, its default, and what now always holds.
_REMOVED = {
    "detectability": ("learn_templates", False, "a target without contrast is taken to be bright"),
    "noise-resolution": ("corrections", True, "the TTF and d' are corrected"),
    "roc": ("pooled", False, "each pair of modalities has its own error"),
}
_EXPERIMENTS = ("forced-choice", "rating", "image-choice")
_IMAGE_KEYS = ("path", "absent", "file")
_TABLES = ("roc", "threshold")  # kinds whose file is no image


def migrated(record: Record, version: int) -> Record:
    for step in _STEPS[version - 1 :]:
        record = step(record)
    return record


def migrated_spec(keys: dict[str, Any], *, recorded: bool) -> tuple[dict[str, Any], list[str]]:
    """The keys in the present format, and a sentence on each that was dropped.

    Keys that state no format are of format 2 if they hold a removed key. A `recorded` spec lists
    every default, and the loss of one is no news.
    """
    (key, default, rule), notes = _REMOVED.get(keys["kind"], ("", None, "")), []
    unused = keys["kind"] == "contrast-detail" and keys.get("backgrounds") and "noise" in keys
    if unused and keys.get("format") != FORMAT:
        keys = {own: value for own, value in keys.items() if own != "noise"}
        notes += [] if recorded else ["The key noise was dropped: [backgrounds] takes its place."]
    if keys.get("format", 2 if key in keys else FORMAT) == FORMAT:
        return keys, notes
    if key in keys and not (recorded and keys[key] == default):
        notes.append(f"The key {key} of format 2 was dropped: {rule}.")
    if keys["kind"] == "noise-resolution" and keys.get("checks") is False:
        notes.append("In format 2, checks = false covered the inserts too. They are now checked.")
    kept = {own: value for own, value in keys.items() if own != key} | {"format": FORMAT}
    reading = "stimuli" if keys["kind"] in _EXPERIMENTS else "choices"
    return _with_earlier_reading(kept, reading), notes


def _with_earlier_reading(value: Any, reading: str) -> Any:
    """Marks each table that names a file of images."""
    if isinstance(value, list):
        return [_with_earlier_reading(each, reading) for each in value]
    if not isinstance(value, dict):
        return value
    keys = {
        key: _with_earlier_reading(each, reading) for key, each in value.items() if key != "filters"
    }
    has_images = any(isinstance(value.get(key), str) for key in _IMAGE_KEYS)
    marked = {"earlier_reading": reading} if has_images and value.get("kind") not in _TABLES else {}
    return value | keys | marked


def _from_format_1(record: Record) -> Record:
    spec = record["spec"]
    for observer in [*spec.get("observers", ()), *spec.get("simulated", ())]:
        if observer.get("preset") == "none":
            del observer["preset"]
    _state_format_1_meaning(spec)
    # Each input is now named by its key in the spec, and is listed only if there is a file.
    noise = "noise.images.path" if spec.get("noise", {}).get("images") else "images.path"
    signal_file = ((spec.get("images") or {}).get("signal") or {}).get("file")
    renamed = {
        "backgrounds": "backgrounds.path",
        "noise": noise,
        "inserts": "images.path",
        "images.signal": signal_file and "images.signal.file",
    }
    inputs = {
        name: digest for key, digest in record["inputs"].items() if (name := renamed.get(key, key))
    }
    if spec["kind"] == "noise-resolution":
        record = record | {"uncorrected": True}
    return record | {"inputs": inputs}


def _state_format_1_meaning(spec: dict[str, Any]) -> None:
    """Which pixels were studied, what readers saw, and which figure was asked for."""
    own = spec.get("backgrounds") or {}
    uncentred = own and not own["centers"]  # its size was then ignored
    if spec["kind"] == "contrast-detail" and uncentred:
        own["size"] = None
    if spec["kind"] == "forced-choice" and own:
        own["whole"], spec["presentation"]["around"] = bool(uncentred), "field"
    if spec["kind"] == "rating":
        spec["feedback"] = not spec["windows"]["practice_levels"]
    if spec["kind"] == "roc":
        spec["endpoint"] = "area"  # a column of located marks would now make it another


def _from_format_2(record: Record) -> Record:
    if record["spec"].get("corrections") is False:
        record = record | {"uncorrected": True}
    if record["spec"]["kind"] == "noise-resolution":
        for scan in (record["spec"], *record["spec"].get("scans", ())):
            if (noise := scan.get("noise")) and not noise.get("taper"):  # which was the default
                noise["taper"] = None
    spec, notes = migrated_spec(record["spec"] | {"format": 2}, recorded=True)
    return record | {"spec": spec} | ({"dropped": notes} if notes else {})


_STEPS = (_from_format_1, _from_format_2)
