"""The images of a search, which are read a batch at a time, and the checks of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtr

from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Point, Shape
from dprime._support.seeds import Stream
from dprime._support.shared import shared_property
from dprime.cases import Cases, Regions
from dprime.cases.meter import DependenceMeter
from dprime.cases.source import Source, require_noise
from dprime.cases.strays import refuse_images
from dprime.cases.summary import Summary
from dprime.display import Display
from dprime.display.monitors import as_seen
from dprime.errors import InputError
from dprime.evaluation.task import Task
from dprime.noise.white import normals
from dprime.observers import Target
from dprime.observers.level import RegionMean
from dprime.observers.responding import displayed
from dprime.pixels.geometry import middle
from dprime.pixels.scanning import places

Endpoint = Literal["lroc", "efroc"]

# The checks that compare regions take the first images, so that memory does not grow with more.
_CHECKED_IMAGES, _PATCH, _SAMPLED_PIXELS = 200, 32, 100
_TRIES = 64
_GOLDEN = (math.sqrt(5) - 1) / 2
_ON_A_PLACE = 0.75  # pixels; an inserted signal goes to the nearest place, which must be searched


@dataclass(frozen=True, eq=False)
class SearchTask:
    """`lesions` has the (row, column) of each signal in each present image.

    Without `present`, the signal is inserted there into the absent images. The target has the shape
    of the window that is moved over the images. `twins` are the absent images with signals that
    went in before a method made them, and that it `rendered` so on average.
    """

    absent: Source
    present: Source | None
    lesions: Sequence[Floats]
    target: Target
    radius: float
    mask: Array | None = None
    display: Display | None = None
    region_mean: RegionMean | None = None
    endpoint: Endpoint | None = None
    #: Where the images begin, if they are part of larger ones.
    origin: Point = (0, 0)
    twins: Source | None = None
    rendered: Floats | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "display", as_seen(self.display))
        if len(self.lesions) != (count := len((self.present or self.absent).numbers)):
            raise InputError(f"locations has {len(self.lesions)} entries for {count} images")
        if min(len(each.numbers) for each in self.classes) < 2:
            raise InputError("a search needs two images or more in each class")
        if self.endpoint == "lroc" and self.most_signals > 1:
            raise InputError("the LROC area needs one signal in each image; use the EFROC area")
        radius = self.radius if self.present else _ON_A_PLACE
        for image, own in enumerate(self.lesions):
            for place in (at for at in own if not self._is_searched(at, radius)):
                raise InputError(
                    "the lesion at ({:g}, {:g}) in present image {} lies outside the searched "
                    "area, which keeps half the template's size from the image's edge; give "
                    "(row, column), and check the mask".format(
                        *place + self.origin, self.classes[-1].numbers[image]
                    )
                )

    def _is_searched(self, place: Floats, radius: float) -> bool:
        corner = place - middle(self.target.shape)
        first, last = np.ceil(corner - radius).clip(0), np.floor(corner + radius).clip(-1)
        return bool(self.allowed[*map(slice, first.astype(int), last.astype(int) + 1)].any())

    @shared_property
    def allowed(self) -> Array:
        return places(self.absent.shape, self.target.shape, self.mask)

    @shared_property
    def most_signals(self) -> int:
        return max(map(len, self.lesions))

    @property
    def classes(self) -> list[Source]:
        return [self.absent] if self.present is None else [self.absent, self.present]

    def with_target(self, target: Target) -> "SearchTask":
        """Without reading the images again for their checks."""
        other = replace(self, target=target)
        vars(other)["cases"] = self.cases
        return other

    def window_at(self, place: Floats, size: Shape | None = None) -> tuple[slice, ...]:
        """That nearest to `place` which lies wholly in the image."""
        sides = size or self.target.shape
        corner = np.floor(place - middle(sides) + 0.5).clip(
            0, np.subtract(self.absent.shape, sides)
        )
        return tuple(slice(int(at), int(at) + n) for at, n in zip(corner, sides, strict=True))

    def shown(self, with_signal: bool) -> Iterator[tuple[Array, Array]]:
        """The batches of a class, behind the display."""
        holding = self.present or self.twins
        inserting = with_signal and holding is None
        for rows, batch in (holding if with_signal and holding else self.absent).batches():
            images = batch.astype(np.result_type(batch, np.float32)) if inserting else batch
            for image, row in zip(images, rows, strict=True) if inserting else ():
                for place in self.lesions[row]:
                    image[self.window_at(place)] += self.target.signal
            yield rows, displayed(self.display, images)

    @shared_property
    def known_place(self) -> Task:
        """The same task, if the observer were told the place."""
        return Task(self.cases, self.target, self.display, self.region_mean)

    @shared_property
    def cases(self) -> Cases:
        """The regions about the lesions' places. Regions at one place show the shared noise."""
        lesions, patches, sds, means = zip(*map(self._surveyed, self.classes), strict=True)
        require_noise(self.classes, sds)
        # What all the images share would make the regions at different places unalike.
        shared = means[0] - means[0].mean()
        levelled = [
            replace(each, pixels=each.pixels - [shared[box] for box in self._windows(len(each))])
            for each in lesions
        ]
        cases = Cases.of(levelled)
        return replace(cases, meter=DependenceMeter(patches, cases.groups))

    def _windows(self, count: int) -> list[tuple[slice, ...]]:
        """Absent images take the lesions' places in turn."""
        return [self.window_at(self.lesions[row % len(self.lesions)][0]) for row in range(count)]

    def _surveyed(self, source: Source) -> tuple[Regions, Summary, Floats, Floats]:
        """One reading gives both kinds of regions, every image's SD, and the mean image."""
        count, shape = len(source.numbers), source.shape
        inside = np.ones(shape, bool) if self.mask is None else self.mask != 0
        sampled = evenly(np.flatnonzero(inside), _SAMPLED_PIXELS)
        side = np.minimum(shape, _PATCH)
        patch = self.window_at(np.median(np.argwhere(inside), axis=0), tuple(side.tolist()))
        kept = min(count, _CHECKED_IMAGES)
        windows = self._windows(kept)
        sds, total = np.zeros(count), np.zeros(shape)
        at_lesions, at_one = np.zeros((kept, *self.target.shape)), np.zeros((kept, *side))
        for rows, batch in source.batches():
            _require_data(source, source.numbers[rows], batch, inside)
            sds[rows] = Summary(source.name, batch.reshape(len(batch), 1, -1)[..., sampled]).sds
            total += batch.sum(axis=0, dtype=np.float64)
            for row, image in zip(rows[rows < kept], batch[rows < kept], strict=True):
                at_lesions[row], at_one[row] = image[windows[row]], image[patch]
        groups = None if source.groups is None else source.groups[:kept]
        centers = np.zeros((kept, 2))
        regions = Regions(
            source.name, at_lesions, source.numbers[:kept], centers, groups, None, source.simulated
        )
        return regions, Summary(source.name, at_one), sds, total / count


