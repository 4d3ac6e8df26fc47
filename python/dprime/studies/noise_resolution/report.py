"""The sheets, the NPS, the TTF and d', and pictures of what was measured."""

import datetime
import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Polygon, Rectangle

from dprime._support.arguments import Array
from dprime.pixels.geometry import region_box
from dprime.quality.outline import radii_at
from dprime.quality.transfer import LEAST_CNR
from dprime.report import figures, words
from dprime.report.charts import Chart, Series, X, Y
from dprime.report.figures import MOST_PANELS, Look, Plot
from dprime.report.sheets import (
    INTERVAL,
    STATUS,
    VERDICT,
    Column,
    Label,
    Sheet,
    limits_of,
)
from dprime.sources.baseline import array_name
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec
from dprime.specs.phantom import PhantomScan
from dprime.studies.noise_resolution.sentences import name_of, unit_of
from dprime.studies.study import Findings, Row, records

_INSERT, _DIAMETER = Label("Insert", "insert"), Column("Diameter (mm)", "diameter_mm")
_FREQUENCY = "Frequency (cycles per mm)"
_MOST_MODULES = 5


def sheets(spec: NoiseResolutionSpec, findings: Findings) -> Iterator[Sheet]:
    scan, unit = [Label("Scan", "scan")] if spec.scans else [], findings.unit
    yield Sheet(
        "scans",
        "Scans",
        [
            *(Label("Scan", "scan", in_every_row=True), Label("Date", "date")),
            *(Label("Scanner (a digest)", "scanner"), Label("Kernel", "kernel")),
            *(Label("kVp", "kvp"), Label("Unit", "unit")),
        ],
    )
    yield from _differences(findings, scan, unit)
    yield Sheet(
        "noise",
        "Noise",
        [
            *(*scan, Label("Slices", "slices")),
            Column(f"Mean ({unit})", "mean", limits_of("mean")),
            Column(f"SD ({unit})", "noise_sd", limits_of("sd")),
            Column("Peak frequency (per mm)", "peak_frequency"),
            Column("Mean frequency (per mm)", "mean_frequency", limits_of("mean_frequency")),
        ],
    )
    yield Sheet(
        "inserts",
        "Inserts",
        [
            *(*scan, _INSERT),
            *(Label("First slice", "first_slice"), Label("Last slice", "last_slice")),
            *(Column("Radius (pixels)", "radius"), _DIAMETER),
            Column(f"Contrast ({unit})", "contrast", limits_of("contrast")),
            Column("f50 (per mm)", "f50", limits_of("f50")),
            STATUS,
        ],
        f"f50 is where the TTF falls to 50%. It needs a contrast of {LEAST_CNR} times the noise.",
    )
    yield from _disks(findings, scan, unit)
    yield Sheet(
        "low_contrast",
        "Faint rods",
        [
            *(*scan, _INSERT, _DIAMETER, Column(f"Contrast ({unit})", "contrast")),
            Column("d' in one slice", "d_prime", INTERVAL),
            *(Column("Most that an empty place scores", "empty_most"), STATUS),
        ],
    )
    yield Sheet(
        "outliers",
        "Unusual slices",
        [
            *(*scan, Label("Slice", "slice"), Label("Square", "region"), Label("Of", "measure")),
            *(Column(f"Value ({unit})", "value"), Column(f"Typical ({unit})", "typical")),
        ],
    )
    yield Sheet("ttf", "The task transfer functions")
    yield Sheet("nps", "The radial noise power spectrum")
    yield Sheet("history", "The main measures by date")
    yield Sheet("places", "What each place of the noise adds to each measure")
    yield Sheet("slices", "Each slice's mean")


