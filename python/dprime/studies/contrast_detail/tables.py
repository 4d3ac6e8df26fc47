"""From the thresholds to the slopes, the tables and the sentences."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from dprime import contrast_detail
from dprime._statistics.ratios import ratio_factors
from dprime._statistics.student import StandardError
from dprime._statistics.sums import group_sums
from dprime._support.arguments import Array
from dprime.evaluation.area import binormal_area
from dprime.evaluation.threshold import ModelThreshold
from dprime.report import words
from dprime.sources.pictures import signal_image
from dprime.specs.backgrounds import OwnBackgrounds
from dprime.specs.kinds.contrast_detail import ContrastDetailSpec
from dprime.specs.observers import ObserverSpec
from dprime.specs.observers.channels import LaguerreGauss
from dprime.studies.contrast_detail.matching import Matched, PowerLaw
from dprime.studies.study import Findings, Row, interval, records

_SHIFTS = {
    "never": "not shifted either",
    "after-signal": "shifted to zero mean after the signal is added",
    "before-signal": "shifted to zero mean before the signal is added",
}
_MOST_SLOPES = 5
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


@dataclass(frozen=True, eq=False)
class Matches:
    """In the noise that matches the user's backgrounds: each observer's thresholds, and a field."""

    power_law: PowerLaw
    thresholds: list[list[Matched | ModelThreshold]]
    example: Array
    groups: list[Array] | None


def findings(
    spec: ContrastDetailSpec, diagrams: list[Diagram], best: LaguerreGauss, matches: Matches | None
) -> Findings:
    thresholds, slopes, search = [], [], []
    others = {channels for channels in spec.channels.candidates() if channels != best} - set(
        spec.observers
    )
    settings: dict[object, Row] = {
        channels: {"width": getattr(channels, spec.channels.width_key), "count": channels.count}
        for channels in spec.channels.candidates()
        if others and not spec.observers
    }
    for beta, diagram in zip(np.array(spec.betas, float).tolist(), diagrams, strict=True):
        for series in diagram.series:
            observer, rows = series.observer, list(_rows(spec, beta, diagram, series))
            if observer in settings:
                search += [row | settings[observer] for row in rows]
            if observer not in others:
                thresholds += rows
                slopes += _slope(spec, beta, series, matches.groups if matches else None)
    tables = {
        "slopes": pd.DataFrame(slopes, columns=list(_SLOPE_COLUMNS)),
        "thresholds": pd.DataFrame(thresholds),
    }
    if search:
        keys = ["beta", "diameter", "width", "count", "method"]
        tried = pd.DataFrame(search)[[*keys, "threshold", "low", "high", "efficiency"]]
        means = tried.groupby(["width", "count", "method"])["efficiency"].transform("mean")
        tables["channels"] = tried.assign(mean_efficiency=means)
    examples = _examples(spec, diagrams)
    if matches:
        tables |= _matched_tables(spec, diagrams[0], matches, tables["slopes"])
        examples["matched_field"] = matches.example
    return Findings(tables, list(_summary(spec, tables, best)), _conventions(spec, best), examples)


def _matched_tables(
    spec: ContrastDetailSpec, diagram: Diagram, matches: Matches, slopes: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    rows, in_noise, sizes = [], {}, spec.signal.diameters
    for series, matched in zip(diagram.series, matches.thresholds, strict=True):
        name, values = series.observer.name, [each.threshold for each in matched]
        for size, own, other in zip(sizes, series.thresholds, matched, strict=True):
            keys: Row = {"observer": name, "diameter": float(size), "threshold": own.threshold}
            rows.append(keys | {"matched": other.threshold} | _ratio(own, other))
        if len(sizes) > 1 and np.isfinite(values).all():
            in_noise[name] = contrast_detail.slope(sizes, values)
    predicted = contrast_detail.predicted_slope(matches.power_law.beta)
    return {
        "slopes": slopes.assign(
            predicted=predicted, matched=slopes["observer"].map(in_noise).astype(float)
        ),
        "matched": pd.DataFrame(rows),
        "spectrum": pd.DataFrame([vars(matches.power_law)]),
    }


def _ratio(own: ModelThreshold, other: Matched | ModelThreshold) -> Row:
    """Simulated fields are independent of the user's, and the two intervals are joined."""
    ratio = own.threshold / other.threshold
    if isinstance(other, Matched):
        return {"ratio": ratio, "low": ratio * other.below, "high": ratio * other.above}
    factors = ratio_factors(*((each.threshold, each.low, each.high) for each in (own, other)))
    low, high = (ratio * factors).tolist()
    return {"ratio": ratio, "low": low, "high": high}


