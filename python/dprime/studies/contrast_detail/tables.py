"""From thresholds to their tables and slopes."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dprime import contrast_detail
from dprime._statistics import normal
from dprime._support.arguments import Array
from dprime.evaluation.threshold import ModelThreshold
from dprime.report import words
from dprime.specs.kinds.contrast_detail import ContrastDetailSpec
from dprime.specs.observers import ObserverSpec
from dprime.specs.observers.channels import LaguerreGauss
from dprime.studies.study import Findings, Row, interval

_SHIFTS = {
    "never": "not shifted either",
    "after-signal": "shifted to zero mean after the signal is added",
    "before-signal": "shifted to zero mean before the signal is added",
}
_SLOPE_COLUMNS = ("beta", "observer", "method", "slope", "low", "high", "predicted")


class Series(NamedTuple):
    """An observer's threshold at each diameter."""

    observer: ObserverSpec
    method: str
    thresholds: Sequence[ModelThreshold]


class Diagram(NamedTuple):
    """All that was found in one background."""

    k: float
    example: Array
    ideal: Sequence[float]
    series: Sequence[Series]


def findings(spec: ContrastDetailSpec, diagrams: list[Diagram], best: LaguerreGauss) -> Findings:
    thresholds, slopes, search = [], [], []
    others = {each for each in spec.channels.candidates() if each != best} - set(spec.observers)
    settings: dict[object, Row] = {
        each: {"width": getattr(each, spec.channels.width_key), "count": each.count}
        for each in spec.channels.candidates()
        if others and not spec.observers
    }
    for beta, diagram in zip(np.array(spec.betas, float).tolist(), diagrams, strict=True):
        for series in diagram.series:
            observer, rows = series.observer, list(_rows(spec, beta, diagram, series))
            if observer in settings:
                search += [row | settings[observer] for row in rows]
            if observer not in others:
                thresholds += rows
                slopes += _slope(spec, beta, series)
    tables = {
        "slopes": pd.DataFrame(slopes, columns=list(_SLOPE_COLUMNS)),
        "thresholds": pd.DataFrame(thresholds),
    }
    if search:
        keys = ["beta", "diameter", "width", "count", "method"]
        tables["channels"] = pd.DataFrame(search)[[*keys, "threshold", "low", "high", "efficiency"]]
    examples = {"fields": np.array([diagram.example for diagram in diagrams])}
    return Findings(tables, list(_summary(spec, tables, best)), _conventions(spec, best), examples)


def _rows(spec: ContrastDetailSpec, beta: float, diagram: Diagram, series: Series) -> Iterator[Row]:
    sizes = zip(spec.signal.diameters, series.thresholds, diagram.ideal, strict=True)
    for diameter, found, ideal in sizes:
        yield {
            "beta": beta,
            "diameter": float(diameter),
            "observer": series.observer.name,
            "method": series.method,
            "threshold": found.threshold,
            "low": found.low,
            "high": found.high,
            "efficiency": contrast_detail.efficiency(found.threshold, reference=ideal),
            "k": float(diagram.k),
            "unit_d_prime": spec.criterion * math.sqrt(diagram.k) / found.threshold,
        }


def _slope(spec: ContrastDetailSpec, beta: float, series: Series) -> list[Row]:
    """Every diameter is scored on the same fields, so their errors are combined field by field."""
    diameters, found = spec.signal.diameters, series.thresholds
    if len(found) < 2 or not all(0 < each.low <= each.high < math.inf for each in found):
        return []
    slope, reach = contrast_detail.slope(diameters, [each.threshold for each in found]), 0.0
    if influences := [each.influence for each in found if each.influence is not None]:
        each = np.einsum("d,dn->n", contrast_detail.slope_weights(diameters), influences)
        reach = normal.two_sided(spec.confidence) * each.std(ddof=1) / math.sqrt(len(each))
    keys = {"beta": beta, "observer": series.observer.name, "method": series.method}
    predicted = {"predicted": contrast_detail.predicted_slope(beta)}
    return [keys | interval("slope", slope, reach) | predicted]


def _summary(
    spec: ContrastDetailSpec, tables: dict[str, pd.DataFrame], best: LaguerreGauss
) -> Iterator[str]:
    method = "simulated" if spec.fields else "exact"
    for name in [each.name for each in spec.observers] or [best.name]:
        slopes, rows = (t[t["observer"] == name] for t in (tables["slopes"], tables["thresholds"]))
        slopes, own = slopes[slopes["method"] == method], rows[rows["method"] == method]
        observer = words.the_observer(name)
        if len(slopes) and spec.power_law:
            listed = [
                f"{words.with_limits(slope, low, high)} at β = {beta:g}"
                for slope, low, high, beta in slopes[["slope", "low", "high", "beta"]].to_numpy()
            ]
            theory = words.listed([words.number(each) for each in slopes["predicted"]])
            yield (
                f"For {observer}, the {method} contrast-detail slope is {words.listed(listed)}. "
                f"Theory gives {theory}."
            )
        else:
            least, most = (
                words.with_limits(*own.iloc[place][["threshold", "low", "high"]])
                for place in (own["threshold"].argmin(), own["threshold"].argmax())
            )
            reach = f"runs from {least} to {most}" if len(own) > 1 else f"is {least}"
            yield f"For {observer}, the threshold {reach}."
        if np.isinf(own["threshold"]).any():
            yield f"Where it is infinite, no amplitude gives it d' = {spec.criterion:g}."
        if len(exact := rows[rows["method"] == "exact"]["efficiency"].dropna()):
            yield (
                f"Computed exactly, it is {words.percent(exact.min())} to "
                f"{words.percent(exact.max())} as efficient as the ideal observer."
            )
    if "channels" in tables:
        yield f"The most efficient channels tried have {best.settings_text()}."
    if spec.zero_mean == "before-signal":
        yield (
            "The fields were shifted to zero mean before the signal was added, so that mean gives "
            "the signal away: the simulated thresholds are too low, above all for large signals."
        )


def _conventions(spec: ContrastDetailSpec, best: LaguerreGauss) -> list[str]:
    background = "The backgrounds are those that the spec gives."
    if noise := spec.power_law:
        background = (
            "The noise has power k / f^β, with f in cycles per pixel, on a periodic parent of "
            + "{} x {} pixels, cropped to {} x {}. ".format(*noise.unit(0).grid, *noise.shape)
        ) + (
            f"k is {noise.k:g}."
            if noise.k
            else f"k gives a pixel SD of {noise.region_sd:g} in the central "
            f"{noise.region_shape[0]} pixels at β = {noise.reference_beta:g}, and equal Hotelling "
            f"thresholds at diameter {noise.matched_diameter:g}."
        )
    return [
        f"The threshold is the amplitude at which d' = {spec.criterion:g}. Efficiency is the "
        "squared ratio of the exact ideal threshold to the observer's.",
        background,
        *(observer.describe() for observer in spec.observers or [best]),
        "Exact values come from the spectrum, for unshifted fields. Simulated ones come from "
        f"fields that are {_SHIFTS[spec.zero_mean]}, and are median-unbiased.",
    ]
