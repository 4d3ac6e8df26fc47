"""A rod, and the slices in which it is whole. Lengths are in millimetres."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dprime._support.arguments import Array, Floats, Point
from dprime.quality import disks
from dprime.quality.coarse import Grid, robust_sd, runs_of
from dprime.quality.disks import Disk, FitArea, Roundness

_RADIUS_STEPS = (1.25, 0.8, 1.6, 0.63, 2, 0.5, 2.5, 0.4)


@dataclass(frozen=True)
class Rod:
    """It shows in the slices of `span`, and is `whole` in some of them. `noise` is one slice's."""

    disk: Disk
    span: range
    whole: range
    noise: float


def slabs(count: int) -> list[range]:
    """Half-overlapping runs of slices, thin and thick, on whose means rods are looked for."""
    lengths = {1, count} if count < 8 else {4, min(12, count), count if count <= 16 else 12}
    lengths |= {36} if count >= 120 else set()
    return [
        range(start, start + length)
        for length in sorted(lengths)
        for start in sorted({*range(0, count - length, max(1, length // 2)), count - length})
    ]


def rod_from(scan: Grid, slab: range, start: Disk) -> Rod | str:
    """The rod that shows near `start` in these slices, or why there is none."""
    scan = scan.around(start.center, 4.8 * start.radius + 3 * max(scan.pitch))
    disk, span, whole = start, slab, slab
    for turn in range(3):
        image = scan.mean(whole)
        if (fitted := disks.fit(image, disk)) is None:
            return "nothing there has a round edge"
        if fault := Roundness(image, disk := fitted).fault():
            return fault
        course, earlier = _Course(scan, disk), whole
        if turn < 2:
            span = course.span(whole)
            whole = course.whole(span)
        if whole == earlier:
            break
    return Rod(disk, span, whole, float(np.median(course.misfit[whole])))


def rod_near(scan: Grid, center: Point, radius: float) -> Rod | str:
    """The same for a rough position in any slices. The radius may be wrong by a factor of two."""
    faults = []
    for size in (radius, *(radius * step for step in _RADIUS_STEPS)):
        start = Disk.guess(center, size, scan.pitch)
        for slab in _likeliest_slabs(scan, start):
            found = rod_from(scan, slab, start)
            if isinstance(found, str):
                faults.append(found)
            elif math.dist(found.disk.center, center) < min(radius, found.disk.radius):
                return found
    return faults[0] if faults else "nothing there has a round edge"


def _likeliest_slabs(scan: Grid, start: Disk) -> Iterator[range]:
    """Those in which the core differs most evenly from each side of its surroundings."""
    window = FitArea(scan, start)
    distance, angle = window.polar(start)
    sector = np.where(distance > 1.2 * start.radius, (angle * 4 / np.pi) // 1 % 8, -1)
    parts = [distance < 0.7 * start.radius, *(sector == each for each in range(8))]
    if not parts[0].any() or len(parts := [each for each in parts if each.any()]) < 5:
        return
    core, *around = (window.values[:, each].mean(axis=1, dtype=np.float64) for each in parts)
    contrasts = core[:, None] - np.transpose(around)
    floor = 0.02 * float(np.median(contrasts.std(axis=1))) + 1e-300

    def evenness(slab: range) -> float:
        own = contrasts[slab].mean(axis=0)
        return float(abs(own.mean()) / (own.std() + floor))

    yield from sorted({*slabs(len(core)), range(len(core))}, key=evenness, reverse=True)[:3]


class _Course:
    """What a disk's fit gives in each slice."""

    def __init__(self, scan: Grid, disk: Disk) -> None:
        window = FitArea(scan, disk)
        terms, values = window.terms(disk)[:7], window.values.astype(np.float64)
        self._disk, self._weights = disk, disks.solved(terms, values)
        self._level = disks.solved(terms[:4], values)
        self.misfit: Floats = (values - self._weights @ terms).std(axis=1)
        self._errors, self._level_errors = (
            np.sqrt(np.diag(np.linalg.pinv(own @ own.T, hermitian=True)))
            for own in (terms, terms[:4])
        )

    def span(self, seed: range) -> range:
        """Outwards from `seed`, as far as the rod keeps half its contrast on the whole."""
        share = self._level[:, 0] / self._disk.contrast
        most_misfit = max(
            3 * float(np.percentile(self.misfit[seed], 40)), 0.15 * abs(self._disk.contrast)
        )
        gain = np.where(self.misfit > most_misfit, -3, np.clip(share, -1, 2) - 0.5)
        gain[self.misfit == 0] = np.where(share[self.misfit == 0] > 0.5, 0.5, -3)
        inner = np.convolve(gain[seed], [1, 1, 1], "full")[1:-1]
        middle = seed[int(np.argmax(np.where(gain[seed] > 0, inner, -np.inf)))]
        before, after = (_reach(side) for side in (gain[:middle][::-1], gain[middle + 1 :]))
        return range(middle - before, middle + after + 1)

    def whole(self, span: range) -> range:
        """The longest run in which the rod is as it usually is: no end, taper, gap or drift."""
        disk, size = self._disk, abs(self._disk.contrast)
        misfit, (contrast, background) = self.misfit[span], self._level[span, :2].T
        noise = float(np.median(misfit))
        # Artefacts move a level by up to half a pixel's noise from one slice to another.
        steady = _near_median(
            background,
            max(noise / 2, 4 * _scatter(background, noise * self._level_errors[1]), 0.003 * size),
        )
        steady &= (misfit <= max(1.5 * noise, 0.02 * size)) & (misfit >= noise / 3)
        error = _scatter(contrast, noise * self._level_errors[0])
        tolerance = max(0.05 * size, 4 * error, noise / 2)
        if error <= 0.1 * size:
            steady &= _near_median(contrast, tolerance)
            moves = self._weights[span, 4:] / disk.contrast
            error = max(map(_scatter, moves.T, noise * self._errors[4:] / size))
            down, across, wider = (moves - np.median(moves, axis=0)).T
            # A drift of a third of the blur either way lowers f50 by about 1%.
            steady &= np.maximum(np.hypot(down, across), np.abs(wider)) <= max(
                disk.blur / 3, 4 * error
            )
        run = max(runs_of(steady), key=len, default=range(len(span)))
        start, stop = span.start + run.start, span.start + run.stop
        if tolerance > 0.2 * size and len(run) > 4:  # an end that is partly in its slice would pass
            start, stop = start + (start > 0), stop - (stop < len(self.misfit))
        return range(start, stop)


def _reach(gains: Floats) -> int:
    """How many slices to take for the greatest sum, short of any gap that would part two rods."""
    sums = np.cumsum([0, *gains])
    gaps = np.flatnonzero(np.maximum.accumulate(sums) - sums > 2.5)
    return int(sums[: gaps[0] if len(gaps) else None].argmax())


def _near_median(values: Floats, tolerance: float) -> Array:
    return np.asarray(np.abs(values - np.median(values)) <= tolerance)


def _scatter(values: Floats, in_white_noise: float) -> float:
    """The SD of one slice's value. Blurred noise gives up to about three times white noise's."""
    seen = float(robust_sd(np.diff(values))) / math.sqrt(2) if len(values) > 4 else math.inf
    return min(max(1.25 * seen, in_white_noise), 3 * in_white_noise)
