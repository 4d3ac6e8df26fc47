"""The figures that show the images themselves."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Ellipse, Rectangle
from scipy.ndimage import gaussian_filter

from dprime._statistics.sums import robust_sd
from dprime._support.arguments import Array
from dprime.report import figures, words
from dprime.report.figures import MOST_PANELS, Look, Plot
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.studies.detectability.sentences import label, labels
from dprime.studies.study import Findings

_MOST_SHOWN, _SHOWN_SDS = 6, 4
_AXES = "slice", "row", "column"


def before_and_after(spec: DetectabilitySpec, findings: Findings) -> Plot:
    """The most conspicuous target at the highest dose. Each row has the reference's grey scale."""
    table = findings.tables["targets"]
    targets = len(table) // len(spec.sets)
    shown = int((table["diameter"] * table["nominal_contrast"].abs())[:targets].argmax())
    rows = table.iloc[shown::targets]
    rows = rows[~(rows["dose"] < rows["dose"].max())].head(_MOST_SHOWN)
    pictures = [findings.arrays[f"region_{index // targets}_{shown}"] for index in rows.index]
    figure, panels = figures.panels(2 * len(rows), columns=len(rows), size=(1.6, 1.8))
    scales = [(each.min(), each.max()) for each in pictures[0]]
    for n, row in enumerate(rows.to_dict("records")):
        title = label(row | {"dose": math.nan}).replace(" at strength", "\nat strength")
        figures.show_image(panels[n], pictures[n][0], title, *scales[0])
        kept = f"{row['contrast_kept']:.0%} kept"
        figures.show_image(panels[len(rows) + n], pictures[n][1], kept, *scales[1])
    caption = (
        f"{words.capital(words.the_target(rows['target'].iloc[0]))} in one scan (above), and the "
        "mean difference that it makes to each set's output (below)."
    )
    return Plot("before-and-after", caption, figure)


def _show(
    axes: Axes, picture: Array, within: Array, names: Sequence[str] = _AXES[1:], **look: Any
) -> None:
    """On labelled axes, and on the grey scale of the values `within` the regions."""
    middle = float(np.median(within))
    reach = float(np.percentile(np.abs(within - middle), 99.9)) or 1
    axes.imshow(picture, vmin=middle - reach, vmax=middle + reach, interpolation="none", **look)
    # A colour bar takes as long to draw as its panel.
    digits = max(0, 1 - math.floor(math.log10(reach)))
    scale = f"Black is {middle - reach:z.{digits}f} and white {middle + reach:z.{digits}f}"
    axes.set(xlabel=f"{names[1].capitalize()}\n{scale}", ylabel=names[0].capitalize())
    axes.locator_params(nbins=3, integer=True)


def _smoothed(picture: Array, diameter: float | Array) -> Array:
    return np.asarray(gaussian_filter(np.nan_to_num(picture, posinf=0, neginf=0), diameter / 4))


def _outline(axes: Axes, top: float, left: float, side: float, style: str = "-") -> None:
    look: Look = {"fill": False, "color": figures.colour(4), "linewidth": 0.8}
    axes.add_patch(Rectangle((left - 0.5, top - 0.5), side, side, linestyle=style, **look))


def _subject(spec: DetectabilitySpec) -> str:
    what = "absent image" if spec.inserted else "present image less the mean absent one"
    return f"mean {what}, smoothed over a quarter of a diameter"


