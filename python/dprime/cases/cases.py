"""Regions with and without a signal, checked once for all observers."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dprime._core import FEWEST_PIXELS
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Shape
from dprime._support.shared import shared, shared_property
from dprime.cases.meter import DependenceMeter
from dprime.cases.source import require_noise
from dprime.cases.strays import outliers_in, refuse_images
from dprime.cases.summary import Summary
from dprime.errors import InputError, PremiseError
from dprime.pixels.geometry import batch_size, middle, spans
from dprime.pixels.stacks import inside_mask

_NOISE_TOLERANCE = 0.15  # a place whose SD differs by more has another texture too
_SPACING_TOLERANCE = 0.005  # headers round their spacings


@dataclass(frozen=True, eq=False)
class Regions:
    """The regions of one class, as `pixels` of (regions, *shape) in two or three dimensions.

    They are a `Source` in memory. Each comes from the image that has its number in `numbers`, and
    is centred there on its row of `places`.
    """

    name: str
    pixels: Array
    numbers: Array
    places: Floats
    groups: Array | None = None
    padding: tuple[float, float] | None = None
    simulated: bool = False
    summary: Summary = field(init=False, repr=False)

    def __post_init__(self) -> None:
        summary = Summary(self.name, check.kernel_view(self.name, self.pixels))
        object.__setattr__(self, "summary", summary)

    @classmethod
    def whole(cls, name: str, images: ArrayLike) -> "Regions":
        """Each image as one region."""
        pixels = check.as_regions(name, check.kernel_view(name, images))
        places = np.tile(middle(pixels.shape[1:]), (len(pixels), 1))
        padding = getattr(images, "padding", None)
        return cls(name, pixels, np.arange(len(pixels)), places, padding=padding)

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, part: slice | Array) -> "Regions":
        groups = None if self.groups is None else self.groups[part]
        pixels, numbers, places = self.pixels[part], self.numbers[part], self.places[part]
        return replace(self, pixels=pixels, numbers=numbers, places=places, groups=groups)

    @property
    def shape(self) -> Shape:
        return self.pixels.shape[1:]

    def batches(self) -> Iterator[tuple[Array, Array]]:
        for start, count in spans(len(self), batch_size(self.shape)):
            yield np.arange(start, start + count), self.pixels[start : start + count]

    def require_unpadded(self) -> None:
        if self.padding is not None:
            padded = check.is_padding(self.pixels, self.padding)
            numbers = self.numbers[padded.reshape(len(self), -1).any(axis=1)]
            refuse_images(self.name, numbers, "holds padding")

    def require_sound(self) -> None:
        _require_sound([self])

    @shared()
    def outliers(self) -> list[dict[str, Any]]:
        """A row for each region that does not belong with the rest, by its image's number."""
        found = outliers_in(self.summary)
        return [each._asdict() | {"slice": int(self.numbers[each.slice])} for each in found]


