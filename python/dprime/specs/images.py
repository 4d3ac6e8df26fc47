"""The user's images, which every study reads in the same way."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dprime._support.arguments import Array, Floats, Point, Shape
from dprime._support.messages import concerning
from dprime._support.shared import shared
from dprime.cases import Cases, Regions
from dprime.cases.cases import require_same_spacing
from dprime.errors import InputError, PremiseError
from dprime.files.images import loaded, open_images
from dprime.files.positions import Positions
from dprime.files.regions import Cut, read_regions
from dprime.files.volume import Volume, require_one_polarity
from dprime.specs.sections import Section
from dprime.specs.sources import ImageSource, TableSource, opened
from dprime.specs.values import (
    Count,
    PerAxis,
    Positive,
    SeriesChoice,
    Slices,
    slice_numbers,
    slice_text,
)


class Selection(Section):
    """Which of the images at a path to use."""

    series: SeriesChoice | None = None
    slices: Slices | None = None


class WithFile(Selection):
    """A section that may have a small image or stack of its own."""

    file: ImageSource | None = None

    @shared()
    def _volume(self) -> Volume:
        assert self.file is not None
        slices = None if self.slices is None else slice_numbers(self.slices)
        return open_images(opened(self.file), series=self.series, slices=slices)

    def files(self, key: str) -> Sequence[Path]:
        return self._volume().files if key == "file" else super().files(key)

    @shared()
    def stack(self) -> Array:
        return loaded(self._volume()).pixels

    def one_image(self) -> Array:
        if len(stack := self.stack()) != 1:
            raise InputError(f"{self.file} holds {len(stack)} images; give one")
        return np.asarray(stack[0])


class WithPositions(Section):
    """A section that may give each image its own lesion position."""

    positions: TableSource | None = None

    @shared()
    def position_table(self) -> Positions | None:
        with concerning(str(self.positions)):
            return None if self.positions is None else Positions(opened(self.positions))


class FileOptions(Selection):
    """How to read a set of image files."""

    spacing_mm: PerAxis[Positive] | None = None
    offset: float = 0
    raw_shape: tuple[int, ...] | None = None
    raw_dtype: str | None = None

    @shared(keep=2)
    def volume(self, key: str) -> Volume:
        """The images at the path in `key`, whose headers are read once."""
        return open_images(opened(getattr(self, key)), **self.options(key))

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

    def scanned(self, key: str) -> Volume | None:
        return None if key == "positions" else self.volume(key)

    def files(self, key: str) -> Sequence[Path]:
        return super().files(key) if key == "positions" else self.volume(key).files


class Scan(FileOptions):
    """Images of one class."""

    path: ImageSource
    skip: tuple[int, ...] = ()

    def spacing(self) -> Point:
        if (spacing := self.volume("path").spacing) is None:
            raise InputError(f"{self.path} does not give its pixel size; give spacing_mm")
        return spacing

    def within(self, slices: str | None) -> Volume:
        """Those of its images that are also among `slices`."""
        volume = self.volume("path")
        if slices is None:
            return volume
        numbers = slice_numbers(slices)
        if numbers[-1] >= volume.total or not set(numbers) - volume.skipped:
            raise InputError(
                f"slices is {slices!r}, and the scan has {slice_text(volume.numbers.tolist())}"
            )
        return volume.only(numbers)


class SiteCases(NamedTuple):
    """The cases of each site, and each class's mean image."""

    cases: list[Cases]
    means: list[Floats]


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

    @shared()
    def volumes(self) -> list[Volume]:
        """Each class's images, with the absent ones first."""
        absent = self.volume("absent")
        if self.present is None:
            return [absent]
        present = self.volume("present")
        if absent.shape != present.shape:
            raise InputError(
                f"mixed sizes: {self.absent} has images of {absent.shape} and {self.present} of "
                f"{present.shape}"
            )
        require_same_spacing(absent.spacing, present.spacing)
        if both := absent.origins() & present.origins():
            raise PremiseError("{} (its image {}) is both present and absent".format(*min(both)))
        require_one_polarity([absent, present])
        return [absent, present]

    def cuts(self, place: Point | Positions, size: Shape) -> list[Cut]:
        """One site in each class. Absent images that a table omits take the lesions' places."""
        volumes = self.volumes()
        if not isinstance(place, Positions):
            return [Cut.at(volume, place, size) for volume in volumes]
        listed = self.lesions(place)
        return [
            Cut.at(volume, [at for _, at in own or listed[-1]], size, [image for image, _ in own])
            for volume, own in zip(volumes, listed, strict=True)
        ]

    def lesions(self, table: Positions) -> list[list[tuple[int, Point]]]:
        """For each class, the image and the place of each row that names one of its images."""
        *absent, holding = self.volumes()
        listed = [*(table.within(each, besides=holding) for each in absent), table.within(holding)]
        if not listed[-1]:
            raise InputError(f"the table of positions names no image of {holding.name}")
        return listed

    def read(
        self, sites: Sequence[list[Cut]], spare: Sequence[Sequence[list[Cut]]] = ()
    ) -> SiteCases:
        """Each image is read once, for the `cuts` of all the sites and their spare places."""
        volumes = self.volumes()
        every = [*sites, *(cuts for places in spare for cuts in places)]
        found = [
            read_regions(volume, [cuts[i] for cuts in every]) for i, volume in enumerate(volumes)
        ]
        classes = zip(*(regions for regions, _ in found), strict=True)
        cases = [Cases.of(self._grouped(each), volumes[0].spacing) for each in classes]
        rest = iter(cases[len(sites) :])
        for index, places in enumerate(spare):
            cases[index] = replace(cases[index], spare=[next(rest) for _ in places])
        return SiteCases(cases[: len(sites)], [mean for _, mean in found])

    def _grouped(self, classes: Sequence[Regions]) -> Sequence[Regions]:
        """The regions of one scan, or of one image, share noise. Each class has its own."""
        if not (self.group_size or any((np.diff(each.numbers) == 0).any() for each in classes)):
            return classes
        return [
            replace(each, groups=2 * (each.numbers // (self.group_size or 1)) + side)
            for side, each in enumerate(classes)
        ]
