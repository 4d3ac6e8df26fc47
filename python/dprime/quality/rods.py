"""A rod, and the slices in which it is whole. Lengths are in millimetres."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dprime._statistics.sums import robust_sd
from dprime._support.arguments import Array, Floats, Point
from dprime.quality import disks
from dprime.quality.coarse import Grid, runs_of
from dprime.quality.disks import BY_BLUR, LINEAR_TERMS, Disk, FitArea, Roundness

_RADIUS_STEPS = (1.25, 0.8, 1.6, 0.63, 2, 0.5, 2.5, 0.4)
_LEAST_RATIO, _MOST_RATIO = 0.7, 1.4  # of two radii of one rod: half or twice the area

#: A scan with fewer slices is searched slice by slice, and as a whole.
FEWEST_FOR_SLABS = 8
# Thin slabs find short rods, and thick ones faint rods. A short scan is its own thick slab.
_THIN_SLAB, _THICK_SLAB, _SHORT_SCAN = 4, 12, 16
_THICKEST_SLAB, _LONG_SCAN = 36, 120  # for the thin slices of a long scan

SHORTEST_ROD = 3  # slices
_PLAINLY_LONG = 7  # so many slices have a middle that is clear of both ends
_OFF_CONTRAST, _FLAT_SHARE = 0.15, 0.05  # shares of the contrast that a short rod is allowed
_OFF_ERRORS = 3
_BUSY_PERCENTILE = 75  # of a place's misfits through the scan, which passes over any air

_ROOM_RADII, _ROOM_PIXELS = 4.8, 3  # for the window of a fit that moves and grows
_REFITS = 2  # on the slices that the last fit found whole

_CORE_RADII, _AROUND_RADII = 0.7, 1.2  # both are clear of a rough position's edge
_SECTORS, _FEWEST_SECTORS = 8, 4  # a border can cut some off
_EVENNESS_FLOOR = 0.02  # of the usual spread, so that no slab wins by a chance spread of zero
_TINY = 1e-300
_SLABS_TRIED = 3
_NO_EDGE = "nothing there has a round edge"

# A slice holds something else if its misfit is over so many times the usual one, which is a
# percentile of the seed's, and over this share of the contrast.
_MOST_MISFITS, _USUAL_PERCENTILE, _MOST_MISFIT_SHARE = 3, 40, 0.15
# A slice gains its share of the contrast less a half. One with something else ends the rod, and
# so do over five that are empty.
_FOREIGN_GAIN, _MOST_LOSS = -3, 2.5
_LEAST_SHARE = 0.5

_STEADY_ERRORS = 4  # noise alone seldom takes a slice so far, even among hundreds
# These shares of the contrast are always allowed, since a noiseless scan has no other tolerance.
_LEVEL_SHARE, _MISFIT_SHARE, _CONTRAST_SHARE = 0.003, 0.02, 0.05
# A whole slice's misfit is within these factors of the usual one. A gap raises it, and padding
# lowers it.
_MISFIT_ABOVE, _MISFIT_BELOW = 1.5, 3
_MOST_ERROR_SHARE = 0.1  # with a larger error, one slice says nothing of the rod's contrast or edge
_DRIFTS_PER_BLUR = 3  # a drift of a third of the blur either way lowers f50 by about 1%
# With a wider tolerance, an end that is partly in its slice would pass, so a long run loses both.
_MOST_TOLERANCE_SHARE, _SHORTEST_TRIMMED = 0.2, 5

_FEWEST_FOR_SCATTER = 5
_SCATTER_WIDENING = 1.25  # a median of few differences is rough, and a low one would split a rod
_MOST_OVER_WHITE = 3  # what blurred noise gives, at most


@dataclass(frozen=True)
class Rod:
    """It shows in the slices of `span`, and is `whole` in some of them. `noise` is one slice's."""

    disk: Disk
    span: range
    whole: range
    noise: float


def same_size(radius: float, other: float) -> bool:
    return _LEAST_RATIO < radius / other < _MOST_RATIO


