"""From the spectrum and the transfer functions to tables, with the d' that they imply."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dprime import quality
from dprime._arguments import Array, Floats
from dprime.backgrounds import Generated
from dprime.evaluation.measure import evaluate_task
from dprime.evaluation.task import Task
from dprime.observers import Target
from dprime.observers.linear import LinearModel
from dprime.quality import NoisePowerSpectrum, TaskTransferFunction
from dprime.quality.fourier import imaged_disk
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec
from dprime.specs.observers import ObserverSpec
from dprime.studies.study import Findings, Row, tables_of

_SIMULATED_FIELDS = 2000


@dataclass(frozen=True, eq=False)
class Noise:
    """`means` has one value for each of `slices`, and `outliers` one list for each region."""

    spectrum: NoisePowerSpectrum
    beta: float
    slices: Array
    means: Floats
    outliers: list[list[Row]]
    picture: Array


@dataclass(frozen=True, eq=False)
class Inserts:
    transfers: list[TaskTransferFunction]
    picture: Array


def findings(
    spec: NoiseResolutionSpec, seed: int, noise: Noise, inserts: Inserts | None = None
) -> Findings:
    spectrum = noise.spectrum
    measures = {
        "regions": len(noise.slices) * len(spec.noise.centers),
        "mean": noise.means.mean(),
        "noise_sd": spectrum.sd,
        "peak_frequency": spectrum.peak_frequency,
        "mean_frequency": spectrum.mean_frequency,
        "beta": noise.beta,
    }
    rows: dict[str, list[Row]] = {
        "noise": [measures],
        "inserts": [],
        "detectability": [],
        "ttf": [],
    }
    for insert, found in zip(spec.inserts, inserts.transfers if inserts else (), strict=True):
        keys = {"insert": insert.name}
        nominal = math.nan if insert.contrast is None else insert.contrast
        rows["inserts"].append(
            keys
            | {"row": found.center[0], "column": found.center[1], "contrast": found.contrast}
            | {"nominal_contrast": nominal}
            | {"f50": found.frequency_at(0.5), "f10": found.frequency_at(0.1)}
        )
        rows["detectability"] += [keys | row for row in _disks(spec, seed, spectrum, found)]
        curve = zip(found.frequencies, found.values, strict=True)
        rows["ttf"] += [keys | {"frequency": f, "ttf": value} for f, value in curve]
    rows["outliers"] = [
        {"region": region} | each for region, own in enumerate(noise.outliers) for each in own
    ]
    tables = tables_of(rows) | {
        "nps": pd.DataFrame({"frequency": spectrum.frequencies, "nps": spectrum.radial}),
        "slices": pd.DataFrame({"slice": noise.slices, "mean": noise.means}),
    }
    arrays = {"nps": spectrum.power, "noise_picture": noise.picture}
    arrays |= {"insert_picture": inserts.picture} if inserts else {}
    arrays["spacing_mm"] = np.array(spectrum.spacing)
    return Findings(tables, list(_summary(rows)), _conventions(spec, spectrum), arrays)


def _disks(
    spec: NoiseResolutionSpec, seed: int, spectrum: NoisePowerSpectrum, ttf: TaskTransferFunction
) -> Iterator[Row]:
    task = spec.task
    contrast = ttf.contrast if task.contrast is None else task.contrast

    def row(observer: str, size: float, d_prime: float) -> Row:
        keys = {"observer": observer, "diameter_mm": float(size), "contrast": contrast}
        return keys | {"d_prime": d_prime}

    for name, eye in (("npw", None), ("npwe", task.eye.build())):
        for size in task.diameters_mm:
            found = quality.fourier_d_prime(
                spectrum, ttf, diameter_mm=size, contrast=contrast, eye=eye
            )
            yield row(name, size, found)
    for observer, size in itertools.product(task.observers, task.diameters_mm):
        signal = contrast * imaged_disk(ttf, size, spectrum.spacing)
        diameter, background = (
            size / math.prod(spectrum.spacing) ** 0.5,
            spectrum.noise(signal.shape),
        )
        target = Target(signal.shape, signal, diameter, background=background)
        yield row(observer.name, size, _d_prime(observer, target, seed))


def _d_prime(spec: ObserverSpec, target: Target, seed: int) -> float:
    observer, source = spec.build(target), Generated(target.background)
    if observer.linear:
        return LinearModel(observer, target).response(source).d_prime
    task = Task(source.cases(_SIMULATED_FIELDS, seed), target)
    return evaluate_task(observer, task, 0.95, seed).d_prime


def _summary(rows: dict[str, list[Row]]) -> Iterator[str]:
    yield (
        "The noise SD is {noise_sd:.3g}. Its spectrum peaks at {peak_frequency:.3f} and has its "
        "mean at {mean_frequency:.3f} cycles per mm; the fitted power-law exponent is {beta:.2f}."
    ).format(**rows["noise"][0])
    for row in rows["inserts"]:
        yield "{insert}: contrast {contrast:.4g}, and TTF 50% at {f50:.3f} cycles per mm.".format(
            **row
        )
    if rows["inserts"]:
        yield (
            "Fourier d' assumes linear, stationary imaging. A denoiser that erases faint lesions "
            "can pass it; only a detectability study with the lesion present can show that."
        )
    for row in list({row["slice"]: row for row in rows["outliers"]}.values())[:6]:
        yield (
            "Slice {slice} (counted from 0) is an outlier: its {measure} is {value:.4g} where "
            "{typical:.4g} is typical. It was kept; leave it out with skip."
        ).format(**row)


def _conventions(spec: NoiseResolutionSpec, spectrum: NoisePowerSpectrum) -> list[str]:
    noise, band = spec.noise, "four cycles a region to half of Nyquist"
    if noise.fit_band:
        band = "{:g} to {:g} per mm".format(*noise.fit_band)
    return [
        "Pixels are {:.4g} x {:.4g} mm, and frequencies cycles per mm.".format(*spectrum.spacing),
        f"The NPS is from regions of {noise.size} pixels, with {noise.detrend} detrending and "
        f"{'a Hann' if noise.taper else 'no'} taper. It integrates to the variance.",
        f"The exponent is fitted to a Hann-tapered spectrum from {band}.",
        "The TTF is from the radial edge profile on the mean slice, about a refined centre.",
        f"Fourier d' is for a disk. NPWE has {spec.task.eye.describe()}.",
        *(observer.describe() for observer in spec.task.observers),
    ]
