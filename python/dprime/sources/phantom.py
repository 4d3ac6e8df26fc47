"""Completes a phantom's spec with the positions that a survey finds."""

from collections.abc import Sequence
from typing import Any

from dprime._support.arguments import Point
from dprime._support.messages import concerning
from dprime.errors import InputError
from dprime.files.images import loaded
from dprime.quality.registration import Layout, Mark
from dprime.quality.surveying import NoPhantomError, require_ct, survey
from dprime.sources.baseline import baseline_of
from dprime.sources.following import Surveyed, followed, layout_of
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


def with_positions(spec: NoiseResolutionSpec) -> NoiseResolutionSpec:
    """With what a survey finds in the place of the positions that are not given.

    A scan takes the squares and the rods of its baseline, or else of the first scan.
    """
    scans: list[PhantomScan] = []
    layouts: list[Layout] = []
    left_out = list(spec.left_out)

    def completion(scan: PhantomScan) -> dict[str, Any]:
        earlier = (
            baseline_of(spec).counterpart(str(scan.name), len(scans)) if spec.baseline else None
        )
        keys, layout = _surveyed(scan, earlier.layout if earlier else next(iter(layouts), None))
        layouts.append(layout)
        return keys

    if spec.images:
        with concerning(scan_volume(spec.images).name):
            return spec.model_copy(update=completion(spec.all_scans[0]))
    for scan in spec.all_scans:
        try:
            with concerning(str(scan.name)):
                scans.append(scan.model_copy(update=completion(scan)))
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


def _surveyed(scan: PhantomScan, earlier: Layout | None) -> tuple[dict[str, Any], Layout]:
    """The keys that complete a scan. Where its squares are given, no inserts are looked for."""
    if not scan.needs_survey:
        return {"inserts": scan.inserts or ()}, Layout()
    noise, source = scan.noise, scan.noise_images
    size = noise.size if "size" in noise.model_fields_set else None

    def survey_of(images: Scan, slices: str | None = None) -> Surveyed:
        volume, spacing = scan_volume(images, slices), scan_spacing(images)
        require_ct(volume.acquisition.modality)
        pixels = loaded(volume).pixels
        return Surveyed(volume, pixels, spacing, survey(pixels, spacing=spacing, square_size=size))

    of_noise = of_rods = survey_of(source, noise.slices)
    if scan.inserts is None and (noise.images or noise.slices):
        of_rods = survey_of(scan.images)
    layout = layout_of(of_noise, of_rods)
    if earlier is not None:
        layout = followed(
            earlier, layout, of_noise, of_rods, own_scan=bool(noise.images), size=size
        )
    inserts = _inserts(layout.rods, of_rods.spacing) if scan.inserts is None else scan.inserts
    if not (layout.squares or inserts):
        raise NoPhantomError(
            "it shows no round or oval phantom in Hounsfield units (other units need images.offset)"
            if of_rods.found.outline.empty
            else "its phantom has no rod, and no uniform slice with room for a square"
        )
    centers = tuple(_in_pixels(center, of_noise.spacing) for center in layout.squares)
    keys: dict[str, Any] = {"centers": centers, "size": round(layout.side / of_noise.spacing[1])}
    if centers:
        keys["slices"] = slice_text(layout.noise_slices)
    return {"noise": noise.model_copy(update=keys), "inserts": inserts}, layout


def left_out_because(name: str, cause: str) -> str:
    return f"The scan {name!r} is left out, since {cause}."


def _in_pixels(place: Point, spacing: Point) -> tuple[float, float]:
    return round(float(place[0] / spacing[0]), 2), round(float(place[1] / spacing[1]), 2)


def _inserts(rods: Sequence[Mark], spacing: Point) -> tuple[Insert, ...]:
    return tuple(
        Insert.model_validate(
            {"name": rod.name, "center": _in_pixels(rod.center, spacing)}
            | {"radius": round(float(rod.radius / spacing[1]), 2), "slices": slice_text(rod.slices)}
            | {"optional": True}
            | ({"low_contrast": True} if rod.faint else {})
        )
        for rod in rods
    )
