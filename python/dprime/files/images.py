"""Reads the images at a path."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from dprime._support import arguments as check
from dprime._support.arguments import Array, Point
from dprime.errors import InputError, InputTypeError
from dprime.files.acquisition import Acquisition
from dprime.files.finding import find_series, raw_series
from dprime.files.placement import Placement
from dprime.files.reading import in_slabs, rescaled
from dprime.files.regions import Cut, read_pixels
from dprime.files.series import Choice, Earlier, ImageAxis, chosen
from dprime.files.technique import Technique
from dprime.files.volume import Volume, joined, require_one_orientation

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Images:
    """Images with their geometry, as `read_images` returns them. They can be used as an array.

    Parameters
    ----------
    pixels : ndarray, shape (images, rows, columns)
        The pixels, in real units.
    spacing : tuple of float or None
        The (row, column) sides of a pixel in mm, if they are known.
    inverted : bool
        Whether low values are meant to be white, as in DICOM's MONOCHROME1.
    padding : tuple of float, optional
        The lowest and highest value that the files declare to be no data.
    technique : Technique
        The `kernel`, `kvp`, `exposure_mas`, `ctdivol_mgy`, `thickness_mm` and `lossy`, each of
        which may be None.
    annotated : bool
        Whether text may be burned into the pixels. A result then shows only the measured regions.
    placement : Placement, optional
        Where the files put the images in the object. `read_images` gives it, and a study uses it.
    scan_starts : frozenset of int
        The numbers of the images with which a series or a pass begins.
    acquisition : Acquisition
        The `modality`, a digest of the `scanner` and the `date`, as far as they are known.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> len(dp.Images(np.zeros((5, 64, 64)), spacing=(0.5, 0.5)))
    5
    """

    pixels: Array
    spacing: Point | None
    inverted: bool = False
    padding: tuple[float, float] | None = None
    technique: Technique = Technique()  # noqa: RUF009  # a tuple
    annotated: bool = False
    placement: Placement | None = field(default=None, repr=False)
    scan_starts: frozenset[int] = field(default=frozenset(), repr=False)
    acquisition: Acquisition = field(default=Acquisition(), repr=False)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.pixels, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.pixels)


def read_images(
    path: str | os.PathLike[str],
    *,
    series: Choice = None,
    slices: Iterable[int] | slice | int | None = None,
    spacing: float | Point | None = None,
    offset: float = 0,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    image_axis: ImageAxis | None = None,
) -> Images:
    """Reads the images in a file, in a folder, or in the files that match a pattern.

    DICOM is rescaled and sorted by position. Other files are taken in the order of their names.

    Parameters
    ----------
    path : str or path
        A file, a folder, or a pattern such as "scan/*.tif".
    series : int, str or list, optional
        The number or description of a DICOM series, or the name of an array in an HDF5, MATLAB or
        .npz file. A list, or "all", joins several.
    slices : iterable of int, slice or int, optional
        The images to keep, counted from 0. They stay in their order.
    spacing : float or tuple of float, optional
        The (row, column) sides of a pixel in mm, in place of the files'.
    offset : float
        A value that is added to every pixel.
    shape : tuple of int, optional
        The (rows, columns) or (images, rows, columns) of raw files.
    dtype : data type, optional
        The type of the pixels of raw files, such as "int16".
    image_axis : {"first", "last"}, optional
        The axis along which the images lie in a MATLAB, HDF5 or .npz file. The default is the last
        for MATLAB, and otherwise the first.

    Returns
    -------
    Images
        The `pixels`, of the shape (images, rows, columns), with their `spacing`.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> np.save("scan.npy", np.zeros((12, 32, 32)))
    >>> images = dp.read_images("scan.npy", slices=range(4, 8), spacing=0.5)
    >>> images.pixels.shape, images.spacing
    ((4, 32, 32), (0.5, 0.5))
    """
    volume = open_images(
        path,
        series=series,
        slices=slices,
        spacing=spacing,
        offset=offset,
        shape=shape,
        dtype=dtype,
        image_axis=image_axis,
    )
    return loaded(volume)


def loaded(volume: Volume) -> Images:
    (pixels,), _ = read_pixels(volume, [Cut.whole(volume)], with_mean=False)
    starts = frozenset(volume.numbers.searchsorted(sorted(volume.scan_starts)).tolist())
    stated = volume.spacing, volume.inverted, volume.padding, volume.technique, volume.annotated
    return Images(pixels, *stated, volume.placement, starts, volume.acquisition)


def list_series(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Lists the series in a scanner's export, or the arrays in a file, from the headers alone.

    Parameters
    ----------
    path : str or path
        A file, a folder or a pattern.

    Returns
    -------
    DataFrame
        A row for each series, with its size, pixel size in mm and technique. `read_images` takes a
        value from the column `series`.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> np.savez("scan.npz", sharp=np.zeros((3, 32, 32)), smooth=np.zeros((3, 32, 32)))
    >>> dp.list_series("scan.npz")["series"].tolist()
    ['sharp', 'smooth']
    """
    import pandas as pd

    return pd.DataFrame(
        {"series": each.name, "images": each.count, "rows": each.shape[0], "columns": each.shape[1]}
        | {"pixel_mm": each.spacing[1] if each.spacing else None}
        | each.technique._asdict()
        | {"description": "; ".join(filter(None, (each.description, each.distinction)))}
        for each in find_series(Path(path), choosing=True)
    )


