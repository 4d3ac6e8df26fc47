"""What every image format's reader returns."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dprime import limits
from dprime._support.arguments import Array, Point, Shape, is_padding
from dprime.errors import FileFormatError
from dprime.files.acquisition import Acquisition
from dprime.files.placement import Placement, common
from dprime.files.technique import Technique

#: Takes rising numbers, and gives those images in real units, each with its number, in any order.
Reader = Callable[[Sequence[int]], Iterable[tuple[int, Array]]]


class Place(NamedTuple):
    file: Path
    image: int
    array: str = ""


@dataclass(frozen=True)
class Volume:
    """Images whose header has been read. `images` then reads them one at a time.

    They are numbered from zero through all the files, whichever of them are `skipped`.
    """

    files: tuple[Path, ...]
    total: int
    shape: Shape
    spacing: Point | None
    read: Reader
    inverted: bool = False
    #: Where each image is kept. By default, the first file has them all in their order.
    places: Sequence[Place] = ()
    skipped: frozenset[int] = frozenset()
    name: str = "the array"
    #: The lowest and highest value that the files declare to be no data.
    padding: tuple[float, float] | None = None
    #: One for each image, or none.
    techniques: Sequence[Technique] = ()
    #: The distance between slices in mm, if the files give it and it is even.
    slice_mm: float | None = None
    simulated: bool = False
    placement: Placement | None = None
    #: The numbers of the images with which a series, a pass or a file of slices begins.
    scan_starts: frozenset[int] = frozenset()
    #: Whether text may be burned into the pixels.
    annotated: bool = False
    acquisition: Acquisition = Acquisition()  # noqa: RUF009  # a tuple

    def __post_init__(self) -> None:
        if min(self.total, *self.shape) < 1:
            raise FileFormatError(f"{self.example} holds no pixels")
        limits.require_at_most(max(self.shape), limits.IMAGE_SIDE, f"a side of {self.example}")
        limits.require_memory(16 * math.prod(self.shape), f"one image of {self.example}")

    @property
    def example(self) -> str:
        """A file to name in a message."""
        return str(self.files[0]) if self.files else self.name

    @property
    def count(self) -> int:
        return self.total - len(self.skipped)

    @property
    def numbers(self) -> Array:
        """Those of the images that are kept."""
        return np.delete(np.arange(self.total), list(self.skipped))

    @property
    def technique(self) -> Technique:
        kept = [each for number, each in enumerate(self.techniques) if number not in self.skipped]
        return Technique.typical(kept)

    def images(self) -> Iterable[tuple[int, Array]]:
        return self.read(self.numbers.tolist())

    def only(self, numbers: Iterable[int]) -> "Volume":
        """With every other image skipped too."""
        return replace(self, skipped=self.skipped | (frozenset(range(self.total)) - set(numbers)))

    def all_places(self) -> Sequence[Place]:
        return self.places or [Place(f, i) for f in self.files[:1] for i in range(self.total)]

    def origins(self) -> set[Place]:
        """The places of the images that are kept."""
        return {each for number, each in enumerate(self.all_places()) if number not in self.skipped}

    def contents(self) -> dict[Path, list[int]]:
        """The numbers of each file's images, in the file's own order."""
        found: dict[Path, list[int]] = {}
        for number, place in sorted(enumerate(self.all_places()), key=lambda pair: pair[1].image):
            found.setdefault(place.file, []).append(number)
        return found


def joined(parts: Sequence[Volume], spacing: Point | None = None) -> Volume:
    """The parts' images in turn. `spacing` replaces theirs."""
    first, starts = parts[0], np.cumsum([0, *(part.total for part in parts)]).tolist()
    for part in parts[1:]:
        _require_alike(part, first, with_spacing=spacing is None)
    padding = next((part.padding for part in parts if part.padding), None)
    placement = common([part.placement for part in parts], first.spacing)
    if placement and spacing and not np.allclose(spacing, first.spacing or 0, 1e-3, 0):
        placement = replace(placement, origin=None)  # it is in the lengths that were overruled
    scan_starts = {0}
    for start, part in zip(starts, parts, strict=False):
        own = part.scan_starts or ({0, part.total} if part.total > 1 else ())
        scan_starts |= {start + number for number in own}

    def read(numbers: Sequence[int]) -> Iterator[tuple[int, Array]]:
        shares = np.split(np.asarray(numbers, int), np.searchsorted(numbers, starts[1:-1]))
        for start, part, own in zip(starts, parts, shares, strict=False):
            for number, image in part.read((own - start).tolist()) if len(own) else ():
                yield start + number, repadded(image, part.padding, padding)

    return Volume(
        files=tuple(dict.fromkeys(file for part in parts for file in part.files)),
        total=starts[-1],
        shape=first.shape,
        spacing=spacing or first.spacing,
        read=read,
        inverted=first.inverted,
        places=[place for part in parts for place in part.all_places()],
        padding=padding,
        techniques=[each for part in parts for each in part.techniques],
        slice_mm=first.slice_mm if all(_same_step(part, first) for part in parts) else None,
        placement=placement,
        scan_starts=frozenset(scan_starts),
        annotated=any(part.annotated for part in parts),
        acquisition=first.acquisition,
    )


def _same_step(part: Volume, first: Volume) -> bool:
    return math.isclose(part.slice_mm or 0, first.slice_mm or 0, rel_tol=0.01)


def _require_alike(part: Volume, first: Volume, *, with_spacing: bool) -> None:
    if part.shape != first.shape:
        raise FileFormatError(
            f"mixed sizes: {part.example} has {part.shape} pixels, and {first.example} has "
            f"{first.shape}"
        )
    if with_spacing and not np.allclose(part.spacing or 0, first.spacing or 0, 1e-3, 0):
        raise FileFormatError(
            f"mixed pixel spacings: {part.example} has {part.spacing} mm, and {first.example} has "
            f"{first.spacing}; to use them together, give the spacing"
        )
    require_one_polarity([first, part])


def require_one_polarity(volumes: Iterable[Volume]) -> None:
    examples = {volume.inverted: volume.example for volume in volumes}
    if len(examples) > 1:
        raise FileFormatError(
            f"mixed polarity: low values are white in {examples[True]} (MONOCHROME1 or "
            f"MinIsWhite), and black in {examples[False]}; export both in the same way"
        )


def require_one_orientation(volumes: Iterable[Volume], *, with_slices: bool = False) -> None:
    """Or one place in their pixels would be two in the object."""
    placed = {
        (own.code(with_slices=True), own.frame): (own, volume.example)
        for volume in volumes
        if (own := volume.placement)
    }
    if len({code for code, _ in placed}) < 2:
        return
    for (first, example), (second, other) in itertools.combinations(placed.values(), 2):
        if first.is_turned_from(second, with_slices=with_slices):
            raise FileFormatError(
                f"mixed orientations: {example} is stored as {first.code(with_slices=True)}, and "
                f"{other} as {second.code(with_slices=True)}; save them all in one"
            )


def repadded(
    image: Array, own: tuple[float, float] | None, common: tuple[float, float] | None
) -> Array:
    """Files can differ in their padding value, and a volume has one."""
    if own is None or common is None or own == common:
        return image
    return np.where(is_padding(image, own), float(common[0]), image)
