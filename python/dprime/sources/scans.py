"""A set's lesion-free scans as a function is given them, at their own dose or at a lower one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from dprime._statistics.sums import median
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Shape
from dprime._support.seeds import Stream
from dprime._support.shared import shared
from dprime.cases import Cases
from dprime.cases.source import require_noise
from dprime.cases.strays import refuse_images
from dprime.errors import InputError, PremiseError
from dprime.evaluation.twins import FEWEST_SCANS
from dprime.files.regions import Cut, Streamed, read_regions
from dprime.noise.white import normals
from dprime.pixels.geometry import Box, batch_size, central_box, middle
from dprime.sources.volumes import volume_of
from dprime.specs.sets import ImageSet

_CHECKED_SCANS = 200  # the checks that compare regions take the first, so that memory stays small
_DEPENDENT = 1.2  # the factor on the variance of a mean from which neighbours are kept together
_BLOCK_SPANS = 3  # of the scans that count as one, so that neighbouring blocks hardly correlate
_UNLIKE_NOISE = 3  # the ratio of SDs by which a place is outside the object, or is no repeat
# What differs between repeats is noise, whose grains cover a few pixels and anatomy's hundreds.
_COARSE_SIDE, _LARGEST_GRAIN = 32, 64
_FINE_SIDE = 8
_KEPT_DOSES = 4


class _Survey(NamedTuple):
    """Of all the scans. `grain` is the number of pixels over which their differences are alike."""

    mean: Floats
    variance: Floats
    grain: float
    padded: Array
    whole: bool


class Scans:
    """The scans are checked in the `box` of a target's own region."""

    def __init__(self, images: ImageSet, box: Box, seed: int) -> None:
        self.volume, self._seed = volume_of(images, "absent"), seed
        self._box, self._scanned_dose = box, images.scanned_dose
        self._every = self.volume.numbers
        #: A lower dose uses up the last scan.
        self.numbers = self._every[:-1] if images.scanned_dose else self._every
        if (count := len(self.numbers)) < FEWEST_SCANS:
            needed = FEWEST_SCANS + len(self._every) - count
            raise InputError(f"there are {len(self._every)} scans; give at least {needed}")
        self._survey = self._surveyed()
        self.mean, self.whole = self._survey.mean, self._survey.whole
        self.cases = self._read_regions(box)
        self.cases.require_sound()
        self.blocks = self._blocks(images.group_size)
        if images.scanned_dose:
            self._require_repeats()

    @property
    def share_noise(self) -> bool:
        return bool(self.blocks.max() + 1 < len(self.blocks))

    def regions_in(self, box: Box) -> Cases:
        """Those of the first scans."""
        return self.cases if box == self._box else self._read_regions(box)

    def _read_regions(self, box: Box) -> Cases:
        volume, size = (
            self.volume.only(self.numbers[:_CHECKED_SCANS].tolist()),
            self.mean[box].shape,
        )
        center = np.add([side.start for side in box], middle(size))
        return Cases.of(read_regions(volume, [Cut.at(volume, center, size)])[0], volume.spacing)

    def has_like_noise(self, box: Box) -> bool:
        own, other = (math.sqrt(self._survey.variance[each].mean()) for each in (self._box, box))
        alike = own / _UNLIKE_NOISE < other < own * _UNLIKE_NOISE
        return alike and not self._survey.padded[box].any()

    def name_of(self, index: int) -> str:
        number, places = int(self.numbers[index]), self.volume.all_places()
        return f"scan {number}" + (f" ({places[number].file.name})" if places else "")

    def given(
        self, index: int, dose: float | None, signal: Floats | float, boxes: Sequence[Box]
    ) -> Array:
        """A scan for the function alone, with the signal in each of the boxes."""
        scan, given = (each.copy() for each in self._bare(index, dose))
        for box in boxes:
            scan[box] += signal
            given[box] = self._rounded(scan[box])
        return given

    @shared(keep=_KEPT_DOSES)
    def _bare(self, index: int, dose: float | None) -> tuple[Floats, Array]:
        """Before and after it is rounded."""
        step = batch_size(self.volume.shape)
        scan = self._batch(index - index % step)[int(self.numbers[index])].astype(np.float64)
        if self._scanned_dose and dose and (share := dose / self._scanned_dose) < 1:
            # The last scan stands in for the noise that the mean of the others lacks.
            count, (mean, last) = len(self._every), self._mean_and_last()
            weight = (1 - math.sqrt(count / share - count + 1)) / count
            scan = mean + (scan - mean) / math.sqrt(share) + weight * (last - mean)
        scan = scan + self._dither(index) if self.whole else scan
        return scan, self._rounded(scan)

    def _rounded(self, scan: Floats) -> Array:
        """After the dither, this keeps a lesion of less than one grey on average."""
        return (np.floor(scan) if self.whole else scan).astype(np.float32)

    @shared()
    def _dither(self, index: int) -> Floats:
        shape, number = self.volume.shape, int(self.numbers[index])
        unit = normals(math.prod(shape), seed=self._seed, stream=Stream.DITHER, start=number)
        return np.asarray(ndtr(unit.astype(np.float64))).reshape(shape)

    @shared()
    def _batch(self, first: int) -> dict[int, Array]:
        numbers = self.numbers[first : first + batch_size(self.volume.shape)]
        return {number: scan.copy() for number, scan in self.volume.read(numbers.tolist())}

    @shared()
    def _mean_and_last(self) -> tuple[Floats, Floats]:
        ((_, last),), count = self.volume.read([int(self._every[-1])]), len(self._every)
        return (self.mean * count - last) / (count - 1), last.astype(np.float64)

    def _surveyed(self) -> _Survey:
        volume, shape, count = self.volume, self.volume.shape, len(self._every)
        source = Streamed(volume, self._every, central_box(shape, shape))
        sums, squares, padded = np.zeros(shape), np.zeros(shape), np.zeros(shape, bool)
        (sds, levels), coarse, whole, first = np.zeros((2, count)), 0.0, True, None
        for rows, batch in source.batches():
            bad = ~np.isfinite(batch).all(axis=(1, 2))
            refuse_images(volume.name, self._every[rows][bad], "has NaN or infinity")
            first = batch[0].astype(np.float64) if first is None else first
            whole = whole and (batch.dtype.kind != "f" or bool((batch == np.rint(batch)).all()))
            for row, scan in zip(rows, batch, strict=True):
                change = scan - first  # about which the squares lose no digits
                sums, squares = sums + change, squares + change**2
                coarse += _coarse_variance(change)
                sds[row], levels[row] = scan[self._box].std(dtype=np.float64), change.mean()
            if volume.padding:
                padded |= check.is_padding(batch, volume.padding).any(axis=0)
        require_noise([source], [sds])
        variance = np.maximum(0, squares - sums**2 / count) / (count - 1)
        coarse = (coarse - _coarse_variance(sums) / count) / (count - 1)
        fine = float(variance.mean() - levels.var(ddof=1))
        grain = coarse * _coarse_side(shape) ** 2 / fine if fine > 0 else math.inf
        return _Survey(np.asarray(first) + sums / count, variance, grain, padded, whole)

    def _blocks(self, group_size: int | None) -> Array:
        """Labels, from zero, of the scans that share noise."""
        meter, count = self.cases.dependence, len(self.numbers)
        labels, structure = np.arange(count), meter.structure
        if group_size:
            labels = self.numbers // group_size
        elif count > _CHECKED_SCANS and (structure.groups or len(structure.orders) > 1):
            raise PremiseError("scans share noise; put them in order, and give group_size")
        elif meter.pixel_reach and meter.pixel_inflation > _DEPENDENT:
            span = meter.pixel_inflation
            blocks = min(count / span, max(FEWEST_SCANS, count / span / _BLOCK_SPANS))
            places = np.argsort(structure.orders[-1][0]) if count <= _CHECKED_SCANS else labels
            labels = places * int(blocks) // count
        elif structure.groups:
            labels = structure.groups[0]
        distinct, numbered = np.unique(labels, return_inverse=True)
        if len(distinct) < FEWEST_SCANS:
            raise PremiseError(
                f"the scans share noise, and count as {len(distinct)}; give at least "
                f"{FEWEST_SCANS} independent ones"
            )
        return numbered

    def _require_repeats(self) -> None:
        survey, problem = self._survey, None
        local = _square_means(survey.variance, _FINE_SIDE)
        typical = float(median(survey.variance[self._box].ravel()))
        if self.share_noise:
            problem = "some share their noise, as neighbouring slices do"
        elif survey.grain > _LARGEST_GRAIN:
            problem = "they differ in broad structure, as patients do"
        elif local.max() > _UNLIKE_NOISE**2 * typical:
            row, column = (np.argwhere(local == local.max())[0] + 1 / 2) * _FINE_SIDE
            problem = f"the object moves or changes near row {row:.0f}, column {column:.0f}"
        if problem:
            raise PremiseError(
                f"lower doses are made from independent, aligned repeats of one object, and in "
                f"these scans {problem}; remove scanned_dose, and give scans at each dose"
            )


def _coarse_side(shape: Shape) -> int:
    return max(1, min(_COARSE_SIDE, min(shape) // 2))


def _coarse_variance(image: Floats) -> float:
    """Without the image's own level, which drifts between real repeats."""
    return float(_square_means(image, _coarse_side(image.shape)).var(ddof=1))


def _square_means(image: Floats, side: int) -> Floats:
    side = min(side, *image.shape)
    rows, columns = (length // side for length in image.shape)
    squares = image[: rows * side, : columns * side].reshape(rows, side, columns, side)
    return np.asarray(squares.mean(axis=(1, 3)))
