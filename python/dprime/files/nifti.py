"""NIfTI-1 and NIfTI-2, through nibabel."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dprime._arguments import Array, Point
from dprime.files import reading
from dprime.files.reading import MOST_COMPRESSION, blaming
from dprime.files.volume import Volume


def open_nifti(path: Path) -> Volume:
    import nibabel

    def opened() -> Any:
        # A compressed file that stays open is read once, and not from its start for each slab.
        return nibabel.load(path, mmap=False, keep_file_open=True)

    with blaming(path):
        image = opened()
        stored, spacing = image.get_data_dtype(), _spacing(image.header)
    reading.require_real(path, stored)
    count, shape = reading.stack_shape(path, image.shape[::-1])  # columns come first in the file
    ratio = MOST_COMPRESSION if path.suffix.lower() == ".gz" else 1
    held = path.stat().st_size * ratio - image.dataobj.offset
    reading.require_bytes(path, count * math.prod(shape) * stored.itemsize, held)

    def read(numbers: Sequence[int]) -> Iterator[tuple[int, Array]]:
        with blaming(path):
            values = opened().dataobj.reshape((*shape[::-1], count))
            length = reading.slab_length(8 * math.prod(shape))
            yield from reading.in_slabs(numbers, length, lambda a, b: values[:, :, a:b].T)

    return Volume((path,), count, shape, spacing, read)


def _spacing(header: Any) -> Point | None:
    across, down = (float(str(np.float32(side))) for side in header["pixdim"][1:3])
    unit = header.get_xyzt_units()[0]
    if unit == "unknown" and across == down == 1:
        return None  # what an array that was saved with no geometry has
    return reading.in_millimetres((down, across), ["mm" if unit == "unknown" else unit] * 2)
