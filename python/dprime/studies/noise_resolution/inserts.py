"""A scan's inserts: their edges, their pictures, and the d' of faint ones and of disks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dprime._statistics.student import log_error
from dprime._support.arguments import Array, Point, require_finite
from dprime._support.messages import concerning
from dprime.cases.backgrounds import Generated
from dprime.errors import InputError
from dprime.evaluation.measure import evaluate_task
from dprime.evaluation.task import Task
from dprime.files.regions import Cut, read_pixels
from dprime.files.volume import Volume
from dprime.observers import Target
from dprime.observers.linear import LinearModel
from dprime.quality import NoisePowerSpectrum, TaskTransferFunction, low_contrast
from dprime.quality.coarse import Grid
from dprime.quality.disks import Disk
from dprime.quality.fourier import Rings, imaged_disk, resolves
from dprime.quality.outline import outlines, search_grid
from dprime.quality.places import Places
from dprime.quality.transfer import SECTOR_WIDENING, corrected, faint_transfer, insert_transfer
from dprime.quality.uniformity import Slices
from dprime.sources.observers import build_observer
from dprime.sources.volumes import scan_spacing, scan_volume
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec
from dprime.specs.observers import ObserverSpec
from dprime.specs.phantom import Insert, PhantomScan
from dprime.studies.study import Row

_REACH = 5  # radii, which leaves room for a radius that was given too small
_SIMULATED_FIELDS = 2000
#: The key, in a row of `Disks`, of its d' without each place of the noise.
WITHOUT_EACH = "without each"


@dataclass(frozen=True, eq=False)
class MeasuredInsert:
    """`slices` are the numbers of those used, out of the `offered`."""

    spec: Insert
    transfer: TaskTransferFunction
    slices: Array
    offered: int


@dataclass(frozen=True, eq=False)
class Module:
    """`absent` has the (row, column, radius) of the windows in which no rod lies."""

    inserts: list[MeasuredInsert]
    picture: Array
    rows: list[Row]
    absent: Array


def measure_inserts(scan: PhantomScan) -> tuple[list[MeasuredInsert], list[str]]:
    """With a sentence on each optional one that is left out."""
    if not scan.inserts:
        return [], []
    spacing, cuts = scan_spacing(scan.images), []
    for insert in scan.inserts:
        with concerning(f"insert {insert.name!r}"):
            volume = scan_volume(scan.images, insert.slices)
            cuts.append(_cut(volume, spacing, *insert.in_mm(spacing)))
    needed = np.concatenate([cut.numbers for cut in cuts]).tolist()
    stacks, _ = read_pixels(scan_volume(scan.images).only(needed), cuts, with_mean=False)
    measured, dropped = [], []
    for insert, cut, stack in zip(scan.inserts, cuts, stacks, strict=True):
        with concerning(f"insert {insert.name!r}"):
            require_finite("its region", stack)
            try:
                transfer = _transfer(insert, Grid(stack, spacing, tuple(cut.corners[0] * spacing)))
            except InputError as error:
                if not insert.optional:
                    raise
                cause = str(error).partition(";")[0]
                dropped.append(f"The insert {insert.name!r} is left out, since {cause}.")
                continue
        measured.append(MeasuredInsert(insert, transfer, cut.numbers[transfer.slices], len(stack)))
    return measured, dropped


def _transfer(insert: Insert, part: Grid) -> TaskTransferFunction:
    place = insert.in_mm(part.pitch)
    if insert.low_contrast:
        return corrected(faint_transfer(part, *place, choose_slices=not insert.slices), part.pitch)
    return corrected(insert_transfer(part, *place), part.pitch)


def _cut(volume: Volume, spacing: Point, center: Point, radius: float) -> Cut:
    middle, sides = np.divide(center, spacing), np.array(volume.shape)
    if (middle < 0).any() or (middle > sides - 1).any():
        raise InputError(
            "its centre ({:g}, {:g}) is outside the {} x {} image".format(*middle, *sides)
        )
    half = math.ceil(_REACH * radius / min(spacing)) + 4
    first, last = (np.clip(np.rint(middle) + step, 0, sides - 1) for step in (-half, half))
    rows, columns = (last - first + 1).astype(int).tolist()
    return Cut.at(volume, (first + last) / 2, (rows, columns))


def modules_of(
    scan: PhantomScan, inserts: Sequence[MeasuredInsert], confidence: float
) -> list[Module]:
    groups: list[list[MeasuredInsert]] = []
    for insert in inserts:
        if group := next((own for own in groups if _share_slices(insert, own[0])), None):
            group.append(insert)
        else:
            groups.append([insert])
    return [_module(scan, group, confidence) for group in groups]


def _share_slices(first: MeasuredInsert, second: MeasuredInsert) -> bool:
    both = np.intersect1d(first.slices, second.slices)
    return 2 * len(both) > min(len(first.slices), len(second.slices))


def _module(scan: PhantomScan, inserts: list[MeasuredInsert], confidence: float) -> Module:
    numbers = np.unique(np.concatenate([insert.slices for insert in inserts]))
    volume, spacing = scan_volume(scan.images).only(numbers.tolist()), scan_spacing(scan.images)
    faint = [insert for insert in inserts if insert.spec.low_contrast]
    stacks, picture = read_pixels(volume, [Cut.whole(volume)] if faint else [])
    rows: list[Row] = []
    windows: list[tuple[float, float, float]] = []
    room = _room(Grid(stacks[0], spacing)) if faint else None
    disks = [_disk(insert, spacing) for insert in inserts]
    for insert in faint:
        slices, rod = (
            Grid(stacks[0][np.isin(numbers, insert.slices)], spacing),
            _disk(insert, spacing),
        )
        places = low_contrast.absent_places(*room, rod, disks) if room else None
        rows.append({"insert": insert.spec.name} | _detection(slices, rod, places, confidence))
        if places and not windows:
            radius = low_contrast.WINDOW * insert.transfer.radius
            windows = [(y / spacing[0], x / spacing[1], radius) for y, x in places.apart]
    return Module(inserts, picture.astype(np.float32), rows, np.reshape(windows, (-1, 3)))


def _disk(insert: MeasuredInsert, spacing: Point) -> Disk:
    (row, column), transfer = insert.transfer.center, insert.transfer
    contrast = (
        insert.spec.contrast or transfer.contrast
    )  # its sign says what the observer looks for
    return Disk((row * spacing[0], column * spacing[1]), transfer.radius * spacing[1], 0, contrast)


def _room(slices: Grid) -> tuple[Grid, Point] | None:
    """Which pixels are clean, and the phantom's axis. None if there is no phantom."""
    grid, every = search_grid(slices), range(len(slices.pixels))
    mean = grid.mean(every)
    circle = outlines(Grid(mean.pixels[None], mean.pitch, mean.origin))
    if np.isnan(circle).any():
        return None
    clean = Slices(slices, grid, np.repeat(circle, len(every), axis=0), []).clean(every)
    return Grid(clean, grid.pitch, grid.origin), (circle[0, 0], circle[0, 1])


