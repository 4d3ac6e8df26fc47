"""The findings and conventions, in words."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import pandas as pd

from dprime._support.arguments import Point
from dprime.quality.transfer import LEAST_CNR
from dprime.report.words import listed, observer_label, with_limits
from dprime.sources.baseline import MeasuredScan
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec
from dprime.studies.study import Row, records

Tables = Mapping[str, pd.DataFrame]

_HEADLINE_MM = 5
_WITHHELD = {
    "too noisy": f"the contrast is under {LEAST_CNR} times the noise of the mean slice",
    "too small": "the rod is too narrow for its blur",
}
_MEASURES = {
    "noise_sd": "the noise SD",
    "mean": "the mean value",
    "mean_frequency": "the noise's mean frequency",
    "contrast": "the contrast of {insert}",
    "f50": "the f50 of {insert}",
    "d_prime": "the {observer} d' of a {diameter_mm:g} mm disk at {insert}",
    "low_contrast_d_prime": "the d' of {insert}",
}

_TAPERS = {
    True: "a Hann taper",
    False: "no taper",
    None: "no taper unless it is steep and not of CT",
}


def headline_disk(rows: list[Row]) -> Row | None:
    """The NPWE row nearest to a usual size, of the first insert that has one."""
    found = [row for row in rows if row["observer"] == "npwe" and not math.isnan(row["low"])]
    return min(found, key=lambda row: abs(row["diameter_mm"] - _HEADLINE_MM), default=None)


def unit_of(measure: str, unit: str) -> str:
    """What follows a measure's value in a sentence."""
    if measure in ("mean_frequency", "f50"):
        return " per mm"
    return " HU" if unit == "HU" and measure in ("noise_sd", "mean", "contrast") else ""


def baseline_dates(pairs: Sequence[tuple[MeasuredScan, MeasuredScan]]) -> list[str]:
    dates = sorted({date for earlier, _ in pairs if (date := earlier.facts.get("date"))})
    return [f"The baseline is of {listed(dates)}."] if dates else []


def summary(
    spec: NoiseResolutionSpec, tables: Tables, unit: str, notes: Sequence[str]
) -> Iterator[str]:
    """Of a history, only the first and the last scan are described."""
    scans, drifts = records(tables, "scans"), list(_drifts(tables, unit))
    if "history" in tables:
        scans = [pick(scans, key=lambda row: row["date"]) for pick in (min, max)]
    yield from drifts
    names = [row["scan"] for row in scans]
    headlines = []
    for row in scans:
        named = spec.scans or spec.name or row["date"]
        when = f" of {row['date']}" if row["date"] else ""
        opening = f"In the scan “{row['scan']}”{when}, the" if named else "The"
        headlines.append(_headline(tables, row["scan"], opening, unit))

    def of_each(describe: Callable[[Tables, str], Iterator[str]]) -> Iterator[str]:
        for name in names:
            yield from (
                f"{name}: {text}" if spec.scans else text for text in describe(tables, name)
            )

    yield from (headlines[0], *spec.left_out)
    for name in () if spec.baseline or drifts else names[1:]:
        yield from _changes(tables, name, names[0], unit)
    yield from (*notes, *of_each(_outliers), *headlines[1:])
    if "detectability" in tables:
        yield "Fourier d' assumes linear imaging. A denoiser that erases faint lesions can pass it."
    yield from of_each(_details)


def _drifts(tables: Tables, unit: str) -> Iterator[str]:
    if "history" not in tables:
        return
    rows = [row for row in records(tables, "history") if row["scan"] != row["reference"]]
    last, parts = max(rows, key=lambda row: row["date"]), []
    for row in (row for row in rows if row["scan"] == last["scan"]):
        change, low, high = (row[key] - row["reference_value"] for key in ("value", "low", "high"))
        if not low <= 0 <= high:
            size = with_limits(change, low, high, sign="+") + unit_of(row["measure"], unit)
            parts.append(f"{name_of(row)} by {size}")
    what = f"changes {listed(parts)}" if parts else "shows no change in the main measures"
    yield f"Against {last['reference']}, the scan of {last['date']} {what}."


def _headline(tables: Tables, scan: str, opening: str, unit: str) -> str:
    parts = [
        f"noise SD is {with_limits(row['noise_sd'], row['sd_low'], row['sd_high'])}"
        + unit_of("noise_sd", unit)
        for row in records(tables, "noise", scan=scan)
    ]
    for row in records(tables, "inserts", scan=scan, status="ok")[:1]:
        f50 = with_limits(row["f50"], row["f50_low"], row["f50_high"])
        parts.append(f"TTF of {row['insert']} falls to 50% at {f50} cycles per mm")
    if disk := headline_disk(records(tables, "detectability", scan=scan)):
        parts.append(
            f"NPWE d' of a {disk['diameter_mm']:g} mm disk of contrast "
            f"{disk['contrast']:.3g}{unit_of('contrast', unit)} is "
            + with_limits(disk["d_prime"], disk["low"], disk["high"])
        )
    first, *rest = parts or ["noise and the resolution cannot be measured"]
    return f"{opening} {listed([first, *(f'the {each}' for each in rest)])}."


