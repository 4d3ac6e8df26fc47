"""Finds the images at a path, and reads them."""

import glob
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from dprime import _arguments as check
from dprime._arguments import Array, Point
from dprime._ordering import natural
from dprime.errors import FileFormatError, InputError, MissingFileError
from dprime.files import itk, plain
from dprime.files.regions import Cut, read_pixels
from dprime.files.volume import Volume, rescaled

_FORMATS: dict[tuple[str, ...], Callable[[Path], Volume]] = {
    (".npy",): plain.open_npy,
    (".tif", ".tiff"): plain.open_tiff,
    (".png",): plain.open_png,
    (".mhd", ".mha", ".nii", ".nii.gz", ".nrrd", ".nhdr"): itk.open_itk,
}
_RAW_SUFFIXES = (".raw", ".bin", ".img", ".dat", "")


@dataclass(frozen=True, eq=False)
class Images:
    """`pixels` is (images, rows, columns) in real units, and `spacing` (row, column) in mm or None.

    `inverted` marks DICOM's MONOCHROME1, which is to be shown with `Window(..., invert=True)`.
    """

    pixels: Array
    spacing: Point | None
    inverted: bool = False

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.pixels, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.pixels)


def read_images(
    path: str | os.PathLike[str],
    *,
    spacing: float | Point | None = None,
    offset: float = 0,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
) -> Images:
    """Reads a file, a folder, or the files that match a pattern such as "scan/*.tif".

    DICOM is rescaled and sorted by position; other files are taken in the order of their names.
    `spacing` overrides the files', and `offset` is added to every pixel. `shape` and `dtype` say
    that the files are raw.
    """
    volume = open_images(path, spacing=spacing, offset=offset, shape=shape, dtype=dtype)
    (pixels,), _ = read_pixels(volume, [Cut.whole(volume)], with_mean=False)
    return Images(pixels, volume.spacing, volume.inverted)


def open_images(
    source: str | os.PathLike[str] | Images,
    *,
    spacing: float | Point | None = None,
    offset: float = 0,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    skip: Sequence[int] = (),
) -> Volume:
    """Reads the headers only. `skip` lists images to leave out, counted from zero."""
    added = check.number("offset", offset)
    if (shape is None) != (dtype is None):
        raise InputError("raw files need both shape and dtype")
    if isinstance(source, Images):
        name, parts = "the array", [_in_memory(source)]
    else:
        name, parts = str(source), _open_parts(Path(source), shape, dtype)
    first, count, contents = parts[0], 0, {}
    for part in parts:
        for file, own in (
            part.contents or dict.fromkeys(part.files[:1], range(part.count))
        ).items():
            contents[file] = [count + number for number in own]
        count += part.count
        if part.shape != first.shape or (spacing is None and part.spacing != first.spacing):
            raise FileFormatError(
                f"mixed sizes: {part.files[0]} has {part.shape} pixels of {part.spacing} mm, and "
                f"{first.files[0]} has {first.shape} of {first.spacing}"
            )
    left_out = {check.integer(f"skip, for {name},", index, most=count - 1) for index in skip}

    def slices() -> Iterator[Array]:
        every = (image for part in parts for image in part.slices())
        return (rescaled(image, 1, added) for i, image in enumerate(every) if i not in left_out)

    return Volume(
        tuple(file for part in parts for file in part.files),
        count - len(left_out),
        first.shape,
        first.spacing if spacing is None else check.pixel_spacing("spacing", spacing),
        slices,
        first.inverted,
        contents,
        frozenset(left_out),
        name,
        first.padding and (first.padding[0] + added, first.padding[1] + added),
    )


def _in_memory(images: Images) -> Volume:
    stack = check.as_stack("the array", check.real_array("the array", images.pixels))
    return Volume((), len(stack), stack.shape[1:], images.spacing, stack.__iter__, images.inverted)


def _candidates(where: Path) -> list[Path]:
    if where.is_file():
        return [where]
    if where.is_dir():
        found = [
            p for p in where.rglob("*") if not any(map(_is_litter, p.relative_to(where).parts))
        ]
    else:
        found = [Path(name) for name in glob.glob(str(where))]  # noqa: PTH207  # may be absolute
        if not found:
            raise MissingFileError(f"{where} does not exist")
    return sorted((path for path in found if path.is_file()), key=natural)


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _open_parts(where: Path, shape: Sequence[int] | None, dtype: DTypeLike | None) -> list[Volume]:
    files = _candidates(where)
    if shape is not None and dtype is not None:
        if where.is_dir():
            # The likeliest suffix, so that a LICENSE beside the .raw files is no image.
            by_suffix = ([f for f in files if f.suffix.lower() == end] for end in _RAW_SUFFIXES)
            files = _in_one_folder(where, next(filter(None, by_suffix), []))
        return [plain.open_raw(file, shape, dtype) for file in files]

    known = {ends: [f for f in files if f.name.lower().endswith(ends)] for ends in _FORMATS}
    named = {file for group in known.values() for file in group}
    if others := [file for file in files if file not in named]:
        from dprime.files import dicom  # pydicom is slow to load

        if series := [file for file in others if dicom.is_dicom(file)]:
            return [dicom.open_dicom(series, where)]
    kinds = [ends for ends, group in known.items() if group]
    if len(kinds) > 1:
        examples = " and ".join(known[ends][0].name for ends in kinds)
        raise FileFormatError(
            f"{where} holds images of several formats, such as {examples}; choose with a pattern "
            f"such as '*{known[kinds[0]][0].suffix}'"
        )
    chosen = known[kinds[0]] if kinds else []
    if where.is_dir() or not chosen:
        chosen = _in_one_folder(where, chosen)
    return [_FORMATS[kinds[0]](file) for file in chosen]


def _in_one_folder(where: Path, files: list[Path]) -> list[Path]:
    if not files:
        suffixes = ", ".join(end for ends in _FORMATS for end in ends)
        raise FileFormatError(
            f"{where} holds no images that can be read; give DICOM, {suffixes}, or raw files with "
            "shape and dtype"
        )
    if len(folders := sorted({str(file.parent) for file in files})) > 1:
        raise FileFormatError(
            f"{where} has images in several folders, such as {folders[0]} and {folders[1]}; give "
            "one"
        )
    return files
