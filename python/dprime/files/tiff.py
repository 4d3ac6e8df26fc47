"""TIFF, through tifffile."""

import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dprime._support.arguments import Array
from dprime.errors import FileFormatError, MissingPackageError
from dprime.files import reading
from dprime.files.reading import MOST_COMPRESSION, blaming
from dprime.files.technique import Technique
from dprime.files.volume import Volume

_JPEG = (6, 7, 34892)  # the codes of its compressions


def open_tiff(path: Path) -> Volume:
    import tifffile

    with blaming(path), tifffile.TiffFile(path) as tiff:
        pages = [page for each in tiff.pages if not (page := each.aspage()).is_reduced]
        first, series, imagej = pages[0], tiff.series[0], tiff.imagej_metadata or {}
        _require_readable(path, pages)
        count = len(pages)
        if not series.keyframe.is_reduced:
            sides = (n for n, axis in zip(series.shape, series.axes, strict=True) if axis != "S")
            in_series, _ = reading.stack_shape(path, tuple(sides))
            count = in_series if series.is_truncated else count
        # A series that is "truncated" has one page's header, with all the pixels after it.
        start = series.dataoffset if series.is_truncated else None
        tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
        if imagej.get("images", 0) > count or tiff.filehandle.read(4) != bytes(4):
            raise FileFormatError(f"{path} is truncated after page {len(pages)}")
        held = (path.stat().st_size - (start or 0)) * (MOST_COMPRESSION, 1)[first.compression == 1]
        reading.require_bytes(path, count * first.size * first.bitspersample // 8, held)
        # A stack of three or four images is often stored as the planes of one page.
        planes = first.shape[0] if first.axes == "SYX" else 1
        indices, values = [page.index for page in pages], [_values(path, p, imagej) for p in pages]
        stored = np.dtype(first.dtype).newbyteorder(tiff.byteorder)

    def page_at(tiff: Any, place: int) -> Array:
        if start is None:
            return values[place](tiff.pages[indices[place]].asarray())
        tiff.filehandle.seek(start + place * first.nbytes)
        return values[0](tiff.filehandle.read_array(stored, first.size).reshape(first.shape))

    def slab(tiff: Any, start: int, stop: int) -> Array:
        place, plane = divmod(start, planes)
        page = page_at(tiff, place)
        return page[plane : plane + stop - start] if planes > 1 else reading.grey(path, page)[None]

    def read(numbers: Sequence[int]) -> Iterator[tuple[int, Array]]:
        with blaming(path), tifffile.TiffFile(path) as tiff:
            yield from reading.in_slabs(numbers, planes, functools.partial(slab, tiff))

    shape, inverted = (first.imagelength, first.imagewidth), _is_inverted(first)
    techniques = [Technique(lossy=first.compression in _JPEG or None)] * count * planes
    return Volume((path,), count * planes, shape, None, read, inverted, techniques=techniques)


def _is_inverted(page: Any) -> bool:
    # tifffile marks booleans as MinIsWhite by itself, and reports a missing tag as that too.
    return bool(page.photometric == 0 and page.bitspersample > 1 and 262 in page.tags)


def _require_readable(path: Path, pages: Sequence[Any]) -> None:
    from tifffile import TIFF

    first = pages[0]
    if first.compression not in TIFF.DECOMPRESSORS or first.predictor not in TIFF.UNPREDICTORS:
        reading.package_for(path, "imagecodecs")
        raise MissingPackageError(
            f"{path} has the compression {first.compression!r}, for which there is no decoder; "
            "save it uncompressed"
        )
    reading.require_real(path, np.dtype(first.dtype))
    if any(page.shape != first.shape for page in pages):
        raise FileFormatError(f"{path} has pages of mixed sizes")
    if len(set(map(_is_inverted, pages))) > 1:
        raise FileFormatError(f"{path} has pages of mixed polarity, MinIsWhite and MinIsBlack")


def _values(path: Path, page: Any, imagej: dict[str, Any]) -> Callable[[Array], Array]:
    """What turns a page's stored numbers into its values."""
    if "cf" in imagej:  # ImageJ keeps signed 16-bit values as unsigned, with this calibration
        if imagej["cf"] != 0:
            raise FileFormatError(
                f"{path} has an ImageJ calibration that is not a straight line; convert it to "
                "32-bit in ImageJ, which applies it"
            )
        return lambda stored: reading.rescaled(stored, imagej["c1"], imagej["c0"])
    if page.photometric != 3:
        return np.asarray
    palette = page.colormap.T
    # A palette has 16 bits, and writers widen 8-bit greys by either factor.
    factor = next(each for each in (257, 256, 1) if not (palette % each).any())
    return lambda stored: np.asarray((palette // factor)[stored.astype(np.intp)])
