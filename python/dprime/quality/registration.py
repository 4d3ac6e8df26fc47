"""Lays one scan of a phantom over another, by its axis and its rods. Lengths are in millimetres."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from dprime._support.arguments import Array, Floats, Point
from dprime.quality.rods import same_size

_ANCHORS = 4  # the strongest rods, of which any may be gone
_SAME_PLACE_MM, _SAME_PLACE_RADII = 2.0, 0.5
_SAME_WIDTH = 0.05  # of two sections of a phantom that have the same noise
_FAINTEST = 15  # HU; contrasts below this are not told apart by their ratio
_LIKE_CONTRAST = 0.4  # so alike a rod is the same one, whatever its slices say
_LEAST_PAIRED = 0.5  # of the fewer rods, or it is another phantom
_TIE = 0.02  # of a rod's score; fits that differ by less are equally good


class Mark(NamedTuple):
    """A rod, as a scan shows it."""

    name: str
    center: Point
    radius: float
    contrast: float
    slices: range
    faint: bool = False


@dataclass(frozen=True)
class Layout:
    """What was measured where. `outline` is the (y, x, radius) at the squares, if it is known."""

    rods: Sequence[Mark] = ()
    outline: Point | None = None
    squares: Sequence[Point] = ()
    side: float = 0
    noise_slices: Sequence[int] = ()
    thickness: float | None = None

    def is_as_wide_as(self, other: "Layout") -> bool:
        if self.outline is None or other.outline is None:
            return False
        return abs(self.outline[2] / other.outline[2] - 1) <= _SAME_WIDTH


@dataclass(frozen=True, eq=False)
class Registration:
    """A place in the earlier scan is `turn` @ that + `shift` in the later one.

    `pairs` has the earlier and the later mark of each rod that is in both.
    """

    turn: Floats
    shift: Floats
    pairs: Sequence[tuple[Mark, Mark]] = ()
    slice_ratio: float = 1

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.turn) < 0)

    def place(self, at: ArrayLike) -> Floats:
        return np.asarray(np.asarray(at) @ self.turn.T + self.shift)

    def slice_maps(self) -> list["SliceMap"]:
        """The ways in which the slices may correspond. Rods in one module allow both directions."""
        if not self.pairs:
            return []
        before, after = np.transpose([[_middle(each) for each in pair] for pair in self.pairs])
        maps, misses = [], []
        for scale in (self.slice_ratio, -self.slice_ratio):
            maps.append(SliceMap(scale, float(np.median(after - scale * before))))
            misses.append(np.abs(after - scale * before - maps[-1].offset).max())
        slack = max(len(later.slices) for _, later in self.pairs) / 2
        return [own for own, miss in zip(maps, misses, strict=True) if miss <= min(misses) + slack]


class SliceMap(NamedTuple):
    scale: float
    offset: float

    def of(self, slices: Sequence[int]) -> range:
        ends = sorted(self.scale * each + self.offset for each in (slices[0], slices[-1]))
        return range(round(ends[0]), round(ends[1]) + 1)


def register(earlier: Layout, later: Layout) -> Registration:
    """The phantom may have been moved, turned, or put in end for end.

    Without rods in common, only its axis is followed.
    """
    ratio = earlier.thickness / later.thickness if earlier.thickness and later.thickness else 1
    axes = earlier.outline and later.outline and (earlier.outline[:2], later.outline[:2])
    plain = Registration(np.eye(2), np.subtract(*axes[::-1]) if axes else np.zeros(2), (), ratio)
    if not (earlier.rods and later.rods):
        return plain
    matching = _Matching(earlier.rods, later.rods, ratio)
    guesses = [plain, *_guesses(earlier.rods, later.rods, axes or None)]
    tried = [(guess, *matching.best_pairs(guess)) for guess in guesses]
    best = max(score for _, score, _ in tried)
    # Symmetric rods fit in several ways. A phantom is mirrored only if it is end for end.
    end_for_end = _side_of_noise(earlier) * _side_of_noise(later) < 0
    guess, _, pairs = max(
        (each for each in tried if each[1] >= best - _TIE),
        key=lambda each: (each[0].mirrored == end_for_end, np.trace(each[0].turn)),
    )
    if len(pairs) < _LEAST_PAIRED * min(len(earlier.rods), len(later.rods)):
        return plain
    points = [(first.center, second.center) for first, second in pairs]
    weights = [_strength(first) for first, _ in pairs]
    if axes:
        points.append(axes)
        weights.append(max(weights) if len(pairs) < _ANCHORS else 0)
    fit = _fitted(points, weights, guess.mirrored)
    return Registration(fit.turn, fit.shift, pairs, ratio)


def _side_of_noise(layout: Layout) -> int:
    """Whether its slices come before those of the strongest rod, among them, or after them."""
    if not layout.noise_slices:
        return 0
    noise, rod = np.median(layout.noise_slices), max(layout.rods, key=_strength).slices
    return int(noise > rod[-1]) - int(noise < rod[0])


def _strength(rod: Mark) -> float:
    """The precision of its centre goes with this."""
    return rod.contrast**2 * rod.radius + 1


def _middle(rod: Mark) -> float:
    return (rod.slices[0] + rod.slices[-1]) / 2


def _guesses(
    earlier: Sequence[Mark], later: Sequence[Mark], axes: tuple[Point, Point] | None
) -> Iterator[Registration]:
    """From each two places that may be the same, and are as far apart in both scans."""
    anchors = sorted(earlier, key=_strength, reverse=True)[:_ANCHORS]
    same = [(a.center, b.center) for a in anchors for b in later if same_size(a.radius, b.radius)]
    if axes is None:
        yield from (Registration(np.eye(2), np.subtract(b, a)) for a, b in same)
    for first, second in itertools.product([axes] if axes else same, same):
        before, after = map(math.dist, first, second)
        if abs(before - after) < _SAME_PLACE_MM < before:
            yield from (_fitted([first, second], [1, 1], mirrored) for mirrored in (False, True))


def _fitted(
    points: Sequence[tuple[Point, Point]], weights: Sequence[float], mirrored: bool
) -> Registration:
    """By least squares, with places as complex numbers."""
    before, after = (np.array(points) @ (1, 1j)).T
    before = before.conj() if mirrored else before
    start, end = (np.average(each, weights=weights) for each in (before, after))
    angle = np.angle(np.average((after - end) * (before - start).conj(), weights=weights))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    shift = end - start * np.exp(1j * angle)
    return Registration(turn * (1, -1 if mirrored else 1), np.array([shift.real, shift.imag]))


class _Matching:
    """Rods pair by their place and size. Contrasts, which are under test, only break ties."""

    def __init__(self, earlier: Sequence[Mark], later: Sequence[Mark], slice_ratio: float) -> None:
        self._rods, self._slice_ratio = (earlier, later), slice_ratio
        self._centers = [np.array([rod.center for rod in rods]) for rods in self._rods]
        before, after = (np.array([rod.contrast for rod in rods]) for rods in self._rods)
        larger = np.maximum(np.maximum.outer(np.abs(before), np.abs(after)), _FAINTEST)
        self._unlike = np.minimum(1, np.abs(np.subtract.outer(before, after)) / larger)
        sized = [[same_size(a.radius, b.radius) for b in later] for a in earlier]
        reach = [max(_SAME_PLACE_MM, _SAME_PLACE_RADII * rod.radius) for rod in earlier]
        self._reach = np.where(sized, np.array(reach)[:, None], -1)
        self._middles = [np.array([_middle(rod) for rod in rods]) for rods in self._rods]
        lengths = [np.array([len(rod.slices) for rod in rods]) for rods in self._rods]
        self._overlap = np.add.outer(slice_ratio * lengths[0], lengths[1]) / 2

    def best_pairs(self, guess: Registration) -> tuple[float, list[tuple[Mark, Mark]]]:
        apart = np.linalg.norm(guess.place(self._centers[0])[:, None] - self._centers[1], axis=-1)
        near = apart <= self._reach
        if not near.any():
            return 0, []
        worth = near * (2 - self._unlike)
        options = [self._assigned(worth, sign * self._slice_ratio) for sign in (1, -1)]
        score, rows, columns = max(options, key=lambda option: option[0])
        earlier, later = self._rods
        return score, [(earlier[i], later[j]) for i, j in zip(rows, columns, strict=True)]

    def _assigned(self, worth: Floats, scale: float) -> tuple[float, Array, Array]:
        """Modules can have rods at the same places, so their slices must agree too."""
        offsets = self._middles[1] - scale * self._middles[0][:, None]
        agree = np.abs(offsets - offsets.flat[worth.argmax()]) <= self._overlap
        worth = worth * np.where(agree, 1, (self._unlike < _LIKE_CONTRAST) / 2)
        rows, columns = linear_sum_assignment(worth, maximize=True)
        paired = worth[rows, columns] > 0
        return float(worth[rows, columns].sum()), rows[paired], columns[paired]