def _differences(findings: Findings, scan: list[Label], unit: str) -> Iterator[Sheet]:
    if (table := findings.tables.get("differences")) is None:
        return
    units = dict.fromkeys(("noise_sd", "mean", "contrast"), f" ({unit})")
    units |= dict.fromkeys(("mean_frequency", "f50"), " (per mm)")
    rows = records(findings.tables, "differences")
    names = [name_of(row).removeprefix("the ") + units.get(row["measure"], "") for row in rows]
    yield Sheet(
        "differences",
        "Differences",
        [
            *(*scan, Label("Against", "reference"), Label("Measure", "measure")),
            *(Column("Before", "reference_value"), Column("After", "value")),
            Column("Difference", "difference", INTERVAL),
            *(Column("Tolerance", "tolerance"), VERDICT),
        ],
        rows=table.assign(measure=names),
    )


def _disks(findings: Findings, scan: list[Label], unit: str) -> Iterator[Sheet]:
    if (table := findings.tables.get("detectability")) is None:
        return
    table, keys = table.query("status != 'no TTF'"), ["scan", "insert", "diameter_mm"]
    rows, columns = table.drop_duplicates(keys), []
    for index, (observer, own) in enumerate(table.groupby("observer", sort=False)):
        names = {key: f"{key}_{index}" for key in ("d_prime", *INTERVAL)}
        rows = rows.merge(own[[*keys, *names]].rename(columns=names), on=keys)
        value, *limits = names.values()
        columns.append(Column(f"d' ({words.observer_label(str(observer))})", value, limits))
    yield Sheet(
        "detectability",
        "The Fourier d' of disks",
        [*scan, _INSERT, _DIAMETER, Label(f"Contrast ({unit})", "contrast"), *columns, STATUS],
        "A disk is blurred by the insert's TTF. Inserts that have none are left out.",
        rows,
    )


def draw(spec: NoiseResolutionSpec, findings: Findings) -> Iterator[Plot | Chart]:
    scans = spec.all_scans
    names = [str(scan.name) for scan in scans]
    if "history" in findings.tables:
        yield _history(findings)
        scans = scans[:1]  # whose places the others share
    if "nps" in findings.tables:
        yield _spectrum(findings, names)
    if "ttf" in findings.tables:
        yield _resolution(findings, names)
    if any(np.isfinite(row["d_prime"]) for row in records(findings.tables, "low_contrast")):
        yield _faint_rods(findings.tables["low_contrast"], names)
    for index, scan in enumerate(scans[:MOST_PANELS]):
        if array_name("nps", index) in findings.arrays or scan.inserts:
            yield _regions(findings, scan, index)


def _history(findings: Findings) -> Plot:
    table = findings.tables["history"]
    rows = records(findings.tables, "history")
    titles = pd.Series([words.capital(name_of(row).removeprefix("the ")) for row in rows])
    figure, panels = figures.panel_each(table, titles.str.replace("F50", "f50"), size=(3.2, 2.4))
    for axes, own in panels:
        first, days = (
            own.iloc[0],
            np.array([datetime.date.fromisoformat(date).toordinal() for date in own["date"]]),
        )
        axes.axhspan(first["least"], first["most"], color="0.92")
        axes.axhline(first["reference_value"], color="0.6", linewidth=0.8)
        figures.error_bars(
            axes, days, *own[["value", *INTERVAL]].to_numpy().T, color=figures.colour(0)
        )
        ticks = np.unique(np.linspace(days.min(), days.max(), 3).round().astype(int))
        axes.set_xticks(ticks, [str(datetime.date.fromordinal(day)) for day in ticks])
        axes.set_ylabel(unit_of(first["measure"], findings.unit).strip())
    caption = (
        f"The main measures by date. The line is the value in {rows[0]['reference']}, and the band "
        "is the tolerance. Each bar is the interval of the difference from that."
    )
    return Plot("history", caption, figure)


