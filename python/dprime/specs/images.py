"""The keys of the user's images, which are the same in every study."""

from typing import Any

from pydantic import Field

from dprime.files.series import Earlier, ImageAxis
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
    image_axis: ImageAxis | None = None
    earlier_reading: Earlier | None = Field(default=None, repr=False)

    def options(self, key: str) -> dict[str, Any]:
        """For `open_images`."""
        slices = self._for("slices", key)
        return {
            "series": self._for("series", key),
            "slices": None if slices is None else slice_numbers(slices),
            "image_axis": self.image_axis,
            "earlier": self.earlier_reading,
        }

    def _for(self, option: str, key: str) -> Any:
        """A class's own value, such as `series_absent`, comes before the common one."""
        own = getattr(self, f"{option}_{key}", None)
        return getattr(self, option) if own is None else own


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
        return super().options(key) | {
            "spacing": self.spacing_mm,
            "offset": self.offset,
            "shape": self.raw_shape,
            "dtype": self.raw_dtype,
            "skip": self._for("skip", key),
        }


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
