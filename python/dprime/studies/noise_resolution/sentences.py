"""The findings and conventions, in words."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from dprime._support.arguments import Point
from dprime.quality.transfer import LEAST_CNR
from dprime.report.words import listed, observer_label, with_limits
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec
from dprime.studies.noise_resolution.comparison import FAILING, Tables, holds
from dprime.studies.study import Row, records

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
    "f50": "f50 at {insert}",
    "d_prime": "the {observer} d' of a {diameter_mm:g} mm disk at {insert}",
    "low_contrast_d_prime": "the d' of {insert}",
}


def headline_disk(rows: list[Row]) -> Row | None:
    """The NPWE row nearest to a usual size, of the first insert that has one."""
    found = [row for row in rows if row["observer"] == "npwe" and not math.isnan(row["low"])]
    return min(found, key=lambda row: abs(row["diameter_mm"] - _HEADLINE_MM), default=None)


def summary(spec: NoiseResolutionSpec, tables: Tables) -> Iterator[str]:
    names = [str(scan.name) for scan in spec.all_scans]
    for name in names:
        yield _headline(tables, name, f"In {name}, the" if spec.scans else "The")
    if spec.baseline:
        yield from _verdict(tables)
    for name in () if spec.baseline else names[1:]:
        yield from _changes(tables, name, names[0])
    for name in names:
        details = list(_details(tables, name))
        yield from [f"{name}: {' '.join(details)}"] if spec.scans else details
    yield from spec.left_out
    if "detectability" in tables:
        yield (
            "Fourier d' assumes linear, stationary imaging. A denoiser that erases faint lesions "
            "can pass it; only a detectability study with the lesion present can show that."
        )


def _headline(tables: Tables, scan: str, opening: str) -> str:
    parts = [
        f"noise SD is {with_limits(row['noise_sd'], row['sd_low'], row['sd_high'])}"
        for row in records(tables, "noise", scan=scan)
    ]
    for row in records(tables, "inserts", scan=scan, status="ok")[:1]:
        f50 = with_limits(row["f50"], row["f50_low"], row["f50_high"])
        parts.append(f"TTF of {row['insert']} falls to 50% at {f50} cycles per mm")
    if disk := headline_disk(records(tables, "detectability", scan=scan)):
        parts.append(
            f"NPWE d' of a {disk['diameter_mm']:g} mm disk of contrast {disk['contrast']:.3g} is "
            + with_limits(disk["d_prime"], disk["low"], disk["high"])
        )
    first, *rest = parts or ["noise and the resolution cannot be measured"]
    return f"{opening} {listed([first, *(f'the {each}' for each in rest)])}."


def name_of(row: Row) -> str:
    return _MEASURES[row["measure"]].format(**row | {"observer": observer_label(row["observer"])})


def _changes(tables: Tables, scan: str, first: str) -> Iterator[str]:
    noise, f50, disks = (
        records(tables, "differences", scan=scan, measure=each)
        for each in ("noise_sd", "f50", "d_prime")
    )
    parts = [
        f"{name_of(row)} by {with_limits(row['difference'], row['low'], row['high'], sign='+')}"
        for row in (*noise, *f50[:1], headline_disk(disks))
        if row
    ]
    if parts:
        yield f"Against {first}, {scan} changes {listed(parts)}."


def _verdict(tables: Tables) -> Iterator[str]:
    failing = [row for row in records(tables, "differences") if row["verdict"] in FAILING]
    if holds(tables.get("differences")):
        yield "Against the baseline, the tolerances hold for every measure."
        return
    yield "Against the baseline, the tolerances fail."
    for row in list({(row["scan"], row["measure"]): row for row in failing[::-1]}.values())[::-1]:
        subject = f"In {row['scan']}, {name_of(row)}"
        if row["verdict"] == "missing":
            yield f"{subject} is in the baseline, and could not be measured now."
        else:
            change = with_limits(row["difference"], row["low"], row["high"], sign="+")
            yield f"{subject} has changed by {change}, where {row['tolerance']:.3g} is allowed."


def _details(tables: Tables, scan: str) -> Iterator[str]:
    for row in records(tables, "noise", scan=scan):
        yield (
            "The noise is from slice{plural} {slices}. Its smoothed spectrum peaks at "
            "{peak_frequency:.3f} cycles per mm, and its mean frequency is {mean_frequency:.3f}."
        ).format(**row, plural="" if row["slices"].isdecimal() else "s")
    yield from _inserts(tables, scan)
    small = records(tables, "detectability", scan=scan, status="squares too small")
    if small:
        yield (
            f"The d' of disks of {min(row['diameter_mm'] for row in small):g} mm and more is "
            "withheld, since the noise squares are less than twice as wide."
        )
    yield from _faint_rods(records(tables, "low_contrast", scan=scan))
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
            f"and {'a Hann' if noise.taper else 'no'} taper, and integrates to the variance. Its "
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
