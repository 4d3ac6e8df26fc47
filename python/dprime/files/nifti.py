"""NIfTI-1 and NIfTI-2, through nibabel."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dprime._support.arguments import Array, Point
from dprime.files import reading
from dprime.files.placement import Placement
from dprime.files.reading import MOST_COMPRESSION, blaming
from dprime.files.volume import Volume


def open_nifti(path: Path) -> Volume:
    import nibabel
    from nibabel.arrayproxy import ArrayProxy
    from nibabel.openers import ImageOpener

    with blaming(path):
        image: Any = nibabel.load(path, mmap=False)
        stored, spacing = image.get_data_dtype(), _spacing(image.header, 2, 1)
        through = _spacing(image.header, 3, 1) if image.header["dim"][0] > 2 else None
    reading.require_real(path, stored)
    count, shape = reading.stack_shape(path, image.shape[::-1])  # columns come first in the file
    ratio = MOST_COMPRESSION if path.suffix.lower() == ".gz" else 1
    data = image.dataobj
    layout = (*shape[::-1], count), stored, data.offset, data.slope, data.inter
    held = path.stat().st_size * ratio - data.offset
    reading.require_bytes(path, count * math.prod(shape) * stored.itemsize, held)

    def read(numbers: Sequence[int]) -> Iterator[tuple[int, Array]]:
        # A compressed file that stays open is unpacked once, and not from its start for each slab.
        with blaming(path), ImageOpener(str(path)) as stream:
            values = ArrayProxy(stream, layout, mmap=False)  # type: ignore[no-untyped-call]
            length = reading.slab_length(8 * math.prod(shape))
            yield from reading.in_slabs(numbers, length, lambda a, b: values[:, :, a:b].T)

    slice_mm, placement = through[0] if through else None, _placement(image, count)
    return Volume((path,), count, shape, spacing, read, slice_mm=slice_mm, placement=placement)


def _placement(image: Any, count: int) -> Placement | None:
    header = image.header
    if not (header["sform_code"] or header["qform_code"]):
        return None
    unit = reading.in_millimetres((1, 1), [header.get_xyzt_units()[0]] * 2) or (1, 1)
    # NIfTI counts towards the right and the front.
    across, down, step, origin = image.affine[:3].T * (-1, -1, 1) * unit[0]
    of_slices = count > 1 and image.shape[2] == count
    return Placement.of(down, across, origin, step if of_slices else None)


def _spacing(header: Any, *axes: int) -> Point | None:
    sides = [float(str(np.float32(header["pixdim"][axis]))) for axis in axes]
    unit = header.get_xyzt_units()[0]
    if unit == "unknown" and set(sides) == {1}:
        return None  # what an array that was saved with no geometry has
    return reading.in_millimetres(sides, ["mm" if unit == "unknown" else unit] * 2)