@dataclass(frozen=True, eq=False)
class Cases:
    """Without `present`, a signal is to be inserted. `spacing` is in mm along each axis.

    `spare` has the cases at further places, where no image holds a signal. Regions that lie at
    different places hide what their images share, and so come with the `meter` of those images.
    """

    absent: Regions
    present: Regions | None = None
    spacing: tuple[float, ...] | None = None
    spare: Sequence["Cases"] = ()
    meter: DependenceMeter | None = None

    def __post_init__(self) -> None:
        for regions in self.classes:
            if len(regions) < 2:
                raise InputError(
                    f"{regions.name} has only one image; noise is measured between at least two"
                )
            if regions.groups is not None and len(np.unique(regions.groups)) < 2:
                raise InputError(f"{regions.name} is all in one group; it needs two or more")
            check.require_same_shape(regions.name, regions.shape, self.absent.name, self.shape)

    @classmethod
    def of(cls, classes: Sequence[Regions], spacing: tuple[float, ...] | None = None) -> "Cases":
        return cls(classes[0], classes[1] if len(classes) > 1 else None, spacing)

    @classmethod
    def from_arrays(
        cls, absent: ArrayLike, present: ArrayLike | None = None, groups: Any = None
    ) -> "Cases":
        require_same_spacing(*(getattr(each, "spacing", None) for each in (absent, present)))
        if {getattr(each, "inverted", None) for each in (absent, present)} >= {True, False}:
            raise PremiseError(
                "mixed polarity: low values are white in one class (MONOCHROME1 or MinIsWhite), "
                "and black in the other; export both in the same way"
            )
        first = Regions.whole("absent", absent)
        second = None if present is None else Regions.whole("present", present)
        if groups is None:
            return cls(first, second)
        codes = _group_codes(groups, (len(first), len(second or first)))
        return cls(replace(first, groups=codes[0]), second and replace(second, groups=codes[1]))

    @property
    def shape(self) -> Shape:
        return self.absent.shape

    @property
    def inserted(self) -> bool:
        return self.present is None

    @property
    def classes(self) -> list[Regions]:
        """The absent regions and, unless the signal is inserted, the present ones."""
        return [self.absent] if self.present is None else [self.absent, self.present]

    @shared_property
    def groups(self) -> list[Array] | None:
        """Each class's labels, if there are any."""
        return [each.groups for each in self.classes if each.groups is not None] or None

    @shared()
    def require_sound(self) -> None:
        """Every image is finite, and none is blank, padded, stray or in both classes."""
        _require_sound(self.classes)
        for place in self.spare:
            place.absent.require_sound()
        if self.present is not None:
            _require_distinct(self.absent, self.present)

    @shared_property
    def inside(self) -> Array | None:
        """If both classes are masked to a constant, the pixels that the mask leaves."""
        if self.present is None:
            return None
        return inside_mask(self.absent.summary.stack, self.present.summary.stack)

    @shared_property
    def alike_places(self) -> list[tuple["Cases", float]]:
        """The spare places whose pixel SD is near the target's, each with its ratio to that."""
        if not self.spare:
            return []
        own, *others = (each.absent.summary.noise_sd() for each in (self, *self.spare))
        ratios = zip(self.spare, (sd / own if own else math.inf for sd in others), strict=True)
        return [(cases, ratio) for cases, ratio in ratios if abs(ratio - 1) <= _NOISE_TOLERANCE]

    @shared_property
    def dependence(self) -> DependenceMeter:
        return self.meter or DependenceMeter([each.summary for each in self.classes], self.groups)


def _require_sound(classes: Sequence[Regions]) -> None:
    sds = [regions.summary.sds for regions in classes]
    for regions in classes:
        regions.require_unpadded()
    if math.prod(classes[0].shape) >= FEWEST_PIXELS:
        require_noise(classes, sds)


def _require_distinct(absent: Regions, present: Regions) -> None:
    """No region is both absent and present."""
    if set(absent.summary.sds.tolist()).isdisjoint(present.summary.sds.tolist()):
        return
    alike = np.flatnonzero(np.isin(present.summary.sds, absent.summary.sds))
    places = {
        absent.pixels[index].astype(np.float64).tobytes(): index
        for index in np.flatnonzero(np.isin(absent.summary.sds, present.summary.sds))
    }
    for index in alike:
        region = present.pixels[index].astype(np.float64)
        twin = places.get(region.tobytes())
        if twin is not None and len(np.unique(region)) >= FEWEST_PIXELS // 2:
            raise PremiseError(
                f"absent image {absent.numbers[twin]} and present image {present.numbers[index]} "
                "(counted from 0) are identical in the region: the same image is in both classes, "
                "or the region misses the signal"
            )


def same_spacing(first: Sequence[float] | None, second: Sequence[float] | None) -> bool:
    """As far as they are known."""
    return (
        first is None
        or second is None
        or bool(np.allclose(first, second, rtol=_SPACING_TOLERANCE, atol=0))
    )


def require_same_spacing(absent: Sequence[float] | None, present: Sequence[float] | None) -> None:
    if not same_spacing(absent, present):
        raise PremiseError(
            f"the absent images have pixels of {absent} mm and the present ones of {present} mm; "
            "the classes must differ by the signal alone"
        )


def _group_codes(groups: Any, counts: tuple[int, int]) -> list[Array]:
    """Numbers the labels, which are shared between the classes."""
    if isinstance(groups, Mapping) and "absent" in groups:
        parts = [groups["absent"], groups.get("present", groups["absent"])]
    elif np.iterable(groups) and len(labels := list(groups)) == 2 and np.ndim(labels[0]) == 1:
        parts = labels
    elif np.size(groups) == sum(counts):
        parts = np.split(np.asarray(groups), [counts[0]])
    else:
        parts = [groups, groups]
    if [np.shape(part) for part in parts] != [(count,) for count in counts]:
        raise InputError(
            f"groups must label each of the {counts[0]} absent and {counts[1]} present images: "
            "give {'absent': labels, 'present': labels}, or one sequence that serves both"
        )
    numbers: dict[Any, int] = {}
    return [
        np.array([numbers.setdefault(label, len(numbers)) for label in np.asarray(part).tolist()])
        for part in parts
    ]
