"""Reads cases that are volumes."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from dprime._support import arguments as check
from dprime._support.arguments import Array, Point, Shape
from dprime._support.ordering import natural
from dprime.errors import FileFormatError, InputError
from dprime.files.images import open_with_parts
from dprime.files.placement import SAME_PLACE
from dprime.files.regions import Cut, read_pixels
from dprime.files.series import Choice, ImageAxis
from dprime.files.volume import Volume, joined, require_one_orientation
from dprime.files.walking import case_folders
from dprime.pixels.geometry import middle


@dataclass(frozen=True, eq=False)
class Volumes:
    """Volumes from files, as `read_volumes` returns them. They can be used as an array.

    Attributes
    ----------
    pixels : ndarray, shape (cases, slices, rows, columns)
        The voxels, in real units.
    spacing : tuple of float or None
        The (slice, row, column) sides of a voxel in mm, if they are known.
    inverted : bool
        Whether low values are meant to be white.
    padding : tuple of float or None
        The lowest and highest value that the files declare to be no data.
    """

    pixels: Array
    spacing: Point | None
    inverted: bool = False
    padding: tuple[float, float] | None = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.pixels, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.pixels)


class CaseSlices(NamedTuple):
    """All the slices in turn, with the numbers of those of each scan and of each case."""

    volume: Volume
    scans: list[range]
    runs: list[range]

    def cut(self, centers: Iterable[Point | None], size: Shape) -> Cut:
        """A region of each case. A centre with no slice is in the middle one."""
        whole = (
            (
                run,
                at
                if at and len(at) == 3
                else ((len(run) - 1) / 2, *(at or middle(self.volume.shape))),
            )
            for run, at in zip(self.runs, centers, strict=False)
        )
        return Cut.through(self.volume, list(whole), size)

    def within_scans(self, lesions: Iterable[tuple[int, Point]]) -> list[tuple[range, Point]]:
        """From each lesion's slice and its place in that, its scan and its place in the scan."""
        scans = ((next(s for s in self.scans if number in s), number, at) for number, at in lesions)
        return [(scan, (number - scan.start, *at)) for scan, number, at in scans]


def read_volumes(
    path: str | os.PathLike[str],
    *,
    slices_per_case: int | None = None,
    center: Point | None = None,
    size: int | Sequence[int] | None = None,
    series: Choice = None,
    spacing: float | Point | None = None,
    offset: float = 0,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    image_axis: ImageAxis | None = None,
) -> Volumes:
    """Reads one volume from each file, or from each folder, that a path names.

    Parameters
    ----------
    path : str or path
        A file, a folder, or a pattern such as "cases/*.nii.gz".
    slices_per_case : int, optional
        Makes each run of so many slices a case. Those left over are dropped.
    center : tuple of float, optional
        The (slice, row, column) about which the region is cut. The default is the middle.
    size : int or tuple of int, optional
        The size in voxels of the one region that is kept of each case.
    series : int, str or list, optional
        The number or description of a DICOM series, or the name of an array in an HDF5, MATLAB or
        .npz file. A list, or "all", joins several.
    spacing : float or tuple of float, optional
        The (slice, row, column) sides of a voxel in mm, in place of the files'.
    offset : float
        A value that is added to every pixel.
    shape : tuple of int, optional
        The (rows, columns) or (slices, rows, columns) of raw files.
    dtype : data type, optional
        The type of the pixels of raw files, such as "int16".
    image_axis : {"first", "last"}, optional
        The axis along which the images lie in a MATLAB, HDF5 or .npz file. The default is the last
        for MATLAB, and otherwise the first.

    Returns
    -------
    Volumes
        The `pixels` with their `spacing`.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> np.save("scan.npy", np.zeros((12, 32, 32)))
    >>> dp.read_volumes("scan.npy", slices_per_case=4).pixels.shape
    (3, 4, 32, 32)
    """
    pitch = None if spacing is None else check.pixel_spacing("spacing", spacing, 3)
    options = {
        "series": series,
        "offset": offset,
        "shape": shape,
        "dtype": dtype,
        "image_axis": image_axis,
    }
    stacked = open_cases(Path(path), slices_per_case, spacing=pitch and pitch[1:], **options)
    volume, _, runs = stacked
    if size is None and len(lengths := sorted(set(map(len, runs)))) > 1:
        raise FileFormatError(
            f"the cases have from {lengths[0]} to {lengths[-1]} slices; give size, to keep a "
            "region of each"
        )
    if size is None and center is not None:
        raise InputError("center goes with size; give both")
    sides = (len(runs[0]), *volume.shape) if size is None else check.image_shape("size", size, 3)
    place = None if center is None else check.point("center", center, 3)
    cut = stacked.cut([place] * len(runs), sides)
    (pixels,), _ = read_pixels(volume, [cut], with_mean=False)
    voxel = (volume.slice_mm, *volume.spacing) if volume.spacing and volume.slice_mm else None
    return Volumes(pixels, pitch or voxel, volume.inverted, volume.padding)


def open_cases(source: Any, slices_per_case: int | None, **options: Any) -> CaseSlices:
    """`options` are for `open_images`."""
    folders = sorted(case_folders(source), key=natural) if isinstance(source, Path) else []
    skip = options.pop("skip", ())
    opened = [open_with_parts(each, **options) for each in folders or [source]]
    parts, files = [whole for whole, _ in opened], [each for _, own in opened for each in own]
    require_one_orientation(files, with_slices=True)
    volume = replace(joined(parts), name=str(source) if folders else parts[0].name)
    starts = np.cumsum([0, *(part.total for part in parts)]).tolist()
    skipped = {start + n for start, part in zip(starts, parts, strict=False) for n in part.skipped}
    volume = volume.only(set(range(volume.total)) - skipped - set(skip))
    bounds = sorted(volume.scan_starts | {*starts})
    scans = list(itertools.starmap(range, itertools.pairwise(bounds)))
    for each in files:
        _require_upright(each, slices_per_case or each.total)
    if slices_per_case is None:
        if min(map(len, scans)) < 2:
            raise FileFormatError(f"{volume.name} holds a single image where a volume is wanted")
        return CaseSlices(volume, scans, scans)
    step = check.integer("slices_per_case", slices_per_case, least=2)
    kept = [[n for n in scan if n not in skipped] for scan in scans]
    runs = [
        range(at, at + step)
        for own in kept
        if own
        for at in range(own[0], own[-1] - step + 2, step)
    ]
    if not runs:
        raise InputError(f"slices_per_case is {step}, and no scan in {volume.name} has so many")
    return CaseSlices(volume, scans, runs)


def _require_upright(volume: Volume, depth: int) -> None:
    own = volume.placement
    if own is None or own.step is None or volume.spacing is None:
        return
    if (drift := own.shear * (depth - 1) / min(volume.spacing)) >= SAME_PLACE:
        tilt = math.degrees(math.asin(min(1, own.shear / np.linalg.norm(own.step))))
        raise FileFormatError(
            f"{volume.example} has a gantry tilt of {tilt:.2g}°, which shears a case by "
            f"{drift:.1f} pixels; export it with the tilt corrected"
        )