def name_of(row: Row) -> str:
    return _MEASURES[row["measure"]].format(**row | {"observer": observer_label(row["observer"])})


def _changes(tables: Tables, scan: str, first: str, unit: str) -> Iterator[str]:
    noise, f50, disks = (
        records(tables, "differences", scan=scan, measure=each)
        for each in ("noise_sd", "f50", "d_prime")
    )
    parts = [
        f"{name_of(row)} by {with_limits(row['difference'], row['low'], row['high'], sign='+')}"
        + unit_of(row["measure"], unit)
        for row in (*noise, *f50[:1], headline_disk(disks))
        if row
    ]
    if parts:
        yield f"Against {first}, {scan} changes {listed(parts)}."


def _details(tables: Tables, scan: str) -> Iterator[str]:
    yield from _inserts(tables, scan)
    small = records(tables, "detectability", scan=scan, status="squares too small")
    if small:
        yield (
            f"The d' of disks of {min(row['diameter_mm'] for row in small):g} mm and more is "
            "withheld, since the noise squares are less than twice as wide."
        )
    yield from _faint_rods(records(tables, "low_contrast", scan=scan))
    for row in records(tables, "noise", scan=scan):
        yield (
            "The noise is from slice{plural} {slices}. Its smoothed spectrum peaks at "
            "{peak_frequency:.3f} cycles per mm, and its mean frequency is {mean_frequency:.3f}."
        ).format(**row, plural="" if row["slices"].isdecimal() else "s")


def _outliers(tables: Tables, scan: str) -> Iterator[str]:
    for row in list({row["slice"]: row for row in records(tables, "outliers", scan=scan)}.values())[
        :6
    ]:
        yield (
            "Slice {slice} (counted from 0) is an outlier: its {measure} is {value:.4g} where "
            "{typical:.4g} is typical. It was kept; leave it out with skip."
        ).format(**row)


def _inserts(tables: Tables, scan: str) -> Iterator[str]:
    if len(sound := pd.DataFrame(records(tables, "inserts", scan=scan, status="ok"))) > 1:
        yield (
            "In the inserts that have a TTF, with contrasts from "
            f"{sound['contrast'].min():.0f} to {sound['contrast'].max():.0f}, f50 runs from "
            f"{sound['f50'].min():.3f} to {sound['f50'].max():.3f} cycles per mm."
        )
    for status, reason in _WITHHELD.items():
        if names := [row["insert"] for row in records(tables, "inserts", scan=scan, status=status)]:
            yield f"The TTF is withheld for {listed(names)}, where {reason}."


def _faint_rods(rows: list[Row]) -> Iterator[str]:
    scored = sorted(
        (row for row in rows if not math.isnan(row["d_prime"])), key=lambda row: -row["d_prime"]
    )
    if scored:
        ends = [
            f"{with_limits(row['d_prime'], row['low'], row['high'])} for {row['insert']} "
            f"({row['diameter_mm']:.1f} mm, contrast {row['contrast']:.1f})"
            for row in (scored[0], scored[-1])[: len(scored)]
        ]
        reach = f"runs from {ends[0]} to {ends[1]}" if len(ends) > 1 else f"is {ends[0]}"
        most = max(row["empty_most"] for row in scored)
        yield (
            f"At low contrast, a model observer's d' in one slice {reach}. Empty places score up "
            f"to {most:.2f}, so a d' below that means nothing."
        )
    if names := [row["insert"] for row in rows if row not in scored]:
        yield f"There are too few clean places to give a d' for {listed(names)}."


def conventions(spec: NoiseResolutionSpec, spacings: Sequence[Point]) -> list[str]:
    """`spacings` has that of each scan's noise."""
    sentences = ["Intervals come from leaving out one place at a time."]
    for scan, (down, across) in zip(spec.all_scans, spacings, strict=True):
        noise, band = scan.noise, "four cycles a region to half of Nyquist"
        if noise.fit_band:
            band = "{:g} to {:g} per mm".format(*noise.fit_band)
        text = (
            f"Pixels are {down:.4g} x {across:.4g} mm. "
            f"The NPS is from squares of {noise.size} pixels, with {noise.detrend} detrending "
            f"and {_TAPERS[noise.taper]}, and integrates to the variance. Its "
            f"exponent is fitted to a Hann-tapered spectrum from {band}."
        )
        sentences.append(f"{scan.name}: {text}" if spec.scans else text)
    whose = "the baseline" if spec.baseline else "the first scan" if len(spec.scans) > 1 else ""
    return [
        *sentences,
        "The TTF is from the radial edge profile on the mean slice, and f50 is where it is 50%.",
        f"Fourier d' is for a disk. NPWE has {spec.task.eye.describe()}."
        + (f" Those are the pixels of {whose}; all scans have one magnification." if whose else ""),
        *(observer.describe() for observer in spec.task.observers),
    ]
