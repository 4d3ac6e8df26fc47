"""MetaImage and NRRD, through SimpleITK."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dprime import limits
from dprime._support.arguments import Array, Point
from dprime.errors import FileFormatError, MissingFileError
from dprime.files import reading
from dprime.files.placement import Placement
from dprime.files.reading import MOST_COMPRESSION, blaming
from dprime.files.volume import Volume


def open_itk(path: Path) -> Volume:
    sitk = reading.package_for(path, "SimpleITK")

    def opened() -> Any:
        reader = sitk.ImageFileReader()
        reader.SetFileName(str(path))
        with blaming(path):
            reader.ReadImageInformation()
        return reader

    known = opened()
    if known.GetNumberOfComponents() != 1:
        raise FileFormatError(f"{path} has several values in each pixel; save it as greyscale")
    size = list(known.GetSize())
    count, shape = reading.stack_shape(path, tuple(size[::-1]))
    each = math.prod(shape) * sitk.Image([1, 1], known.GetPixelID()).GetSizeOfPixelComponent()

    with path.open("rb") as stream:
        header = stream.read(1 << 20).decode("utf-8", "surrogateescape")
    files = _data_files(path, header, count)
    packed = re.search(r"(?im)^(CompressedData\s*=\s*true|encoding:\s*(?!raw)\w)", header)
    for file in files:
        if not file.is_file():
            raise MissingFileError(f"{path} keeps its pixels in {file}, which does not exist")
        held = file.stat().st_size * (MOST_COMPRESSION if packed else 1)
        reading.require_bytes(file, count * each // len(files), held)
    streams = not packed and len(size) == 3 and path.suffix.lower() in (".mha", ".mhd")
    length = reading.slab_length(each) if streams else count
    limits.require_memory(2 * length * each, f"{path}", "save it as NIfTI")

    def slab(start: int, stop: int) -> Array:
        reader = opened()
        if streams:
            reader.SetExtractIndex([0, 0, start])
            reader.SetExtractSize([*size[:2], stop - start])
        with blaming(path):
            images: Array = sitk.GetArrayFromImage(reader.Execute()).reshape(-1, *shape)
        return images if streams else images[start:stop]

    spacing = _spacing(header, known.GetSpacing(), 1, 0)
    through = _spacing(header, known.GetSpacing(), 2, 0) if len(size) == 3 else None
    return Volume(
        tuple(dict.fromkeys([path, *files])),
        count,
        shape,
        spacing,
        lambda numbers: reading.in_slabs(numbers, length, slab),
        slice_mm=through[0] if through else None,
        placement=_placement(header, known, spacing, through),
    )


def _placement(
    header: str, known: Any, spacing: Point | None, through: Point | None
) -> Placement | None:
    """ITK gives the usual axes where the header has none."""
    keys = r"(?im)^((TransformMatrix|Orientation|Rotation|Offset|Origin|Position)\s*=|space:)"
    axes = known.GetDimension()
    if spacing is None or axes > 3 or not re.search(keys, header):
        return None
    directions, origin = np.eye(3), np.zeros(3)
    directions[:axes, :axes] = np.reshape(known.GetDirection(), (axes, axes)).T
    origin[:axes] = np.multiply(known.GetOrigin(), spacing[1] / known.GetSpacing()[0])
    across, down, normal = directions
    return Placement.of(down, across, origin, normal * through[0] if through else None)


def _spacing(header: str, spacing: Sequence[float], *axes: int) -> Point | None:
    """ITK gives 1 where the header has no spacing, and passes over its units."""
    stated = re.search(r"(?im)^(Element(Spacing|Size)\s*=|spacings:|space directions:)(.*)", header)
    if stated is None or "nan" in stated[3].lower().split()[: max(axes) + 1]:
        return None
    entry = re.search(r"(?im)^(?:DistanceUnits\s*=|(?:space )?units:)(.*)", header)
    units = [each.strip('"?') or "mm" for each in entry[1].split()] if entry else []
    units = (units or ["mm"]) * 3
    return reading.in_millimetres([spacing[each] for each in axes], [units[each] for each in axes])


def _data_files(path: Path, header: str, count: int) -> list[Path]:
    """The files that hold the pixels, so that they can be checked and summed with the header."""
    entry = re.search(r"(?im)^(?:ElementDataFile\s*=|data ?file:)[ \t]*([^\r\n]*)", header)
    if entry is None or entry[1].strip().upper() == "LOCAL":
        return [path]
    value = entry[1].strip()
    if value.split()[:1] == ["LIST"]:
        names = [line.strip() for line in header[entry.end() :].splitlines() if line.strip()]
    elif numbered := re.fullmatch(r"(.*%\d?\d?d.*?)((?:\s+-?\d+){0,4})", value):
        given = [int(word) for word in numbered[2].split()]
        first, last, step = [*given, *[1, count, 1][len(given) :]][:3]
        numbers = range(first, last + (1 if step > 0 else -1), step or 1)
        limits.require_at_most(len(numbers), limits.PIECES, f"the number of files in {path}")
        with blaming(path):
            names = [numbered[1] % number for number in numbers]
    else:
        names = [value]
    if not names:
        raise FileFormatError(f"{path} names no data file")
    return [path.parent / name for name in names]
