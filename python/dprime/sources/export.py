"""The spec of `dprime phantom`, from the series of a scanner's export."""

import collections
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dprime.errors import InputError
from dprime.files.finding import find_series
from dprime.files.series import chosen
from dprime.sources.phantom import left_out_because
from dprime.specs.phantom import ScanKeys

_TASK_CONTRAST = 10


def phantom_spec(
    paths: Sequence[Path], series: Sequence[str], changes: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A spec with each series at each path, and the changes with a scan's keys given to each."""
    scans: list[dict[str, Any]] = []
    left_out = []
    for path, label in zip(paths, _labels(paths), strict=True):
        found = [] if "images.raw_dtype" in changes else find_series(path, choosing=bool(series))
        if len(found) < 2 and not series:
            scans.append({"name": label, "images": {"path": path}})
            continue
        for each in chosen(found, series or "all", path):
            # A series' description is free text, which can name a person.
            words = [label] * (len(paths) > 1) + [f"series {each.name}"]
            unsized = each.spacing is None and "images.spacing_mm" not in changes
            if not series and (each.in_colour or unsized):
                cause = "it is in colour" if each.in_colour else "it gives no pixel size"
                left_out.append(left_out_because(", ".join(words), cause))
                continue
            number = int(each.name) if each.name.isdecimal() else each.name
            images = {"path": path, "series": number}
            scans.append(
                {"name": ", ".join(words), "images": images}
                | ({} if series else {"optional": True})
            )
    if not scans:
        raise InputError("\n  ".join(["no series can be measured:", *left_out]))
    spec = {"kind": "noise-resolution", "left_out": left_out, "task": {"contrast": _TASK_CONTRAST}}
    if len(scans) == 1:
        scans[0].pop("optional", None)
        return spec | scans[0], dict(changes)
    spread = {
        f"scans.{index}." * (key.split(".")[0] in ScanKeys.model_fields) + key: value
        for index in range(len(scans))
        for key, value in changes.items()
    }
    return spec | {"scans": scans}, spread


def _labels(paths: Sequence[Path]) -> list[str]:
    """Reports are passed on, so a scan goes by no more than the last part that was typed."""
    labels = ["scan" if path.name in ("", "..") else path.name[-150:] for path in paths]
    repeats = collections.Counter(labels)
    return [f"{each} ({n})" if repeats[each] > 1 else each for n, each in enumerate(labels, 1)]
