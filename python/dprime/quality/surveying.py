"""What a round or oval CT phantom holds, found with no model of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from dprime import limits
from dprime._support import arguments as check
from dprime._support.arguments import Point
from dprime.errors import InputError
from dprime.quality.coarse import Grid
from dprime.quality.outline import outlines, search_grid
from dprime.quality.rod_search import find_rods
from dprime.quality.spectrum import LEAST_SIDE
from dprime.quality.uniformity import Slices

if TYPE_CHECKING:
    import pandas as pd

_SQUARE_SIZES = (64, 48, 32)
_BYTES_PER_COARSE_PIXEL = 24  # the coarse grid and its blurred copies, in float32
_RODS_TRIED = 3  # for squares beside them, from the strongest
_OTHER_WIDTH = 0.05  # a section whose radius differs by more has another noise
_INSERT_COLUMNS = ["row", "column", "radius", "contrast", "first_slice", "last_slice", "noise_sd"]
_NOT_CT = ("PT", "NM", "MR", "US", "MG", "DX", "CR", "RF", "RTIMAGE", "RTDOSE")


class NoPhantomError(InputError):
    """A survey finds nothing to measure."""


@dataclass(frozen=True, eq=False)
class Survey:
    """What a phantom holds, as `survey` returns it. Lengths are in pixels, and slices count from 0.

    Attributes
    ----------
    outline : DataFrame
        The phantom's row, column and mean radius in each slice that shows it.
    inserts : DataFrame
        Each rod's row, column, radius and contrast, the first and last slice in which it is whole,
        and the SD of a slice around it. The rods come by falling contrast times area.
    uniform : list of range
        The runs of slices that hold nothing.
    noise_slices : range
        The slices for the noise, which are a uniform run if there is one.
    squares : list of tuple
        The (row, column) centres of clean squares in those slices.
    square_size : int
        The side of those squares.
    """

    outline: pd.DataFrame
    inserts: pd.DataFrame
    uniform: list[range]
    noise_slices: range
    squares: list[Point]
    square_size: int


def survey(
    images: ArrayLike, *, spacing: float | Point | None = None, square_size: int | None = None
) -> Survey:
    """Finds the outline, rods, uniform slices and noise squares of a round or oval CT phantom.

    Parameters
    ----------
    images : Images or array_like, shape (slices, rows, columns)
        The scan, in Hounsfield units.
    spacing : float or tuple of float, optional
        The side of a pixel in mm. An array needs it, and `Images` have their own.
    square_size : int, optional
        The side of the noise squares in pixels. The default is the largest of 64, 48 and 32 at
        which three fit.

    Returns
    -------
    Survey
        The `inserts`, the `uniform` runs of slices, and the `squares`.

    Examples
    --------
    >>> import dprime as dp
    >>> scan = 1000 * dp.signals.disk(256, 220) - 1000 + 8 * dp.noise.white(12, 256, seed=1)
    >>> scan[6:] += dp.signals.disk(256, 24, amplitude=300, center=(80, 140))
    >>> dp.quality.survey(scan, spacing=0.8).inserts[["row", "column"]].round().values.tolist()
    [[80.0, 140.0]]
    """
    import pandas as pd

    require_ct(getattr(getattr(images, "acquisition", None), "modality", ""))
    given = getattr(images, "spacing", None) if spacing is None else spacing
    if given is None:
        raise InputError("the images do not give their pixel size; give their spacing in mm")
    stack = check.as_stack("images", check.real_array("images", images))
    check.require_finite("images", stack)
    scan = Grid(stack, check.pixel_spacing("spacing", given))
    coarse_pixels = stack.size * min(1, scan.pitch[0] * scan.pitch[1])
    limits.require_memory(_BYTES_PER_COARSE_PIXEL * coarse_pixels, "the survey", "give slices")
    grid = search_grid(scan)
    circles = outlines(grid)
    rods = sorted(
        find_rods(scan, grid, circles), key=lambda rod: -abs(rod.disk.contrast) * rod.disk.radius**2
    )
    slices = Slices(scan, grid, circles, rods)
    uniform = slices.uniform_runs()
    sizes = (
        _SQUARE_SIZES
        if square_size is None
        else [check.integer("square_size", square_size, least=LEAST_SIDE)]
    )
    tried = ((run, *slices.squares(run, sizes)) for run in _places_for_noise(slices, uniform))
    run, size, squares = next((each for each in tried if each[2]), (range(0), sizes[0], []))

    scale = np.array([*scan.pitch, scan.pitch[1]])
    outline = pd.DataFrame(circles[:, :3] / scale, columns=_INSERT_COLUMNS[:3]).rename_axis("slice")
    inserts = [
        (
            *[*disk.center, disk.radius] / scale,
            disk.contrast,
            rod.whole[0],
            rod.whole[-1],
            rod.noise,
        )
        for rod, disk in ((rod, rod.disk) for rod in rods)
    ]
    table = pd.DataFrame(inserts, columns=_INSERT_COLUMNS)
    return Survey(outline.dropna().reset_index(), table, uniform, run, squares, size)


def require_ct(modality: str) -> None:
    """Cone-beam scanners and converters give CT under other names, so only these are refused."""
    if modality in _NOT_CT:
        raise NoPhantomError(
            f"its modality is {modality}, and a survey needs CT in Hounsfield units; give the "
            "squares and the inserts in a noise-resolution spec"
        )


def _places_for_noise(slices: Slices, uniform: list[range]) -> list[range]:
    """The best run first, by rules that choose the same module in next month's scan.

    It is as wide as the phantom is at the rods, not much shorter than the longest, and most like
    water. Without a uniform run, the noise is taken beside the rods.
    """
    radii, longest = slices.outlines[:, 2], max(map(len, uniform), default=0)
    beside = [rod.whole for rod in slices.rods if not np.isnan(radii[rod.whole]).any()]
    beside = beside[:_RODS_TRIED]

    def rank(run: range) -> tuple[bool, bool, float]:
        ratio = radii[run].mean() / radii[beside[0]].mean() if beside else 1
        other_width = abs(ratio - 1) > _OTHER_WIDTH
        level = np.median(slices.grid.mean(run).pixels[slices.body(run)])
        return other_width, len(run) < longest / 2, abs(float(level))

    return [*sorted(uniform, key=rank), *beside]
