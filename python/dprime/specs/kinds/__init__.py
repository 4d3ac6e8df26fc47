"""The kinds of study. Each has a spec here and a package in `studies`, loaded when it is used."""

import pkgutil
from importlib import resources
from typing import Any, NamedTuple


class Kind(NamedTuple):
    """`start` is the commented spec that `dprime new` prints."""

    title: str
    start: str


KINDS = {
    "contrast-detail": Kind("Contrast-detail study", "presets/burgess-judy-2007"),
    "display-window": Kind("Display-window study", "presets/judy-swensson-1987"),
    "detectability": Kind("Detectability study", "templates/detectability"),
    "noise-resolution": Kind("Noise and resolution", "templates/noise-resolution"),
    "roc": Kind("ROC analysis", "templates/roc"),
    "threshold": Kind("Forced-choice thresholds", "templates/threshold"),
    "forced-choice": Kind("Forced-choice experiment", "presets/burgess-judy-2007-readers"),
    "image-choice": Kind("Forced choice among images", "templates/image-choice"),
    "rating": Kind("Rating experiment", "presets/judy-swensson-1987-readers"),
}

#: Where each part of a kind lives: that of "display-window" has display_window and DisplayWindow.
_PARTS = {
    "spec": "specs.kinds.{module}:{name}Spec",
    "study": "studies.{module}.study:{name}",
    "figures": "studies.{module}.report:draw",
    "sheets": "studies.{module}.report:sheets",
    "design": "experiments.{module}:{name}Design",
}
_FOLDER = resources.files("dprime.specs")


def part(kind: str, which: str) -> Any:
    where = _PARTS[which].format(module=kind.replace("-", "_"), name=kind.title().replace("-", ""))
    return pkgutil.resolve_name(f"dprime.{where}")


def presets() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in (_FOLDER / "presets").iterdir())


def starting_spec(name: str) -> str:
    """The TOML text of a preset, or of a kind's template."""
    path = KINDS[name].start if name in KINDS else f"presets/{name}"
    return (_FOLDER / f"{path}.toml").read_text("utf-8")