def _examples(spec: ContrastDetailSpec, diagrams: list[Diagram]) -> dict[str, Array]:
    """A field of each background, and the signal of the middle diameter at unit amplitude."""
    fields, diameters = np.array([diagram.example for diagram in diagrams]), spec.signal.diameters
    diameter = sorted(diameters)[(len(diameters) - 1) // 2]
    signal = signal_image(spec.signal, fields.shape[1:], diameter).astype(np.float32)
    return {"fields": fields, "signal": signal, "signal_diameter": np.array(diameter)}


def _rows(spec: ContrastDetailSpec, beta: float, diagram: Diagram, series: Series) -> Iterator[Row]:
    sizes = zip(spec.signal.diameters, series.thresholds, diagram.ideal, strict=True)
    for diameter, point, ideal in sizes:
        yield {
            "beta": beta,
            "diameter": float(diameter),
            "observer": series.observer.name,
            "method": series.method,
            "threshold": point.threshold,
            "low": point.low,
            "high": point.high,
            "efficiency": contrast_detail.efficiency(point.threshold, reference=ideal),
            "k": float(diagram.k),
            "unit_d_prime": spec.criterion * math.sqrt(diagram.k) / point.threshold,
        }


def _slope(
    spec: ContrastDetailSpec, beta: float, series: Series, groups: list[Array] | None
) -> list[Row]:
    """Every diameter is scored on the same fields, so their errors are combined field by field."""
    diameters, points = spec.signal.diameters, series.thresholds
    if len(points) < 2 or not all(0 < point.low <= point.high < math.inf for point in points):
        return []
    slope, reach = contrast_detail.slope(diameters, [point.threshold for point in points]), 0.0
    if influences := [point.influence for point in points if point.influence is not None]:
        fields = np.einsum("d,dn->n", contrast_detail.slope_weights(diameters), influences)
        labels = np.arange(len(fields)) if groups is None else groups[0]
        sums, _ = group_sums((fields - fields.mean()) / len(fields), labels)
        error = math.sqrt(len(sums) * sums.var(ddof=1))
        reach = StandardError(error, len(sums) - 1).reach(spec.confidence)
    keys = {"beta": beta, "observer": series.observer.name, "method": series.method}
    predicted = {"predicted": contrast_detail.predicted_slope(beta)}
    return [keys | interval("slope", slope, reach) | predicted]


def _summary(
    spec: ContrastDetailSpec, tables: dict[str, pd.DataFrame], best: LaguerreGauss
) -> Iterator[str]:
    method = "simulated" if spec.fields else "exact"
    for fit in records(tables, "spectrum"):
        beta, k = (
            words.with_limits(*(fit[key + end] for end in ("", "_low", "_high")))
            for key in ("beta", "k")
        )
        yield f"The backgrounds have β = {beta} and k = {k}."
    for name in (names := [observer.name for observer in spec.observers] or [best.name]):
        slopes, rows = (t[t["observer"] == name] for t in (tables["slopes"], tables["thresholds"]))
        slopes, own = slopes[slopes["method"] == method], rows[rows["method"] == method]
        observer = words.the_observer(name)
        if len(slopes) and spec.power_law:
            slopes = (
                slopes if len(slopes) <= _MOST_SLOPES else slopes.sort_values("beta").iloc[[0, -1]]
            )
            listed = [
                f"{words.with_limits(slope, low, high)} at β = {beta:g}"
                for slope, low, high, beta in slopes[["slope", "low", "high", "beta"]].to_numpy()
            ]
            theory = words.listed([words.number(value) for value in slopes["predicted"]])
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
        if "matched" in tables:
            yield from _against_noise(
                tables["matched"][tables["matched"]["observer"] == name], slopes
            )
        if spec.zero_mean == "before-signal" and name == names[0]:
            yield (
                "The fields were shifted to zero mean before the signal was added, so that mean "
                "gives the signal away: the simulated thresholds are too low, above all for large "
                "signals."
            )
        if np.isinf(own["threshold"]).any():
            yield f"Where it is infinite, no amplitude gives it d' = {spec.criterion:g}."
        if len(exact := rows[rows["method"] == "exact"]["efficiency"].dropna()):
            reach = words.span(words.percent(exact.min()), words.percent(exact.max()))
            yield f"Computed exactly, it is {reach} as efficient as the ideal observer."
    if "channels" in tables:
        yield f"The most efficient channels tried have {best.settings_text()}."


def _against_noise(matched: pd.DataFrame, slopes: pd.DataFrame) -> Iterator[str]:
    for *own, in_noise in slopes[["slope", "low", "high", "matched"]].to_numpy():
        slope = words.with_limits(*own)
        yield f"Its contrast-detail slope is {slope}, and {in_noise:.2f} in matched noise."
    if len(known := matched.dropna(subset="ratio")):
        row = known.iloc[np.argmax(np.abs(np.log(known["ratio"])))]
        yield (
            f"The backgrounds differ most from that noise at diameter {row['diameter']:g}, where "
            f"the threshold is {words.with_limits(*row[['ratio', 'low', 'high']])} times as high."
        )


def _conventions(spec: ContrastDetailSpec, best: LaguerreGauss) -> list[str]:
    background = "The backgrounds are those that the spec gives."
    if isinstance(spec.backgrounds, OwnBackgrounds):
        background += (
            " The observers ignore each one's mean. Matched noise is Gaussian and has their mean "
            "spectrum, and k / f^β is fitted with f in cycles per pixel."
        )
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
    threshold = (
        f"The threshold is the amplitude at which d' = {spec.criterion:g}. Efficiency is the "
        "squared ratio of the exact ideal threshold to the observer's."
    )
    if spec.search:
        threshold = (
            "The signal's place is not known. The threshold is the amplitude at which the LROC "
            f"area is {binormal_area(spec.criterion):.3f}, which is the ROC area of d' = "
            f"{spec.criterion:g}. Every diameter has the same searched area."
        )
    return [
        threshold,
        background,
        *(observer.describe() for observer in spec.observers or [best]),
        "Exact values come from the spectrum, for unshifted fields. Simulated ones come from "
        f"fields that are {_SHIFTS[spec.zero_mean]}, and are median-unbiased.",
    ]
