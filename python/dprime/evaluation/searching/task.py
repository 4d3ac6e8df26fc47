"""The images of a search, which are read a batch at a time, and the checks of them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtr

from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Point, Shape
from dprime._support.seeds import Stream
from dprime.cases import Cases, Regions
from dprime.cases.soundness import refuse_images
from dprime.display import Display
from dprime.errors import InputError
from dprime.evaluation.task import Task, displayed
from dprime.noise.white import normals
from dprime.observers import Target
from dprime.observers.level import RegionMean
from dprime.pixels.geometry import middle, spans
from dprime.pixels.scanning import places

Endpoint = Literal["lroc", "efroc"]

BATCH_PIXELS = 1 << 20
# The checks that compare regions take the first images, so that memory does not grow with more.
_CHECKED_IMAGES, _PATCH, _SAMPLED_SIDE = 200, 32, 10
_TRIES = 64


class Scenes(NamedTuple):
    """One class's images. `batches` gives each batch with its places among the `numbers`."""

    name: str
    numbers: Array
    shape: Shape
    batches: Callable[[], Iterator[tuple[Array, Array]]]
    groups: Array | None = None
    padding: tuple[float, float] | None = None
    simulated: bool = False

    @classmethod
    def of(cls, regions: Regions) -> "Scenes":
        pixels = regions.pixels

        def batches() -> Iterator[tuple[Array, Array]]:
            for start, count in spans(len(pixels), max(1, BATCH_PIXELS // pixels[0].size)):
                yield np.arange(start, start + count), pixels[start : start + count]

        shape = pixels.shape[1:]
        return cls(regions.name, regions.numbers, shape, batches, regions.groups, regions.padding)


class CheckedRegions(NamedTuple):
    """Regions about the lesions' places, and regions at one place, which show shared noise."""

    at_lesions: Cases
    at_one_place: Cases


@dataclass(frozen=True, eq=False)
class SearchTask:
    """`lesions` has the (row, column) of each signal in each present image.

    Without `present`, the signal is inserted there into the absent images. The target has the shape
    of the window that is moved over the images.
    """

    absent: Scenes
    present: Scenes | None
    lesions: Sequence[Floats]
    target: Target
    radius: float
    mask: Array | None = None
    display: Display | None = None
    region_mean: RegionMean | None = None
    endpoint: Endpoint | None = None
    #: Where the images begin, if they are part of larger ones.
    origin: Point = (0, 0)

    def __post_init__(self) -> None:
        if len(self.lesions) != (count := len((self.present or self.absent).numbers)):
            raise InputError(f"locations has {len(self.lesions)} entries for {count} images")
        if min(len(each.numbers) for each in self.classes) < 2:
            raise InputError("a search needs two images or more in each class")
        if self.endpoint == "lroc" and self.most_signals > 1:
            raise InputError("the LROC area needs one signal in each image; use the EFROC area")
        radius = self.radius if self.present else 0.75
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

    @cached_property
    def allowed(self) -> Array:
        return places(self.absent.shape, self.target.shape, self.mask)

    @cached_property
    def most_signals(self) -> int:
        return max(map(len, self.lesions))

    @property
    def classes(self) -> list[Scenes]:
        return [self.absent] if self.present is None else [self.absent, self.present]

    def with_target(self, target: Target) -> "SearchTask":
        """Without reading the images again for their checks."""
        other = replace(self, target=target)
        vars(other)["checked"] = self.checked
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
        inserting = with_signal and self.present is None
        for rows, batch in (self.classes[-1] if with_signal else self.absent).batches():
            images = batch.astype(np.result_type(batch, np.float32)) if inserting else batch
            for image, row in zip(images, rows, strict=True) if inserting else ():
                for place in self.lesions[row]:
                    image[self.window_at(place)] += self.target.signal
            yield rows, displayed(self.display, images)

    @cached_property
    def known_place(self) -> Task:
        """The same task, if the observer were told the place."""
        return Task(self.checked.at_lesions, self.target, self.display, self.region_mean)

    @cached_property
    def checked(self) -> CheckedRegions:
        lesions, patches, means = zip(*map(self._surveyed, self.classes), strict=True)
        # What all the images share would make the regions at different places unalike.
        shared = means[0] - means[0].mean()
        levelled = [
            replace(each, pixels=each.pixels - [shared[box] for box in self._windows(len(each))])
            for each in lesions
        ]
        return CheckedRegions(Cases.of(levelled), Cases.of(patches))

    def _windows(self, count: int) -> list[tuple[slice, ...]]:
        """Absent images take the lesions' places in turn."""
        return [self.window_at(self.lesions[row % len(self.lesions)][0]) for row in range(count)]

    def _surveyed(self, scenes: Scenes) -> tuple[Regions, Regions, Floats]:
        """One reading refuses unsound images, and gives the checks' regions and the mean image."""
        count, shape = len(scenes.numbers), scenes.shape
        inside = np.ones(shape, bool) if self.mask is None else self.mask != 0
        sampled = evenly(np.flatnonzero(inside), _SAMPLED_SIDE**2)
        side = np.minimum(shape, _PATCH)
        patch = self.window_at(np.median(np.argwhere(inside), axis=0), tuple(side.tolist()))
        kept = min(count, _CHECKED_IMAGES)
        windows = self._windows(kept)
        samples, total = np.zeros((count, len(sampled)), np.float32), np.zeros(shape)
        at_lesions, at_one = np.zeros((kept, *self.target.shape)), np.zeros((kept, *side))
        for rows, batch in scenes.batches():
            _require_data(scenes, scenes.numbers[rows], batch, inside)
            samples[rows] = batch.reshape(len(batch), -1)[:, sampled]
            total += batch.sum(axis=0, dtype=np.float64)
            for row, image in zip(rows[rows < kept], batch[rows < kept], strict=True):
                at_lesions[row], at_one[row] = image[windows[row]], image[patch]

        def regions(pixels: Array) -> Regions:
            own = slice(len(pixels))
            groups = None if scenes.groups is None else scenes.groups[own]
            centers = np.zeros((len(pixels), 2))
            return Regions(
                scenes.name,
                pixels,
                scenes.numbers[own],
                centers,
                groups,
                simulated=scenes.simulated,
            )

        regions(samples.reshape(count, _SAMPLED_SIDE, -1)).require_sound()
        return regions(at_lesions), regions(at_one), total / count


def _require_data(scenes: Scenes, numbers: Array, batch: Array, inside: Array) -> None:
    if batch.dtype.kind == "f":
        refuse_images(
            scenes.name, numbers[~np.isfinite(batch).all(axis=(1, 2))], "has NaN or infinity"
        )
    if scenes.padding:
        padded = (check.is_padding(batch, scenes.padding) & inside).any(axis=(1, 2))
        refuse_images(scenes.name, numbers[padded], "holds padding where it is searched")


def evenly(values: Array, count: int) -> Array:
    """Spread by the golden ratio, which lines up with no image's width."""
    return np.asarray(
        values[(np.arange(count) * (math.sqrt(5) - 1) / 2 % 1 * len(values)).astype(int)]
    )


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