def _spectrum(findings: Findings, names: list[str]) -> Plot:
    figure, (radial, beside) = figures.panels(2, size=(3.7, 2.9))
    for name, rows in findings.tables["nps"].groupby("scan", sort=False):
        colour = figures.colour(names.index(str(name)))
        radial.plot(rows["frequency"], rows["nps"], ".", color=colour, markersize=3)
        radial.plot(rows["frequency"], rows["smoothed"], color=colour, label=name)
    radial.set(xlabel=_FREQUENCY, ylabel="NPS (value² mm²)", ylim=(0, None))
    caption = (
        "The radial noise power spectrum, with the smoothed curve whose peak is reported, and "
    )
    if len(names) > 1:
        for row in records(findings.tables, "noise"):
            place = names.index(row["scan"])
            limits = [[row[key]] for key in ("noise_sd", "sd_low", "sd_high")]
            figures.error_bars(beside, [place + 1], *limits, color=figures.colour(place))
        beside.set(xlabel="Scan", ylabel="Noise SD", xticks=[], ylim=(0, None))
        beside.set_xlim(0.5, len(names) + 0.5)
        figures.legend_below(figure)
        return Plot("nps", caption + "each scan's SD.", figure)
    down, across = 0.5 / findings.arrays["spacing_mm"]
    plane = np.fft.fftshift(findings.arrays["nps"])
    figure.colorbar(
        beside.imshow(plane, "viridis", extent=(-across, across, down, -down)), ax=beside
    )
    beside.set(xlabel=_FREQUENCY, ylabel=_FREQUENCY)
    return Plot("nps", caption + "the spectrum in two dimensions.", figure)


def _resolution(findings: Findings, names: list[str]) -> Plot:
    """One scan shows each insert, and several scans each show their first."""
    figure, (transfer, task) = figures.panels(2, size=(3.7, 3.0))
    transfer.axhline(0.5, color="0.8", linewidth=0.8)
    curves = list(findings.tables["ttf"].groupby(["scan", "insert"], sort=False))
    if len(names) > 1:
        curves = [next(own) for _, own in itertools.groupby(curves, lambda curve: curve[0][0])]
    for place, ((scan, insert), rows) in enumerate(curves):
        (row,) = records(findings.tables, "inserts", scan=scan, insert=insert)
        name = f"{scan}, {insert}" if len(names) > 1 else insert
        label = f"{name} ({row['contrast']:.0f})"
        index = names.index(str(scan)) if len(names) > 1 else place
        colour, style = figures.colour(index), "-" if index < 7 else "--"
        transfer.plot(rows["frequency"], rows["ttf"], style, color=colour, label=label)
        if len(names) > 1 or place == 0:
            disks = records(findings.tables, "detectability", scan=scan, insert=insert)
            for observer, own in itertools.groupby(disks, lambda disk: disk["observer"]):
                line = {"npw": "-", "npwe": "--"}.get(observer, ":")
                values = pd.DataFrame(own)[["diameter_mm", "d_prime", "low", "high"]].to_numpy().T
                figures.error_bars(task, *values, color=colour, linestyle=line, markersize=3)
    transfer.set(xlabel=_FREQUENCY, ylabel="TTF", ylim=(0, None))
    task.set(xlabel="Disk diameter (mm)", ylabel="Fourier d'", ylim=(0, None))
    figures.legend_below(figure)
    caption = (
        f"The TTF of {'each insert' if len(names) == 1 else 'the first insert of each scan'}, with "
        "its contrast in brackets, and the d' of disks that have the first insert's TTF. NPW is "
        "solid, NPWE dashed, and any other observer dotted."
    )
    return Plot("ttf", caption, figure)


def _faint_rods(table: pd.DataFrame, names: list[str]) -> Chart:
    of_first_scan = table["scan"] == table["scan"].iloc[0]
    rows = table.assign(note=table["contrast"].map("{:.0f}".format).where(of_first_scan))
    return Chart(
        "low-contrast",
        "A model observer's d' for each faint rod, with its contrast.",
        X("diameter_mm", "Rod diameter (mm)"),
        Y("d' in one slice", shade=("What empty places score", table["empty_most"].max())),
        [Series(rows, "d_prime", INTERVAL, by="scan", notes="note")],
        size=(5.2, 2.9),
        colours=names,
    )


