"""Formats without geometry: .npy, raw, PGM and PNG."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from dprime._support import arguments as check
from dprime._support.arguments import Array
from dprime.errors import FileFormatError, InputError
from dprime.files import reading
from dprime.files.reading import MOST_COMPRESSION, blaming
from dprime.files.volume import Volume

# The kind, the columns, the rows and the largest value, with comments between them.
_PGM_HEADER = re.compile(rb"P([25])" + 3 * rb"(?:\s|#[^\r\n]*+)++(\d{1,9})" + rb"\s")
_LONGEST_PGM_HEADER = 1 << 16


def open_npy(path: Path) -> Volume:
    def mapped() -> Array:
        with blaming(path):
            return np.lib.format.open_memmap(path, mode="r")

    with blaming(path), path.open("rb") as stream:
        sides, dtype = reading.npy_header(stream)
    reading.require_real(path, dtype)
    count, shape = reading.stack_shape(path, sides)
    length = reading.slab_length(math.prod(shape) * mapped().itemsize)

    def slab(start: int, stop: int) -> Array:
        # A fresh map for each slab lets go of the pages already read.
        return np.array(mapped().reshape(count, *shape)[start:stop])

    return Volume((path,), count, shape, None, lambda which: reading.in_slabs(which, length, slab))


def open_raw(path: Path, shape: Sequence[int], dtype: DTypeLike) -> Volume:
    try:
        pixel = np.dtype(dtype)
    except TypeError:
        pixel = np.dtype(object)
    if pixel.kind not in "iuf":
        raise InputError(f"dtype is {dtype!r}; give one such as 'int16', or '>i2' for big-endian")
    check.choice("the length of shape", len(shape), (2, 3))
    sides = check.image_shape("shape", tuple(shape[-2:]))
    size, each = path.stat().st_size, math.prod(sides) * pixel.itemsize
    if size == 0 or size % each or (len(shape) == 3 and size != shape[0] * each):
        raise FileFormatError(
            f"{path} has {size:,} bytes, which does not fit shape {tuple(shape)} of {pixel}: it is "
            "truncated, or shape or dtype is wrong"
        )

    def read(numbers: Sequence[int]) -> Iterator[tuple[int, Array]]:
        with blaming(path), path.open("rb") as stream:
            for number in numbers:
                stream.seek(number * each)
                yield number, np.fromfile(stream, pixel, math.prod(sides)).reshape(sides)

    return Volume((path,), size // each, sides, None, read)


def open_pgm(path: Path) -> Volume:
    """Pillow would stretch the values of a 12-bit file to 16 bits."""
    with blaming(path), path.open("rb") as stream:
        header = _PGM_HEADER.match(stream.read(_LONGEST_PGM_HEADER))
    if header is None:
        raise FileFormatError(f"{path} is not a greyscale PGM file")
    kind, columns, rows, largest = map(int, header.groups())
    pixel, as_text = np.dtype("u1" if largest < 256 else ">u2"), kind == 2
    held, needed = path.stat().st_size - header.end(), rows * columns * pixel.itemsize
    reading.require_bytes(path, rows * columns if as_text else needed, held)
    if held > needed + 1 and not as_text:  # a line's end may follow
        raise FileFormatError(f"{path} holds more than the one image that its header describes")

    def read(numbers: Sequence[int]) -> Iterator[tuple[int, Array]]:
        with blaming(path):
            data = path.read_bytes()[header.end() :]
            values = (
                np.array(data.split(), pixel) if as_text else np.frombuffer(data[:needed], pixel)
            )
            image = values.reshape(rows, columns)
        yield 0, image

    return Volume((path,), 1, (rows, columns), None, read)


def open_png(path: Path) -> Volume:
    from PIL import Image

    with blaming(path), Image.open(path) as image:
        shape = image.height, image.width
        if image.format != "PNG":
            raise FileFormatError(f"{path} is a {image.format} file; save it as PNG or TIFF")
        if getattr(image, "n_frames", 1) > 1:
            raise FileFormatError(f"{path} is an animated PNG; save a stack as TIFF")
        if image.mode.startswith("RGB") and "16" in str(image.tile[0][3]):
            raise FileFormatError(f"{path} is 16-bit with colour or alpha; save it as greyscale")
    reading.require_bytes(path, math.prod(shape) // 8, path.stat().st_size * MOST_COMPRESSION)

    def read(numbers: Sequence[int]) -> Iterator[tuple[int, Array]]:
        with blaming(path), Image.open(path, formats=["PNG"]) as image:
            values = np.asarray(image.convert("RGBA") if image.mode == "P" else image)
        yield 0, reading.grey(path, values)

    return Volume((path,), 1, shape, None, read)
