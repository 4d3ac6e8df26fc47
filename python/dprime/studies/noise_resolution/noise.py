"""Reads a scan's noise squares, checks them, and measures their spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from dprime import quality
from dprime._support.arguments import Array, Floats, Point
from dprime.cases import Regions
from dprime.errors import PremiseError
from dprime.files.regions import Cut, read_pixels, read_regions
from dprime.files.volume import Volume
from dprime.quality.outline import SOLID
from dprime.quality.places import Places
from dprime.quality.uniformity import Square, steady_runs
from dprime.sources.volumes import scan_spacing, scan_volume
from dprime.specs.phantom import NoiseRegions, PhantomScan
from dprime.studies.noise_resolution.inserts import MeasuredInsert
from dprime.studies.study import Row

_REMEDY = "Move it, or choose other slices. For a texture that is meant, give checks = false"
_AIR_HU, _LEAST_AIR = 100, 0.02  # how near to air's value, and in what share of the pixels


@dataclass(frozen=True, eq=False)
class MeasuredNoise:
    """`means` has one value for each of `slices`. They are those used, of the `offered`."""

    places: Places
    centers: list[Point]
    beta: float
    slices: Array
    offered: int
    means: Floats
    outliers: list[Row]
    picture: Array


def measure_noise(
    scan: PhantomScan, inserts: Sequence[MeasuredInsert], checks: bool
) -> MeasuredNoise | None:
    spec, source = scan.noise, scan.noise_images
    spacing, volume = scan_spacing(source), scan_volume(source, spec.slices)
    if not (centers := spec.in_pixels(spacing)):
        return None
    cuts = [Cut.at(volume, center, (spec.size, spec.size)) for center in centers]
    squares, picture = read_regions(volume, cuts)
    for square in squares:
        square.require_unpadded()
    along_phantom = volume.acquisition.modality == "CT" or shows_air(picture)
    if checks:
        own_inserts = () if spec.images else inserts
        kept = _sound_slices(squares, spec, spacing, picture, own_inserts, along_phantom)
        if len(kept) < volume.count:
            squares, picture = [square[kept] for square in squares], _mean(volume, kept)
    for square in squares:
        square.require_sound()
    stacks = [square.pixels for square in squares]
    # CT goes untapered, as its standard asks, so that every month has the same method.
    taper = bool(spec.taper) if along_phantom else spec.taper
    places = Places.of(stacks, spacing, spec.detrend, taper)
    if checks and spec.detrend == "ensemble":
        _require_steady_level(places.spectrum.power)
    return MeasuredNoise(
        places=places,
        centers=centers,
        beta=quality.power_law_exponent(np.concatenate(stacks), spacing, band=spec.fit_band),
        slices=squares[0].numbers,
        offered=volume.count,
        means=np.mean([square.summary.means for square in squares], axis=0),
        outliers=[
            {"region": i} | row for i, square in enumerate(squares) for row in square.outliers()
        ],
        picture=picture.astype(np.float32),
    )


def shows_air(picture: Array) -> bool:
    """At its value in Hounsfield units."""
    return bool(np.mean(np.abs(picture - 2 * SOLID) < _AIR_HU) > _LEAST_AIR)


def _mean(volume: Volume, kept: Array) -> Floats:
    return read_pixels(volume.only(volume.numbers[kept].tolist()), [])[1]


def _require_steady_level(power: Floats) -> None:
    if power[0, 0] > max(0.02 * power.sum(), 10 * (power[0, 1] + power[1, 0])):
        raise PremiseError(
            'the level drifts between the images, which "ensemble" would count as noise; give '
            'detrend = "quadratic"'
        )


def _sound_slices(
    regions: Sequence[Regions],
    spec: NoiseRegions,
    spacing: Point,
    picture: Floats,
    inserts: Sequence[MeasuredInsert],
    along_phantom: bool,
) -> Array:
    """All the slices if they are sound, and otherwise the longest run of like ones that are.

    Slices that were stated are used or refused, and so are images that are not known to be slices
    along a phantom. "Ensemble" takes off what all the slices share.
    """
    squares = [Square(each.pixels, spacing) for each in regions]
    levels = np.transpose([each.summary.means for each in regions])
    everything, has_phantom = np.arange(len(levels)), np.mean(picture > SOLID) > 0.1
    if spec.detrend == "ensemble":
        squares = [Square(each.pixels - each.pixels.mean(axis=0), spacing) for each in regions]
    faults = {
        "lies outside the phantom": has_phantom & (levels < SOLID),
        "holds an insert": np.transpose([_on_inserts(each, inserts) for each in regions]),
        "holds an edge or other structure": np.transpose([each.busy for each in squares]),
    }
    unsound, kept = np.any([*faults.values()], axis=(0, 2)), everything
    if unsound.any() and spec.slices is None and along_phantom:
        noise = np.mean([each.noise for each in squares], axis=0)
        clean = np.flatnonzero(~ndimage.binary_dilation(unsound) & (noise > 0))
        runs = steady_runs(np.ones(len(clean), bool), levels[clean], noise[clean])
        longest = clean[max(runs, key=len, default=range(0))]
        kept = longest if len(longest) >= min(3, len(levels)) else everything
    for index, (square, own) in enumerate(zip(squares, regions, strict=True)):
        found = [(int(flags[kept, index].sum()), fault) for fault, flags in faults.items()]
        count, fault = max(found, key=lambda pair: pair[0])
        if count or not square.is_uniform(kept):
            where = f"in {count} of its {len(kept)} slices" if count else "in its slices' mean"
            raise PremiseError(
                "the square at ({:g}, {:g}) ".format(*own.places[0])
                + f"{fault if count else found[-1][1]} {where}. {_REMEDY}"
            )
    return kept


def _on_inserts(square: Regions, inserts: Sequence[MeasuredInsert]) -> Array:
    """In which slices. A faint insert does not show as structure, but spoils the spectrum."""
    covered = np.zeros(len(square), bool)
    for insert in inserts:
        gaps = (
            np.abs(square.places[0] - insert.transfer.center)
            - np.array(square.pixels.shape[1:]) / 2
        )
        if np.hypot(*gaps.clip(0)) < insert.transfer.radius:
            covered |= np.isin(square.numbers, insert.slices)
    return covered
