"""What was measured, the NPS, the TTF and d'."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Rectangle

from dprime._support.arguments import Array
from dprime.pixels.geometry import region_box
from dprime.report import figures
from dprime.report.figures import Plot
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec
from dprime.specs.phantom import PhantomScan
from dprime.studies.noise_resolution.study import array_name
from dprime.studies.study import Findings, Row, records

_FREQUENCY = "Frequency (cycles per mm)"
_MOST_MODULES = 5


def draw(spec: NoiseResolutionSpec, findings: Findings) -> Iterator[Plot]:
    scans = spec.all_scans
    if "nps" in findings.tables:
        yield _spectrum(findings, [str(scan.name) for scan in scans])
    if "ttf" in findings.tables:
        yield _resolution(findings, [str(scan.name) for scan in scans])
    if any(np.isfinite(row["d_prime"]) for row in records(findings.tables, "low_contrast")):
        yield _faint_rods(findings.tables["low_contrast"], [str(scan.name) for scan in scans])
    for index, scan in enumerate(scans[: figures.MOST_PANELS]):
        if array_name("nps", index) in findings.arrays or scan.inserts:
            yield _regions(findings, scan, index)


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
        curves = [next(own) for _, own in itertools.groupby(curves, lambda each: each[0][0])]
    for place, ((scan, insert), rows) in enumerate(curves):
        (row,) = records(findings.tables, "inserts", scan=scan, insert=insert)
        label = f"{scan}, " * (len(names) > 1) + f"{insert} ({row['contrast']:.0f})"
        index = names.index(str(scan)) if len(names) > 1 else place
        colour, style = figures.colour(index), "-" if index < 7 else "--"
        transfer.plot(rows["frequency"], rows["ttf"], style, color=colour, label=label)
        if len(names) > 1 or place == 0:
            disks = records(findings.tables, "detectability", scan=scan, insert=insert)
            for observer, own in itertools.groupby(disks, lambda each: each["observer"]):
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


def _faint_rods(table: pd.DataFrame, names: list[str]) -> Plot:
    figure, (axes,) = figures.panels(1, size=(5.2, 2.9))
    axes.axhspan(0, table["empty_most"].max(), color="0.9", label="What empty places score")
    figures.curves(axes, table, "scan", ["diameter_mm", "d_prime", "low", "high"], names)
    for row in table[table["scan"] == table["scan"].iloc[0]].dropna().to_dict("records"):
        at = row["diameter_mm"], row["d_prime"]
        axes.annotate(f"{row['contrast']:.0f}", at, (4, -3), textcoords="offset points", size=7)
    axes.set(xlabel="Rod diameter (mm)", ylabel="d' in one slice")
    figures.legend_below(figure)
    return Plot(
        "low-contrast", "A model observer's d' for each faint rod, with its contrast.", figure
    )


def _regions(findings: Findings, scan: PhantomScan, index: int) -> Plot:
    def own(key: str, module: int = 0) -> Array | None:
        return findings.arrays.get(array_name(key + f"_{module}" * (module > 0), index))

    noise, inserts = (
        records(findings.tables, name, scan=scan.name) for name in ("noise", "inserts")
    )
    modules = [each for each in range(_MOST_MODULES) if own("insert_picture", each) is not None]
    figure, panels = figures.panels(len(noise) + len(modules), columns=2, size=(4.2, 3.9))
    look: figures.Look = {"fill": False, "color": figures.colour(4), "linewidth": 0.9}
    for row, axes in zip(noise, panels, strict=False):
        picture, circle, squares = (
            np.asarray(own(key)) for key in ("noise_picture", "outline", "squares")
        )
        _show(
            axes, picture, row["mean"], 5 * row["noise_sd"], f"Noise, slices {row['slices']}"[:40]
        )
        if np.isfinite(circle).all():
            axes.add_patch(Circle((circle[1], circle[0]), circle[2], **look | {"linestyle": ":"}))
        for center in squares:
            rows, columns = region_box(picture.shape, center, side := scan.noise.size)
            axes.add_patch(Rectangle((columns.start - 0.5, rows.start - 0.5), side, side, **look))
    for module, axes in zip(modules, panels[len(noise) :], strict=True):
        shown = [inserts[each] for each in np.asarray(own("inserts_shown", module))]
        _show_inserts(axes, np.asarray(own("insert_picture", module)), shown, look)
        for row, column, radius in np.asarray(own("absent_places", module)):
            axes.add_patch(
                Circle(
                    (column, row), radius, **look | {"color": figures.colour(5), "linewidth": 0.5}
                )
            )
    caption = f"What was measured in {scan.name}, on the mean of the slices."
    caption += " Squares are for the noise." * bool(noise)
    caption += " Orange circles lie around the inserts." * bool(inserts)
    if records(findings.tables, "low_contrast", scan=scan.name):
        caption += " Blue circles are the first faint rod's empty places."
    return Plot(array_name("regions", index).replace("_", "-"), caption, figure)


def _show(axes: Axes, picture: Array, level: float, reach: float, title: str) -> None:
    axes.imshow(picture, vmin=level - reach, vmax=level + reach, interpolation="none")
    axes.set(xlabel="Column", ylabel="Row", title=title)


def _show_inserts(axes: Axes, picture: Array, rows: list[Row], look: figures.Look) -> None:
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
