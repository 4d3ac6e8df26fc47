"""Completes a phantom's spec with the positions that a survey finds."""

from typing import Any

from dprime._support.messages import concerning
from dprime.errors import InputError
from dprime.files.images import loaded
from dprime.files.volume import Volume
from dprime.quality.surveying import Survey, survey
from dprime.sources.volumes import scan_spacing, scan_volume
from dprime.specs.images import Scan
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec
from dprime.specs.phantom import Insert, PhantomScan
from dprime.specs.values import slice_text

_FOUND_SPEC = "spec.toml"
_FOUND_HEADING = """\
# What dprime found. Correct it as you need, and then: dprime run spec.toml --out ANOTHER_FOLDER
# Positions are [row, column] in pixels, and slices count from 0.

"""
_FAINT_HU, _FAINT_SDS = 30, 3


class NoPhantomError(InputError):
    """A survey finds nothing to measure."""


def with_positions(spec: NoiseResolutionSpec) -> NoiseResolutionSpec:
    """With what a survey finds in the place of the positions that are not given."""
    if spec.images:
        with concerning(scan_volume(spec.images).name):
            return spec.model_copy(update=_surveyed(spec.all_scans[0]))
    scans, left_out = [], list(spec.left_out)
    for scan in spec.all_scans:
        try:
            with concerning(str(scan.name)):
                scans.append(scan.model_copy(update=_surveyed(scan)))
        except NoPhantomError as error:
            if not scan.optional:
                raise
            left_out.append(
                left_out_because(str(scan.name), str(error).removeprefix(f"{scan.name}: "))
            )
    if not scans:
        raise InputError("\n  ".join(["no series can be measured:", *left_out]))
    return spec.model_copy(update={"scans": tuple(scans), "left_out": tuple(left_out)})


def found_spec(spec: NoiseResolutionSpec, stated: NoiseResolutionSpec) -> dict[str, bytes]:
    """The file that lets the user correct the positions, if any were found."""
    import tomlkit

    if not any(scan.needs_survey for scan in stated.all_scans):
        return {}
    keys = spec.model_dump(mode="json", exclude_unset=True, exclude_none=True, exclude={"seed"})
    text = tomlkit.dumps({"kind": spec.kind} | {k: v for k, v in keys.items() if v != []})
    return {_FOUND_SPEC: (_FOUND_HEADING + text).encode()}


def _surveyed(scan: PhantomScan) -> dict[str, Any]:
    """The keys that complete a scan. Where its squares are given, no inserts are looked for."""
    if not scan.needs_survey:
        return {"inserts": scan.inserts or ()}
    noise, inserts = scan.noise, scan.inserts
    size = noise.size if "size" in noise.model_fields_set else None

    def survey_of(images: Scan, volume: Volume) -> Survey:
        return survey(loaded(volume), spacing=scan_spacing(images), square_size=size)

    source = noise.images or scan.images
    found = survey_of(source, volume := scan_volume(source, noise.slices))
    keys: dict[str, Any] = {"centers": tuple(found.squares), "size": found.square_size}
    if found.squares:
        keys["slices"] = slice_text(volume.numbers[found.noise_slices].tolist())
    if inserts is None:
        if noise.images or noise.slices:
            found = survey_of(scan.images, volume := scan_volume(scan.images))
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