def _require_data(source: Source, numbers: Array, batch: Array, inside: Array) -> None:
    if batch.dtype.kind == "f":
        refuse_images(
            source.name, numbers[~np.isfinite(batch).all(axis=(1, 2))], "has NaN or infinity"
        )
    if source.padding:
        padded = (check.is_padding(batch, source.padding) & inside).any(axis=(1, 2))
        refuse_images(source.name, numbers[padded], "holds padding where it is searched")


def evenly(values: Array, count: int) -> Array:
    """Spread by the golden ratio, which lines up with no image's width."""
    return np.asarray(values[(np.arange(count) * _GOLDEN % 1 * len(values)).astype(int)])


def full_width(signal: Floats) -> float:
    """At half maximum: the diameter of a disk with as many pixels."""
    size = np.abs(signal)
    return 2 * math.sqrt(np.count_nonzero(size >= size.max() / 2) / math.pi)


def random_places(
    allowed: Array, window: Shape, images: int, signals: int, seed: int
) -> list[Floats]:
    """The signals of one image lie at least half a window apart."""
    corners, found = np.argwhere(allowed), []
    for image in range(images):
        unit = normals(signals * _TRIES, seed=seed, stream=Stream.SIGNAL_PLACES, start=image)
        own: list[Array] = []
        for place in corners[(ndtr(unit.astype(float)) * len(corners)).astype(int) % len(corners)]:
            if all(math.dist(place, other) >= max(window) / 2 for other in own):
                own.append(place)
            if len(own) == signals:
                break
        else:
            raise InputError(f"the searched area has no room for {signals} signals; give fewer")
        found.append(np.array(own) + middle(window))
    return found