def _regions(findings: Findings, scan: PhantomScan, index: int) -> Plot:
    def own(key: str, module: int = 0) -> Array | None:
        return findings.arrays.get(array_name(f"{key}_{module}" if module else key, index))

    noise, inserts = (
        records(findings.tables, name, scan=scan.name) for name in ("noise", "inserts")
    )
    modules = [place for place in range(_MOST_MODULES) if own("insert_picture", place) is not None]
    figure, panels = figures.panels(len(noise) + len(modules), columns=2, size=(4.2, 3.9))
    look: Look = {"fill": False, "color": figures.colour(4), "linewidth": 0.9}
    for row, axes in zip(noise, panels, strict=False):
        picture, circle, squares = (
            np.asarray(own(key)) for key in ("noise_picture", "outline", "squares")
        )
        _show(
            axes, picture, row["mean"], 5 * row["noise_sd"], f"Noise, slices {row['slices']}"[:40]
        )
        if np.isfinite(circle).all():
            angles = np.linspace(0, 2 * np.pi, 200)
            radii = radii_at(np.append(circle, np.asarray(own("harmonics"))), angles)
            edge = np.transpose([np.cos(angles), np.sin(angles)]) * radii[:, None] + circle[1::-1]
            axes.add_patch(Polygon(edge, linestyle=":", **look))
        for center in squares:
            rows, columns = region_box(picture.shape, center, side := scan.noise.size)
            axes.add_patch(Rectangle((columns.start - 0.5, rows.start - 0.5), side, side, **look))
    for module, axes in zip(modules, panels[len(noise) :], strict=True):
        shown = [inserts[place] for place in np.asarray(own("inserts_shown", module))]
        _show_inserts(axes, np.asarray(own("insert_picture", module)), shown, look)
        faint = look | {"color": figures.colour(5), "linewidth": 0.5}
        for row, column, radius in np.asarray(own("absent_places", module)):
            axes.add_patch(Circle((column, row), radius, **faint))
    caption = f"What was measured in {scan.name}, on the mean of the slices."
    if noise:
        caption += " Squares are for the noise."
    if inserts:
        caption += " Orange circles lie around the inserts."
    if records(findings.tables, "low_contrast", scan=scan.name):
        caption += " Blue circles are the first faint rod's empty places."
    return Plot(array_name("regions", index).replace("_", "-"), caption, figure)


def _show(axes: Axes, picture: Array, level: float, reach: float, title: str) -> None:
    axes.imshow(picture, vmin=level - reach, vmax=level + reach, interpolation="none")
    axes.set(xlabel="Column", ylabel="Row", title=title)


def _show_inserts(axes: Axes, picture: Array, rows: list[Row], look: Look) -> None:
    table = pd.DataFrame(rows)
    levels = picture[*table[["row", "column"]].round().to_numpy(int).T] - table["contrast"]
    title = f"Inserts, slices {table['first_slice'].min()}-{table['last_slice'].max()}"
    _show(
        axes, picture, float(np.median(levels)), 2.5 * max(6, table["contrast"].abs().min()), title
    )
    middle = (np.array(picture.shape) - 1) / 2
    for row in rows:
        reach, center = 1.4 * row["radius"] + 1, np.array([row["row"], row["column"]])
        axes.add_patch(Circle((center[1], center[0]), reach, **look))
        away = np.arctan2(*(center - middle))  # labels point outwards, where there is room
        y, x = center + (reach + 0.03 * len(picture)) * np.array([np.sin(away), np.cos(away)])
        label = axes.text(
            x, y, row["insert"].removeprefix("rod "), ha="center", va="center", size=7
        )
        label.set(
            color="white", bbox={"facecolor": "black", "alpha": 0.6, "pad": 1, "linewidth": 0}
        )
