"""One scan of a phantom in a spec, with the positions that are given or found."""

import collections
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from dprime._support.arguments import Point
from dprime.errors import InputError
from dprime.files.finding import find_series
from dprime.files.images import loaded
from dprime.files.series import chosen
from dprime.files.volume import Volume
from dprime.quality.spectrum import Detrend
from dprime.quality.surveying import Survey, survey
from dprime.specs.images import Scan
from dprime.specs.sections import Section
from dprime.specs.values import (
    Name,
    NonNegative,
    Positive,
    Side,
    Slices,
    require_distinct,
    slice_text,
)

_FAINT_HU, _FAINT_SDS = 30, 3
_TASK_CONTRAST = 10

Centers = Annotated[tuple[tuple[float, float], ...], Field(max_length=1000)]


class NoPhantomError(InputError):
    """A survey finds nothing to measure."""


class NoiseRegions(Section):
    """Uniform squares, in `images` or, if given, in a scan of their own."""

    centers: Centers | None = None
    centers_mm: Centers | None = None
    size: Annotated[Side, Field(ge=32)] = 64
    slices: Slices | None = None
    detrend: Detrend = "quadratic"
    taper: bool = False
    fit_band: tuple[NonNegative, Positive] | None = None
    images: Scan | None = None

    @model_validator(mode="after")
    def _placed_once(self) -> Self:
        if self.centers is not None and self.centers_mm is not None:
            raise ValueError("give either centers or centers_mm")
        return self

    def in_pixels(self, spacing: Point) -> list[Point]:
        in_mm = [(y / spacing[0], x / spacing[1]) for y, x in self.centers_mm or ()]
        return [*(self.centers or ()), *in_mm]


class Insert(Section):
    """A `low_contrast` one is taken where it is said to be, and gets a model observer's d'."""

    name: Name
    center: tuple[float, float] | None = None
    center_mm: tuple[float, float] | None = None
    radius: Positive | None = None
    radius_mm: Positive | None = None
    slices: Slices | None = None
    contrast: float | None = None
    low_contrast: bool = False

    @model_validator(mode="after")
    def _placed_once(self) -> Self:
        for key in ("center", "radius"):
            if (getattr(self, key) is None) == (getattr(self, f"{key}_mm") is None):
                raise ValueError(f"give either {key} or {key}_mm")
        return self

    def in_mm(self, spacing: Point) -> tuple[Point, float]:
        """The centre and the radius."""
        row, column = self.center or (0, 0)
        center = self.center_mm or (row * spacing[0], column * spacing[1])
        return center, self.radius_mm or (self.radius or 0) * spacing[1]


class ScanKeys(Section):
    name: Name | None = None
    images: Scan | None = None
    noise: NoiseRegions = NoiseRegions()
    inserts: tuple[Insert, ...] | None = None

    @property
    def needs_survey(self) -> bool:
        return self.noise.centers is None and self.noise.centers_mm is None

    @model_validator(mode="after")
    def _named_once(self) -> Self:
        require_distinct("inserts", [insert.name for insert in self.inserts or ()])
        return self


class PhantomScan(ScanKeys):
    """An `optional` scan is left out if it shows no phantom, as an export's topogram does not."""

    images: Scan
    optional: bool = False


def surveyed(scan: PhantomScan) -> dict[str, Any]:
    """The keys that complete a scan. Where its squares are given, no inserts are looked for."""
    if not scan.needs_survey:
        return {"inserts": scan.inserts or ()}
    noise, inserts = scan.noise, scan.inserts
    size = noise.size if "size" in noise.model_fields_set else None

    def survey_of(images: Scan, volume: Volume) -> Survey:
        spacing = images.spacing()
        return survey(loaded(volume), spacing=spacing, square_size=size)

    source = noise.images or scan.images
    found = survey_of(source, volume := source.within(noise.slices))
    keys: dict[str, Any] = {"centers": tuple(found.squares), "size": found.square_size}
    if found.squares:
        keys["slices"] = slice_text(volume.numbers[found.noise_slices].tolist())
    if inserts is None:
        if noise.images or noise.slices:
            found = survey_of(scan.images, volume := scan.images.within(None))
        inserts = _inserts(found, volume)
    if not (keys["centers"] or inserts):
        raise NoPhantomError(
            "it shows no round phantom in Hounsfield units (other units need images.offset)"
            if found.outline.empty
            else "its phantom has no rod, and no uniform slice with room for a square"
        )
    return {"noise": noise.model_copy(update=keys), "inserts": inserts}


def left_out_because(name: str, cause: str) -> str:
    return f"The scan {name!r} is left out, since {cause}."


def _inserts(found: Survey, volume: Volume) -> tuple[Insert, ...]:
    inserts = []
    for number, rod in enumerate(found.inserts.to_dict("records"), start=1):
        keys = {
            "name": f"rod {number}",
            "center": (round(rod["row"], 2), round(rod["column"], 2)),
            "radius": round(rod["radius"], 2),
            "slices": slice_text(
                volume.numbers[rod["first_slice"] : rod["last_slice"] + 1].tolist()
            ),
        }
        if abs(rod["contrast"]) < max(_FAINT_HU, _FAINT_SDS * min(rod["noise_sd"], _FAINT_HU)):
            keys["low_contrast"] = True
        inserts.append(Insert.model_validate(keys))
    return tuple(inserts)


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
    """As much of the end of each path as tells it from the others."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]  # noqa: PTH100  # keeps links
    for length in range(1, 4):
        labels = ["/".join(each[-length:])[-150:] for each in parts]
        if len(set(labels)) == len(set(parts)):
            break
    repeats = collections.Counter(labels)
    return [f"{each} ({n})" if repeats[each] > 1 else each for n, each in enumerate(labels, 1)]