def open_images(source: str | os.PathLike[str] | Images, **options: Any) -> Volume:
    return open_with_parts(source, **options)[0]


def open_with_parts(
    source: str | os.PathLike[str] | Images,
    *,
    series: Choice = None,
    slices: Iterable[int] | slice | int | None = None,
    spacing: float | Point | None = None,
    offset: float = 0,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    image_axis: ImageAxis | None = None,
    skip: Sequence[int] = (),
    earlier: Earlier | None = None,
) -> tuple[Volume, list[Volume]]:
    """Reads the headers only, of the whole and of each file or series in it.

    `skip` and `slices` both count through the whole.
    """
    check.choice("image_axis", image_axis, (None, "first", "last"))
    added = check.number("offset", offset)
    pitch = None if spacing is None else check.pixel_spacing("spacing", spacing)
    if (shape is None) != (dtype is None):
        raise InputError("raw files need both shape and dtype")
    if isinstance(source, Images):
        if series is not None:
            raise InputError(f"series is {series!r}, but an array has no series")
        name, parts = "the array", [_in_memory(source)]
    else:
        name, where = str(source), Path(source)
        if shape is not None and dtype is not None:
            found = raw_series(where, shape, dtype, earlier)
        else:
            found = find_series(
                where, choosing=series not in (None, "all"), axis=image_axis, earlier=earlier
            )
        parts = [part for each in chosen(found, series, where) for part in each.open()]
    if earlier != "stimuli":
        require_one_orientation(parts)
    whole = replace(joined(parts, pitch), name=name)

    def read(numbers: Sequence[int]) -> Iterator[tuple[int, Array]]:
        return ((number, rescaled(image, 1, added)) for number, image in whole.read(numbers))

    padding = whole.padding and (whole.padding[0] + added, whole.padding[1] + added)
    return replace(whole, read=read, padding=padding).only(_kept(whole, slices, skip)), parts


def _kept(volume: Volume, slices: Any, skip: Sequence[int]) -> set[int]:
    if slices is None or isinstance(slices, slice):
        slices = range(volume.total)[slices or slice(None)]
    if isinstance(slices, str):
        raise InputTypeError(f"slices is {slices!r}; give numbers, such as range(16, 31)")
    wanted, unwanted = (
        {
            check.integer(f"{key}, for {volume.name},", number, most=volume.total - 1)
            for number in (given if np.iterable(given) else [given])
        }
        for key, given in (("a number in slices", slices), ("skip", skip))
    )
    if not wanted - unwanted:
        raise InputError(f"slices and skip leave none of the {volume.total} in {volume.name}")
    return wanted - unwanted


def _in_memory(images: Images) -> Volume:
    stack = check.as_stack("the array", check.real_array("the array", images.pixels))
    return Volume(
        files=(),
        total=len(stack),
        shape=stack.shape[1:],
        spacing=images.spacing,
        read=lambda numbers: in_slabs(numbers, len(stack), lambda start, stop: stack[start:stop]),
        inverted=images.inverted,
        padding=images.padding,
        techniques=[images.technique] * len(stack),
        placement=images.placement,
        scan_starts=frozenset(start for start in images.scan_starts if start < len(stack)),
        annotated=images.annotated,
        acquisition=images.acquisition,
    )
