"""One scan's measurements, as rows."""

import math
from collections.abc import Iterator

import numpy as np

from dprime._statistics.student import StandardError
from dprime._support.arguments import Point
from dprime.specs.values import slice_text
from dprime.studies.noise_resolution.inserts import MeasuredInsert
from dprime.studies.noise_resolution.noise import MeasuredNoise
from dprime.studies.study import Row


def _limits(name: str, interval: tuple[float, float]) -> Row:
    return {f"{name}_low": interval[0], f"{name}_high": interval[1]}


def noise_rows(noise: MeasuredNoise, confidence: float) -> dict[str, list[Row]]:
    places, spectrum, mean = noise.places, noise.places.spectrum, float(noise.means.mean())
    of_frequency = StandardError.jackknife([each.mean_frequency for each in places.without_each])
    row = (
        {"regions": len(noise.slices) * len(noise.centers), "mean": mean}
        | _limits("mean", places.mean_error().about(mean, confidence))
        | {"noise_sd": spectrum.sd}
        | _limits("sd", places.sd_interval(confidence))
        | {"peak_frequency": spectrum.peak_frequency, "mean_frequency": spectrum.mean_frequency}
        | _limits("mean_frequency", of_frequency.about(spectrum.mean_frequency, confidence))
        | {"beta": noise.beta, "df": of_frequency.df, "slices": slice_text(noise.slices.tolist())}
    )
    curve = zip(spectrum.frequencies, spectrum.radial, spectrum.smoothed, strict=True)
    return {
        "noise": [row],
        "nps": [dict(zip(("frequency", "nps", "smoothed"), each, strict=True)) for each in curve],
        "slices": [{"slice": n, "mean": m} for n, m in zip(noise.slices, noise.means, strict=True)],
        "outliers": noise.outliers,
    }


def insert_row(insert: MeasuredInsert, spacing: Point, confidence: float) -> Row:
    found, nominal = insert.transfer, insert.spec.contrast
    f50 = found.frequency_at(0.5)
    sharp = found.status == "ok" and math.isnan(f50)
    return (
        {"insert": insert.spec.name, "row": found.center[0], "column": found.center[1]}
        | {"radius": found.radius, "diameter_mm": 2 * found.radius * spacing[1]}
        | {"first_slice": insert.slices[0], "last_slice": insert.slices[-1]}
        | {"contrast": found.contrast}
        | _limits("contrast", found.contrast_interval(confidence))
        | {"nominal_contrast": math.nan if nominal is None else nominal, "cnr": found.cnr}
        | {"f50": f50}
        | _limits("f50", found.f50_interval(confidence))
        | {"f10": found.frequency_at(0.1), "f50_df": len(found.without_each) - 1}
        | {"contrast_df": found.contrast_error.df}
        | {"status": "sharper than the pixels" if sharp else found.status}
    )


def curve_rows(insert: MeasuredInsert) -> Iterator[Row]:
    found = insert.transfer
    for frequency, value in zip(found.frequencies, found.values, strict=True):
        if not np.isnan(value):
            yield {"insert": insert.spec.name, "frequency": frequency, "ttf": value}
