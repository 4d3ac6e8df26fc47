"""The inserts that share their slices: their picture, and the faint ones' d'."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dprime._support.arguments import Array, Point
from dprime.files.regions import Cut, read_pixels
from dprime.quality import low_contrast
from dprime.quality.coarse import Grid
from dprime.quality.disks import Disk
from dprime.quality.outline import outlines, search_grid
from dprime.quality.uniformity import Slices
from dprime.specs.phantom import PhantomScan
from dprime.studies.noise_resolution.inserts import MeasuredInsert
from dprime.studies.study import Row


@dataclass(frozen=True, eq=False)
class Module:
    """`absent` has the (row, column, radius) of the windows in which no rod lies."""

    inserts: list[MeasuredInsert]
    picture: Array
    rows: list[Row]
    absent: Array


def modules_of(
    scan: PhantomScan, inserts: Sequence[MeasuredInsert], confidence: float
) -> list[Module]:
    groups: list[list[MeasuredInsert]] = []
    for each in inserts:
        if group := next((own for own in groups if _share_slices(each, own[0])), None):
            group.append(each)
        else:
            groups.append([each])
    return [_module(scan, group, confidence) for group in groups]


def _share_slices(first: MeasuredInsert, second: MeasuredInsert) -> bool:
    both = np.intersect1d(first.slices, second.slices)
    return 2 * len(both) > min(len(first.slices), len(second.slices))


def _module(scan: PhantomScan, inserts: list[MeasuredInsert], confidence: float) -> Module:
    numbers = np.unique(np.concatenate([each.slices for each in inserts]))
    volume, spacing = scan.images.within(None).only(numbers.tolist()), scan.images.spacing()
    faint = [each for each in inserts if each.spec.low_contrast]
    stacks, picture = read_pixels(volume, [Cut.whole(volume)] if faint else [])
    rows: list[Row] = []
    windows: list[tuple[float, float, float]] = []
    room = _room(Grid(stacks[0], spacing)) if faint else None
    disks = [_disk(each, spacing) for each in inserts]
    for each in faint:
        slices, rod = Grid(stacks[0][np.isin(numbers, each.slices)], spacing), _disk(each, spacing)
        places = low_contrast.absent_places(*room, rod, disks) if room else []
        rows.append({"insert": each.spec.name} | _detection(slices, rod, places, confidence))
        if not windows:
            radius = low_contrast.WINDOW * each.transfer.radius
            windows = [(y / spacing[0], x / spacing[1], radius) for y, x in places]
    return Module(inserts, picture.astype(np.float32), rows, np.reshape(windows, (-1, 3)))


def _disk(insert: MeasuredInsert, spacing: Point) -> Disk:
    (row, column), found = insert.transfer.center, insert.transfer
    contrast = insert.spec.contrast or found.contrast  # its sign says what the observer looks for
    return Disk((row * spacing[0], column * spacing[1]), found.radius * spacing[1], 0, contrast)


def _room(slices: Grid) -> tuple[Grid, Point] | None:
    """Which pixels are clean, and the phantom's axis. None if there is no phantom."""
    grid, every = search_grid(slices), range(len(slices.pixels))
    mean = grid.mean(every)
    circle = outlines(Grid(mean.pixels[None], mean.pitch, mean.origin))
    if np.isnan(circle).any():
        return None
    clean = Slices(slices, grid, np.repeat(circle, len(every), axis=0), []).clean(every)
    return Grid(clean, grid.pitch, grid.origin), (circle[0, 0], circle[0, 1])


def _detection(slices: Grid, rod: Disk, places: Sequence[Point], confidence: float) -> Row:
    row: Row = {"diameter_mm": 2 * rod.radius, "contrast": rod.contrast}
    row |= dict.fromkeys(("d_prime", "low", "high", "df", "empty_sd", "empty_most"), math.nan)
    row |= {"places": len(places), "status": "too few clean places"}
    if len(places) < low_contrast.FEWEST_PLACES:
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