def _detection(
    slices: Grid, rod: Disk, places: low_contrast.AbsentPlaces | None, confidence: float
) -> Row:
    row: Row = {"diameter_mm": 2 * rod.radius, "contrast": rod.contrast}
    row |= dict.fromkeys(("d_prime", "low", "high", "df", "empty_sd", "empty_most"), math.nan)
    row |= {"places": len(places.apart) if places else 0, "status": "too few clean places"}
    if not places or min(len(places.apart), len(places.every)) < low_contrast.FEWEST_PLACES:
        return row
    d_prime, error, empty = low_contrast.detection(slices, rod, places)
    low, high = error.about(d_prime, confidence)
    seen = low > 0 and d_prime > np.abs(empty).max()
    return row | {
        "d_prime": d_prime,
        "low": low,
        "high": high,
        "df": error.df,
        "empty_sd": empty.std(ddof=1),
        "empty_most": np.abs(empty).max(),
        "status": "ok" if seen else "like an empty place",
    }


class Disks:
    """An interval joins the errors of the spectrum, over its places, and of the TTF's sectors."""

    def __init__(
        self, spec: NoiseResolutionSpec, seed: int, places: Places, magnification: float
    ) -> None:
        self._magnification = magnification
        self._zoom = spec.task.eye.pixel_mm / (magnification * places.spectrum.spacing[1])
        self._spec, self._seed, self._places = spec, seed, places
        self._spectra = [places.spectrum, *places.without_each]
        self._rings = [Rings(spectrum) for spectrum in self._spectra]

    def rows(self, ttf: TaskTransferFunction) -> Iterator[Row]:
        task = self._spec.task
        names = ["npw", "npwe", *(observer.name for observer in task.observers)]
        for name, observer in zip(names, ["npw", "npwe", *task.observers], strict=True):
            for size in task.diameters_mm:
                keys = {
                    "observer": name,
                    "diameter_mm": float(size),
                    "contrast": self._contrast(ttf),
                    "magnification": self._magnification,
                }
                yield keys | self._measured(observer, size, ttf)

    def _contrast(self, ttf: TaskTransferFunction) -> float:
        return ttf.contrast if self._spec.task.contrast is None else self._spec.task.contrast

    def _measured(
        self, observer: ObserverSpec | str, size: float, ttf: TaskTransferFunction
    ) -> Row:
        row: Row = dict.fromkeys(
            ("d_prime", "low", "high", "df", "widening", "ttf_error", "ttf_df"), math.nan
        )
        if ttf.status != "ok":
            return row | {"status": "no TTF"}
        if not resolves(self._places.spectrum, size):
            return row | {"status": "squares too small"}
        d_prime = self._d_prime(observer, size, 0, ttf)
        if isinstance(observer, str) or self._is_linear(observer, size, ttf):
            by_place = [self._d_prime(observer, size, i, ttf) for i in range(1, len(self._spectra))]
            by_sector = [self._d_prime(observer, size, 0, partial) for partial in ttf.without_each]
            of_ttf = log_error(by_sector, SECTOR_WIDENING)
            error = self._places.log_error(by_place, size).joined(of_ttf)
            low, high = error.about_log(d_prime, self._spec.confidence)
            row |= {
                "low": low,
                "high": high,
                "df": error.df,
                "widening": self._places.widening(size),
            }
            row |= {"ttf_error": of_ttf.size, "ttf_df": of_ttf.df, WITHOUT_EACH: by_place}
        return row | {"d_prime": d_prime, "status": "ok"}

    def _is_linear(self, observer: ObserverSpec, size: float, ttf: TaskTransferFunction) -> bool:
        return build_observer(observer, self._target(size, self._places.spectrum, ttf)).linear

    def _d_prime(
        self, observer: ObserverSpec | str, size: float, spectrum: int, ttf: TaskTransferFunction
    ) -> float:
        if isinstance(observer, str):
            eye = self._spec.task.eye.zoomed(self._zoom).build() if observer == "npwe" else None
            return abs(self._contrast(ttf)) * self._rings[spectrum].d_prime(ttf, size, eye)
        target = self._target(size, self._spectra[spectrum], ttf)
        built, source = build_observer(observer, target, self._zoom), Generated(target.background)
        if built.linear:
            return LinearModel(built, target).response(source).d_prime
        task = Task(source.cases(_SIMULATED_FIELDS, self._seed), target)
        return evaluate_task(built, task, self._spec.confidence, self._seed).d_prime

    def _target(
        self, size: float, spectrum: NoisePowerSpectrum, ttf: TaskTransferFunction
    ) -> Target:
        signal = self._contrast(ttf) * imaged_disk(ttf, size, spectrum.spacing)
        diameter = size / math.sqrt(math.prod(spectrum.spacing))
        return Target(signal.shape, signal, diameter, background=spectrum.noise(signal.shape))
