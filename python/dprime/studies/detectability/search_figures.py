"""A search's curves, and some of its marks."""

from collections.abc import Iterator

import numpy as np
from matplotlib.patches import Circle

from dprime.report import figures, words
from dprime.report.figures import Plot
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.studies.detectability.sentences import label
from dprime.studies.study import Findings

_X = {"lroc": "False-positive fraction", "efroc": "1 - exp(-false marks an image)"}


def draw(spec: DetectabilitySpec, findings: Findings) -> Iterator[Plot]:
    yield _curves(spec, findings)
    yield _marks(spec, findings)


def _curves(spec: DetectabilitySpec, findings: Findings) -> Plot:
    table, names = findings.tables["curves"], [each.label for each in spec.sets]
    titles = table["target"] + ", " + table["observer"].map(words.observer_label)
    figure, panels = figures.panel_each(
        table.assign(set=table.apply(label, axis=1)), titles, size=(3, 3)
    )
    for axes, rows in panels:
        for name, own in rows.groupby("set", sort=False):
            colour = figures.colour(names.index(str(name)))
            axes.plot(own["fpf"], own["tpf"], color=colour, label=name if len(names) > 1 else None)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        axes.set(xlabel=_X[rows["endpoint"].iloc[0]], ylabel="Fraction of signals found")
    figures.legend_below(figure)
    kinds = words.listed([each.upper() for each in table["endpoint"].unique()])
    return Plot("curves", f"The {kinds} curves. Each area is that under its curve.", figure)


def _marks(spec: DetectabilitySpec, findings: Findings) -> Plot:
    first, sets = findings.tables["search"].iloc[0], spec.sets[:3]
    marks = findings.tables["marks"].merge(
        findings.tables["search"].head(1)[["target", "observer"]]
    )
    count = max(len(findings.arrays[f"examples_{index}"]) for index in range(len(sets)))
    figure, panels = figures.panels(count * len(sets), columns=count, size=(2.3, 2.4))
    for axes in panels:
        axes.set_axis_off()
    for index, each in enumerate(sets):
        examples, own = (
            findings.arrays[f"examples_{index}"],
            marks[marks.apply(label, axis=1) == each.label],
        )
        origin, (low, high) = (
            findings.arrays[f"origin_{index}"],
            np.percentile(examples, [0.5, 99.5]),
        )
        numbers = findings.arrays[f"example_numbers_{index}"]
        for axes, image, number in zip(panels[index * count :], examples, numbers, strict=False):
            rows = own[own["image"] == number]
            title = f"{each.label}, image {number}" if len(spec.sets) > 1 else f"Image {number}"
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
