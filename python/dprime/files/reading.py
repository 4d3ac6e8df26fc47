"""The checks and conversions that the readers of several formats share."""

import contextlib
import importlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from dprime._support.arguments import Array, Point, Shape
from dprime.errors import DprimeError, FileFormatError, MissingPackageError

#: The most that deflate and LZW can shrink data, with room to spare.
MOST_COMPRESSION = 1400

_SLAB_BYTES = 1 << 22
_MOST_SLAB_BYTES = 1 << 27  # beyond this, unpacking twice is better than a large footprint
_MILLIMETRES = {
    name: length
    for length, names in (
        (1000, "m meter metre"),
        (10, "cm centimeter centimetre"),
        (1, "mm millimeter millimetre"),
        (1e-3, "um \N{GREEK SMALL LETTER MU}m micron micrometer micrometre"),
        (1e-6, "nm nanometer nanometre"),
    )
    for name in names.split()
}


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Names the file in whatever error a library raises for it."""
    try:
        yield
    except (DprimeError, MemoryError):
        raise
    except PermissionError:
        raise FileFormatError(f"{path} cannot be opened: permission is denied") from None
    except Exception as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[-1]
        raise FileFormatError(f"{path} is truncated, damaged or unreadable: {cause}") from error


def package_for(path: Path, name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise MissingPackageError(f"{path} needs {name}; run: pip install {name}") from None


def require_bytes(path: Path, claimed: int, held: int) -> None:
    if claimed > held:
        raise FileFormatError(
            f"{path} is truncated: its header claims {claimed:,} bytes of pixels, and it can hold "
            f"only {held:,}"
        )


def require_real(path: Path, dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "biuf":
        raise FileFormatError(f"{path} has dtype {dtype}; give one real number for each pixel")


def npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """The shape and type, without loading or unpickling anything."""
    npy = np.lib.format
    short = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if short else npy.read_array_header_2_0)(stream)
    return shape, dtype


def stack_shape(path: Path, shape: tuple[int, ...]) -> tuple[int, Shape]:
    """The number of images and their shape. Leading axes of length one do not count."""
    if len(shape) < 2 or sum(side > 1 for side in shape[:-2]) > 1:
        raise FileFormatError(f"{path} has shape {shape}; give one image or one stack of them")
    return math.prod(shape[:-2]), (shape[-2], shape[-1])


def slab_length(image_bytes: int, packed_together: int = 1) -> int:
    """How many images to read at a time. Those that are compressed together stay together."""
    usual, most = (max(1, size // max(1, image_bytes)) for size in (_SLAB_BYTES, _MOST_SLAB_BYTES))
    return min(most, max(1, usual // packed_together) * packed_together)


def in_slabs(
    numbers: Sequence[int], length: int, slab: Callable[[int, int], Array]
) -> Iterator[tuple[int, Array]]:
    """The images with these rising numbers. `slab(start, stop)` crosses no multiple of `length`."""
    for _, group in itertools.groupby(numbers, lambda number: number // length):
        wanted = list(group)
        held = slab(wanted[0], wanted[-1] + 1)
        for number in wanted:
            yield number, held[number - wanted[0]]


def in_millimetres(spacing: Sequence[float], units: Sequence[str]) -> Point | None:
    """None if a unit is no length, as "pixel" is not."""
    scales = [_MILLIMETRES.get(unit.casefold().removesuffix("s"), math.nan) for unit in units]
    down, across = (float(f"{a * b:.15g}") for a, b in zip(spacing, scales, strict=True))
    return (down, across) if 0 < down < math.inf and 0 < across < math.inf else None


def grey(path: Path, image: Array) -> Array:
    """The image, or its one value if it was saved as colour with equal red, green and blue."""
    if image.ndim == 3 and image.shape[2] <= 4:
        colours = image[:, :, : 3 if image.shape[2] > 2 else 1]
        if (colours == colours[:, :, :1]).all():
            return colours[:, :, 0]
    if image.ndim != 2:
        raise FileFormatError(f"{path} is in colour; save it as greyscale")
    return image


def rescaled(stored: Array, slope: float, intercept: float) -> Array:
    """stored x slope + intercept, exactly, as int16 where that holds it."""
    if slope == 1 and intercept == 0:
        return stored
    if stored.dtype.kind in "iu" and slope % 1 == 0 and intercept % 1 == 0:
        ends = [int(end) * slope + intercept for end in (stored.min(), stored.max())]
        if min(ends) >= -32768 and max(ends) <= 32767:  # then steps that wrap around do no harm
            factor, term = (np.uint16(int(each) % 65536) for each in (slope, intercept))
            values = stored.astype(np.uint16)
            if factor != 1:
                values *= factor
            values += term
            return values.view(np.int16)
    return stored.astype(np.float64) * slope + intercept