def slabs(count: int) -> list[range]:
    """Half-overlapping runs of slices, thin and thick, on whose means rods are looked for."""
    lengths = {1} if count < FEWEST_FOR_SLABS else {_THIN_SLAB, min(_THICK_SLAB, count)}
    if count <= _SHORT_SCAN:
        lengths.add(count)
    if count >= _LONG_SCAN:
        lengths.add(_THICKEST_SLAB)
    return [
        range(start, start + length)
        for length in sorted(lengths)
        for start in sorted({*range(0, count - length, max(1, length // 2)), count - length})
    ]


def rod_from(scan: Grid, slab: range, start: Disk) -> Rod | str:
    """The rod that shows near `start` in these slices, or why there is none."""
    scan = scan.around(start.center, _ROOM_RADII * start.radius + _ROOM_PIXELS * max(scan.pitch))
    disk, span, whole = start, slab, slab
    for turn in range(_REFITS + 1):
        image = scan.mean(whole)
        if (fitted := disks.fit(image, disk)) is None:
            return _NO_EDGE
        if fault := Roundness(image, disk := fitted).fault():
            return fault
        course, earlier = _Course(scan, disk), whole
        if turn < _REFITS:
            span = course.span(whole)
            whole = course.whole(span)
        if whole == earlier:
            break
    return Rod(disk, span, whole, float(np.median(course.misfit[whole])))


def is_cylinder(scan: Grid, rod: Rod) -> bool:
    """What tells a rod from a fastener, a sphere, a patch of bars or a peak of the noise.

    It is the same flat disk in three slices or more. A scan too short to show that must show it to
    be round beyond doubt.
    """
    if len(rod.span) >= _PLAINLY_LONG:
        return True
    if len(rod.span) >= SHORTEST_ROD:
        return _Course(scan, rod.disk).is_even(rod.span)
    around = scan.around(rod.disk.center, _ROOM_RADII * rod.disk.radius)
    short_scan = len(scan.pixels) < FEWEST_FOR_SLABS
    return short_scan and Roundness(around.mean(rod.whole), rod.disk).rules_out_a_square()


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
    return faults[0] if faults else _NO_EDGE


def _likeliest_slabs(scan: Grid, start: Disk) -> Iterator[range]:
    """Those in which the core differs most evenly from each side of its surroundings."""
    window = FitArea(scan, start)
    distance, angle = window.polar(start)
    sector = (angle * _SECTORS / (2 * np.pi)) // 1 % _SECTORS
    sector[distance <= _AROUND_RADII * start.radius] = -1
    parts = [distance < _CORE_RADII * start.radius, *(sector == n for n in range(_SECTORS))]
    if not parts[0].any() or len(parts := [p for p in parts if p.any()]) <= _FEWEST_SECTORS:
        return
    core, *around = (window.values[:, each].mean(axis=1, dtype=np.float64) for each in parts)
    contrasts = core[:, None] - np.transpose(around)
    floor = _EVENNESS_FLOOR * float(np.median(contrasts.std(axis=1))) + _TINY

    def evenness(slab: range) -> float:
        own = contrasts[slab].mean(axis=0)
        return float(abs(own.mean()) / (own.std() + floor))

    ranked = sorted({*slabs(len(core)), range(len(core))}, key=evenness, reverse=True)
    yield from ranked[:_SLABS_TRIED]


class _Course:
    """What a disk's fit gives in each slice."""

    def __init__(self, scan: Grid, disk: Disk) -> None:
        window = FitArea(scan, disk)
        terms, values = window.terms(disk)[:BY_BLUR], window.values.astype(np.float64)
        self._disk, self._weights = disk, disks.solved(terms, values)
        self._level = disks.solved(terms[:LINEAR_TERMS], values)
        self.misfit: Floats = (values - self._weights @ terms).std(axis=1)
        self._errors, self._level_errors = (
            np.sqrt(np.diag(np.linalg.pinv(own @ own.T, hermitian=True)))
            for own in (terms, terms[:LINEAR_TERMS])
        )

    def span(self, seed: range) -> range:
        """Outwards from `seed`, as far as the rod keeps half its contrast on the whole."""
        share = self._level[:, 0] / self._disk.contrast
        usual = float(np.percentile(self.misfit[seed], _USUAL_PERCENTILE))
        most_misfit = max(_MOST_MISFITS * usual, _MOST_MISFIT_SHARE * abs(self._disk.contrast))
        gain = np.clip(share, -1, 2) - _LEAST_SHARE
        gain[self.misfit > most_misfit] = _FOREIGN_GAIN
        exact = self.misfit == 0
        gain[exact] = np.where(share[exact] > _LEAST_SHARE, 1 - _LEAST_SHARE, _FOREIGN_GAIN)
        inner = np.convolve(gain[seed], [1, 1, 1], "full")[1:-1]
        middle = seed[int(np.argmax(np.where(gain[seed] > 0, inner, -np.inf)))]
        before, after = (_reach(side) for side in (gain[:middle][::-1], gain[middle + 1 :]))
        return range(middle - before, middle + after + 1)

    def is_even(self, span: range) -> bool:
        """Flat and of one contrast, but for ends that it only partly fills, with nothing beyond."""
        size, noise = abs(self._disk.contrast), float(np.percentile(self.misfit, _BUSY_PERCENTILE))
        shares = self._level[:, 0] / self._disk.contrast
        full = max(_full_runs(span), key=lambda run: shares[run].min())
        shares = shares / np.median(shares[full])
        # The least and the most that a slice may have, by its distance from the full ones.
        away = np.maximum(full.start - np.arange(len(shares)), np.arange(len(shares)) - full[-1])
        beyond = np.maximum(span.start - np.arange(len(shares)), np.arange(len(shares)) - span[-1])
        least, most = (away <= 0) * 1.0, np.select([beyond <= 0, beyond == 1], [1, _LEAST_SHARE], 0)
        error = _MOST_OVER_WHITE * noise * self._level_errors[0] / size
        off = np.maximum(least - shares, shares - most)[beyond <= 2]
        flat = self.misfit[full] <= max(_MISFIT_ABOVE * noise, _FLAT_SHARE * size)
        # What ends within the scan must be plain enough for one slice to show whether it is there.
        plain = error <= _LEAST_SHARE / 2 or len(span) == len(shares)
        return bool(plain and flat.all() and off.max() <= max(_OFF_CONTRAST, _OFF_ERRORS * error))

    def whole(self, span: range) -> range:
        """The longest run in which the rod is as it usually is: no end, taper, gap or drift."""
        disk, size = self._disk, abs(self._disk.contrast)
        misfit, (contrast, background) = self.misfit[span], self._level[span, :2].T
        noise = float(np.median(misfit))
        # Artefacts move a level by up to half a pixel's noise from one slice to another.
        error = _scatter(background, noise * self._level_errors[1])
        tolerance = max(_LEVEL_SHARE * size, _STEADY_ERRORS * error, noise / 2)
        steady = _near_median(background, tolerance)
        steady &= misfit <= max(_MISFIT_ABOVE * noise, _MISFIT_SHARE * size)
        steady &= misfit >= noise / _MISFIT_BELOW
        error = _scatter(contrast, noise * self._level_errors[0])
        tolerance = max(_CONTRAST_SHARE * size, _STEADY_ERRORS * error, noise / 2)
        if error <= _MOST_ERROR_SHARE * size:
            steady &= _near_median(contrast, tolerance)
            moves = self._weights[span, LINEAR_TERMS:] / disk.contrast
            error = max(map(_scatter, moves.T, noise * self._errors[LINEAR_TERMS:] / size))
            down, across, wider = (moves - np.median(moves, axis=0)).T
            steady &= np.maximum(np.hypot(down, across), np.abs(wider)) <= max(
                disk.blur / _DRIFTS_PER_BLUR, _STEADY_ERRORS * error
            )
        run = max(runs_of(steady), key=len, default=range(len(span)))
        start, stop = span.start + run.start, span.start + run.stop
        if tolerance > _MOST_TOLERANCE_SHARE * size and len(run) >= _SHORTEST_TRIMMED:
            start, stop = start + (start > 0), stop - (stop < len(self.misfit))
        return range(start, stop)


def _full_runs(span: range) -> list[range]:
    """The slices that a rod must fill: all but its ends, and three at least."""
    length = max(SHORTEST_ROD, len(span) - 2)
    return [span[at : at + length] for at in range(len(span) - length + 1)]


def _reach(gains: Floats) -> int:
    """How many slices to take for the greatest sum, short of any gap that would part two rods."""
    sums = np.cumsum([0, *gains])
    gaps = np.flatnonzero(np.maximum.accumulate(sums) - sums > _MOST_LOSS)
    return int(sums[: gaps[0] if len(gaps) else None].argmax())


def _near_median(values: Floats, tolerance: float) -> Array:
    return np.asarray(np.abs(values - np.median(values)) <= tolerance)


def _scatter(values: Floats, in_white_noise: float) -> float:
    """The SD of one slice's value."""
    most = _MOST_OVER_WHITE * in_white_noise
    if len(values) < _FEWEST_FOR_SCATTER:
        return most
    seen = float(robust_sd(np.diff(values))) / math.sqrt(2)
    return min(max(_SCATTER_WIDENING * seen, in_white_noise), most)
