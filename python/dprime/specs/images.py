"""The keys of the user's images, which are the same in every study."""

from typing import Any

from dprime.specs.inputs import ImageSource, TableSource
from dprime.specs.sections import Section
from dprime.specs.values import (
    Count,
    PerAxis,
    Positive,
    SeriesChoice,
    Slices,
    slice_numbers,
)


class Selection(Section):
    """Which of the images at a path to use."""

    series: SeriesChoice | None = None
    slices: Slices | None = None


class WithFile(Selection):
    """A section that may have a small image or stack of its own."""

    file: ImageSource | None = None


class WithPositions(Section):
    """A section that may give each image its own lesion position."""

    positions: TableSource | None = None


class FileOptions(Selection):
    """How to read a set of image files."""

    spacing_mm: PerAxis[Positive] | None = None
    offset: float = 0
    raw_shape: tuple[int, ...] | None = None
    raw_dtype: str | None = None

    def options(self, key: str) -> dict[str, Any]:
        slices = self._for("slices", key)
        return {
            "series": self._for("series", key),
            "slices": None if slices is None else slice_numbers(slices),
            "spacing": self.spacing_mm,
            "offset": self.offset,
            "shape": self.raw_shape,
            "dtype": self.raw_dtype,
            "skip": self._for("skip", key),
        }

    def _for(self, option: str, key: str) -> Any:
        """A class's own value, such as `series_absent`, comes before the common one."""
        own = getattr(self, f"{option}_{key}", None)
        return getattr(self, option) if own is None else own


class Scan(FileOptions):
    """Images of one class."""

    path: ImageSource
    skip: tuple[int, ...] = ()


class ImageClasses(FileOptions):
    """Images without the signal and, unless it is to be inserted, images with it."""

    absent: ImageSource
    present: ImageSource | None = None
    series_absent: SeriesChoice | None = None
    series_present: SeriesChoice | None = None
    slices_absent: Slices | None = None
    slices_present: Slices | None = None
    skip_absent: tuple[int, ...] = ()
    skip_present: tuple[int, ...] = ()
    group_size: Count | None = None