def overview(spec: DetectabilitySpec, findings: Findings) -> Plot:
    table = findings.tables["targets"]
    table = table.assign(number=np.arange(len(table)) // (len(table) // len(spec.sets)))
    table = table[[findings.arrays[f"picture_{index}"].size > 0 for index in table["number"]]]
    # Of the sets whose regions lie alike, that of the highest dose stands for all.
    table = table.sort_values("dose", ascending=False, kind="stable")
    layouts = {
        number: own[["top", "left", "region"]].to_numpy().tobytes()
        + findings.arrays.get(f"spare_{number}", np.zeros(0)).tobytes()
        for number, own in table.groupby("number", sort=False)
    }
    table = table[table["number"].isin(pd.Series(layouts).drop_duplicates().index)]
    figure, panels = figures.panel_each(table, labels(table), size=(2.8, 3.2))
    for axes, rows in panels:
        index = rows["number"].iloc[0]
        picture = _smoothed(findings.arrays[f"picture_{index}"], rows["diameter"].min())
        boxes = rows[["top", "left", "region"]].dropna().to_numpy(int)
        within = [picture[top : top + n, left : left + n].ravel() for top, left, n in boxes]
        _show(axes, picture, np.concatenate(within))
        for box in boxes:
            _outline(axes, *box)
        for top, left, side in findings.arrays.get(f"spare_{index}", ()):
            _outline(axes, top, left, side, ":")
    caption = f"The {_subject(spec)}, with the regions, and any further absent ones (dotted)."
    return Plot("regions", caption, figure)


def planes(spec: DetectabilitySpec, findings: Findings) -> Plot:
    """For the first few targets, in the sets of the highest dose."""
    table = findings.tables["targets"]
    targets = len(table) // len(spec.sets)
    rows = table[~(table["dose"] < table["dose"].max())].head(MOST_PANELS // 3)
    voxel = np.array([findings.arrays["slice_step"], 1, 1])
    figure, panels = figures.panels(3 * len(rows), size=(2.8, 2.7))
    for n, (index, row) in enumerate(zip(rows.index, rows.to_dict("records"), strict=True)):
        key = "{}_{}".format(*divmod(index, targets))
        (origin, center), sizes = findings.arrays[f"frame_{key}"], row["diameter"] / voxel
        for axis, axes in enumerate(panels[3 * n : 3 * n + 3]):
            down, across = shown = [other for other in range(3) if other != axis]
            plane = _smoothed(findings.arrays[f"plane_{key}_{axis}"], sizes[shown])
            top, left = origin[shown] - 0.5
            extent = left, left + plane.shape[1], top + plane.shape[0], top
            names, aspect = (_AXES[down], _AXES[across]), voxel[down]
            _show(axes, plane, plane, names, extent=extent, aspect=aspect)
            look: Look = {"fill": False, "color": figures.colour(4), "linestyle": ":"}
            axes.add_patch(
                Ellipse((center[across], center[down]), sizes[across], sizes[down], **look)
            )
            where = f"{_AXES[axis]} {math.floor(center[axis] + 0.5)}"
            axes.set_title(f"{label(row)}\n{row['target']}, {where}")
    caption = f"Three planes through the target (dotted), on the {_subject(spec)}."
    if rows["slice"].isna().any():
        caption += " Places are in the region, since each case has its own."
    return Plot("regions", caption, figure)


def maps(spec: DetectabilitySpec, findings: Findings) -> Plot:
    sets = spec.sets[:MOST_PANELS]
    maps = [findings.arrays[f"map_{index}"] for index in range(len(sets))]
    # Beside a scan's blank corners, d' is far higher than anywhere that matters.
    top = 2 * max((float(np.nanmedian(own)) for own in maps if np.isfinite(own).any()), default=1)
    figure, panels = figures.panels(len(sets), size=(3.1, 2.9))
    for axes, images, own in zip(panels, sets, maps, strict=True):
        shown = axes.imshow(own, "viridis", vmin=0, vmax=top, interpolation="none")
        axes.set(title=images.label, xlabel="Column", ylabel="Row")
    figure.colorbar(shown, ax=panels, label="d'", extend="max")
    target = words.the_target(findings.tables["targets"]["target"].iloc[0])
    caption = (
        f"The d' of {target} at every place, for {words.the_observer(spec.observers[0].name)}. It "
        "is inserted into the finished absent images, so the map shows their noise, and not what a "
        "method does to a lesion. Few images make it mottled."
    )
    return Plot("map", caption, figure)


def close_ups(spec: DetectabilitySpec, findings: Findings) -> Plot:
    """A target that has its own place in each image is shown aligned."""
    table = findings.tables["targets"]
    targets = len(table) // len(spec.sets)
    # Of a dose series, each method's highest dose shows the targets best.
    best = table[~(table["dose"] < table.groupby("set")["dose"].transform("max"))]
    rows = best.head(max(targets, MOST_PANELS // targets * targets))
    figure, panels = figures.panels(len(rows), columns=4, size=(2.3, 2.6))
    for axes, index, title, row in zip(
        panels, rows.index, labels(rows), rows.to_dict("records"), strict=True
    ):
        number, side = index // targets, row["region"]
        picture = region = _smoothed(
            findings.arrays[f"region_{number}_{index % targets}"], row["diameter"]
        )
        top, left, center = 0, 0, ((side - 1) / 2,) * 2
        if not np.isnan(row["top"]):
            picture = _smoothed(findings.arrays[f"picture_{number}"], row["diameter"])
            top, left, center = row["top"], row["left"], (row["column"], row["row"])
        _show(axes, picture, region)
        _outline(axes, top, left, side)
        axes.add_patch(
            Circle(center, row["diameter"] / 2, fill=False, color=figures.colour(5), linestyle=":")
        )
        beyond = 0.5 + (side / 2 if picture is not region else 0)
        axes.set(
            xlim=(left - beyond, left + side + beyond - 1),
            ylim=(top + side + beyond - 1, top - beyond),
        )
        axes.set_title(f"{title}\n{row['target']}")
    return Plot("targets", f"Each target (dotted) in its region, on the {_subject(spec)}.", figure)


def marks(spec: DetectabilitySpec, findings: Findings) -> Plot:
    first, sets = findings.tables["search"].iloc[0], spec.sets[:3]
    marks = findings.tables["marks"].merge(
        findings.tables["search"].head(1)[["target", "observer"]]
    )
    count = max(len(findings.arrays[f"examples_{index}"]) for index in range(len(sets)))
    figure, panels = figures.panels(count * len(sets), columns=count, size=(2.3, 2.4))
    for axes in panels:
        axes.set_axis_off()
    for index, images in enumerate(sets):
        examples, origin = findings.arrays[f"examples_{index}"], findings.arrays[f"origin_{index}"]
        own = marks[marks.apply(label, axis=1) == images.label]
        middle = np.median(examples)  # air in the corners must not set the greys
        reach = _SHOWN_SDS * float(robust_sd(examples.ravel() - middle)) or np.ptp(examples)
        low, high = middle - reach, middle + reach
        numbers = findings.arrays[f"example_numbers_{index}"]
        for axes, image, number in zip(panels[index * count :], examples, numbers, strict=False):
            rows = own[own["image"] == number]
            title = f"{images.label}\nimage {number}" if len(spec.sets) > 1 else f"Image {number}"
            figures.show_image(axes, image, title, low, high)
            for y, x in rows[["row", "column"]].to_numpy() - origin:
                axes.add_patch(
                    Circle((x, y), 2 * first["radius"], fill=False, color=figures.colour(5))
                )
            y, x = rows[["mark_row", "mark_column"]].to_numpy()[0] - origin
            axes.plot(x, y, "+", color=figures.colour(4), markersize=7)
    caption = (
        f"Some present images of {words.the_target(first['target'])}. A circle of twice the "
        f"radius lies around each signal, and the cross is the highest mark of "
        f"{words.the_observer(first['observer'])}."
    )
    return Plot("marks", caption, figure)
