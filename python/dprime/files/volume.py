"""What every image format's reader returns, and the checks that they share."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from dprime import limits
from dprime._arguments import Array, Point, Shape
from dprime.errors import DprimeError, FileFormatError

#: The most that deflate and LZW can shrink data, with room to spare.
MOST_COMPRESSION = 1400


@dataclass(frozen=True)
class Volume:
    """Images whose header has been read. `slices` then reads them one at a time, in real units.

    Images are numbered from zero through all the files, whichever of them are `skipped`.
    """

    files: tuple[Path, ...]
    count: int
    shape: Shape
    spacing: Point | None
    slices: Callable[[], Iterator[Array]]
    inverted: bool = False
    #: The numbers of each file's images, in the file's own order. Empty if the first has them all.
    contents: Mapping[Path, Sequence[int]] = field(default_factory=dict)
    skipped: frozenset[int] = frozenset()
    name: str = "the array"
    #: The lowest and highest value that the files declare to be no data.
    padding: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        first = self.files[0] if self.files else self.name
        if min(self.count, *self.shape) < 1:
            raise FileFormatError(f"{first} holds no pixels")
        limits.require_at_most(max(self.shape), limits.IMAGE_SIDE, f"a side of {first}")
        limits.require_memory(16 * math.prod(self.shape), f"one image of {first}")

    @property
    def numbers(self) -> Array:
        """Those of the images that `slices` gives."""
        return np.delete(np.arange(self.count + len(self.skipped)), list(self.skipped))

    def origins(self) -> set[tuple[Path, int]]:
        """The file of each image that is kept, and its place there."""
        return {
            (file, index)
            for file, numbers in self.contents.items()
            for index, number in enumerate(numbers)
            if number not in self.skipped
        }


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Names the file in whatever error a library raises for it."""
    try:
        yield
    except (DprimeError, MemoryError):
        raise
    except Exception as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[-1]
        raise FileFormatError(f"{path} is truncated, damaged or unreadable: {cause}") from error


def require_bytes(path: Path, claimed: int, held: int) -> None:
    if claimed > held:
        raise FileFormatError(
            f"{path} is truncated: its header claims {claimed:,} bytes of pixels, and it can hold "
            f"only {held:,}"
        )


def stack_shape(path: Path, shape: tuple[int, ...]) -> tuple[int, Shape]:
    """The number of images and their shape. Leading axes of length one do not count."""
    if len(shape) < 2 or sum(side > 1 for side in shape[:-2]) > 1:
        raise FileFormatError(f"{path} has shape {shape}; give one image or one stack of them")
    return math.prod(shape[:-2]), (shape[-2], shape[-1])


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
    values = stored.astype(np.float64) * slope + intercept
    whole = stored.dtype.kind in "iu" and slope % 1 == 0 and intercept % 1 == 0
    if whole and values.min() >= -32768 and values.max() <= 32767:
        return values.astype(np.int16)
    return values
