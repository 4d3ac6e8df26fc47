"""The sheets, and the ROC curves on plain and on normal-deviate axes."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from dprime.report import figures, words
from dprime.report.figures import Look, Plot
from dprime.report.sheets import (
    INTERVAL,
    STATUS,
    Column,
    Label,
    Sheet,
)
from dprime.roc.endpoints import AREAS
from dprime.specs.kinds.roc import RocSpec
from dprime.studies.readers import measure_name
from dprime.studies.reporting import (
    PANEL,
    READER_FITS,
    differences,
)
from dprime.studies.study import Findings

_MODALITY = Label("Modality", "modality")
_MOST_MODALITIES = 6
_MOST_NAMED = 14


def sheets(spec: RocSpec, findings: Findings) -> Iterator[Sheet]:
    endpoint = str(findings.tables["modalities"].columns[1])
    measure = "ROC area" if endpoint == "area" else measure_name(endpoint)
    yield differences("Modality", measure, spec.margin, len(findings.tables["modalities"]))
    yield Sheet(
        "modalities",
        "Modalities",
        [
            *(_MODALITY, Column(f"Mean {measure}", endpoint, INTERVAL)),
            *(Column("Readers", "readers"), Column("Cases", "cases")),
            *(Column("Present cases", "present"), Column("Absent cases", "absent")),
        ],
    )
    freedom = Column("Numerator df", "df1"), Column("Denominator df", "df")
    test = [Column("F", "f"), *freedom, Column("p", "p"), STATUS]
    yield Sheet("test", "The test that all modalities are alike", test)
    yield Sheet(
        "sizing",
        "The size of a further study",
        [
            *(_MODALITY, Column("Readers", "readers"), Column("Cases", "cases")),
            *(Column("Of them present", "present"), Column("Power", "power", as_percent=True)),
        ],
        f"The aim is {words.percent(spec.power)} power at a difference of {spec.size_for or 0:g}.",
    )
    own = Column(words.capital(measure), endpoint, INTERVAL if endpoint in AREAS else ())
    located = Column("Lesions located", "located", as_percent=True)
    yield Sheet(
        "readers", "Readers", [_MODALITY, Label("Reader", "reader"), own, located, *READER_FITS]
    )
    yield Sheet("consensus", "Binormal fits and the readers' consensus", [_MODALITY, *PANEL])
    counts = [Column("Readings", "readings"), Column("Cases", "cases"), Label("Design", "design")]
    yield Sheet("design", "The study", counts)
    yield Sheet("curves", "The curves, averaged over the readers")
    yield Sheet("points", "Each reader's operating points")


def draw(spec: RocSpec, findings: Findings) -> Iterator[Plot]:
    yield _means(findings)
    if "points" in findings.tables:
        yield _curves(findings)


def _means(findings: Findings) -> Plot:
    means, readers = findings.tables["modalities"], findings.tables["readers"]
    endpoint, names = str(means.columns[1]), means["modality"].tolist()
    count = 2 if "curves" in findings.tables else 1
    figure, (axes, *beside) = figures.panels(count, size=(3.6, 3.3))
    for place, row in enumerate(means.to_dict("records")):
        own = readers[endpoint][readers["modality"] == row["modality"]]
        colour = figures.colour(place)
        axes.plot(place + np.linspace(0.1, 0.25, len(own)), own, ".", color="0.6")
        figures.error_bars(
            axes, [place], *([row[key]] for key in (endpoint, "low", "high")), color=colour
        )
        for curves in beside:
            mean = findings.tables["curves"].groupby("modality").get_group(row["modality"])
            curves.plot(
                mean["fpf"], mean["tpf"], color=colour, label=f"Modality {row['modality'][:40]}"
            )
    axes.set_xticks(
        range(len(names)), [name[:20] for name in names], rotation=30 if len(names) > 3 else 0
    )
    axes.set(
        xlabel="Modality",
        ylabel=words.capital(measure_name(endpoint)),
        xlim=(-0.5, len(names) - 0.5),
    )
    caption = "Each modality's mean with its interval, beside the readers' own values in grey"
    for curves in beside:
        figures.roc_axes(curves, "")
        if endpoint == "lroc_area":
            curves.lines[-1].remove()  # the diagonal is not chance here
            curves.set_ylabel("Fraction of lesions located")
        figures.legend_below(figure)
        caption += ", and the curves averaged over the readers"
    return Plot("modalities", caption + ".", figure)


def _curves(findings: Findings) -> Plot:
    """Each modality has the same readers on two kinds of axes."""
    points = findings.tables["points"].groupby(["modality", "reader"])
    modalities = list(findings.tables["readers"].groupby("modality", sort=False))[:_MOST_MODALITIES]
    colours = {name: n for n, name in enumerate(findings.tables["readers"]["reader"].unique())}
    figure, panels = figures.panels(2 * len(modalities), columns=4, size=(2.5, 2.6))
    for (name, readers), plain, deviates in zip(modalities, panels[::2], panels[1::2], strict=True):
        figures.roc_axes(plain, f"Modality {name}")
        deviates.plot([-3, 3], [-3, 3], color="0.8", linewidth=0.8)
        deviates.set(xlabel="z(FPF)", ylabel="z(TPF)", xlim=(-3, 3), ylim=(-3, 3), aspect="equal")
        for fit in readers.to_dict("records"):
            own = points.get_group((name, fit["reader"]))[["fpf", "tpf"]].to_numpy().T
            index, fitted = colours[fit["reader"]], fit["status"] == "ok"
            look: Look = {
                "color": figures.colour(index),
                "marker": figures.marker(index + index // 7),
                "markersize": 3 if own.shape[1] < 30 else 1.5,
                "linestyle": "none" if fitted else ":",
            }
            named = 1 < len(colours) <= _MOST_NAMED
            plain.plot(*own, label=f"Reader {fit['reader'][:40]}" if named else None, **look)
            deviates.plot(*ndtri(own), **look)
            if fitted:
                figures.binormal_curve(plain, fit["a"], fit["b"], color=look["color"])
                deviates.plot([-3, 3], fit["a"] + fit["b"] * np.array([-3, 3]), color=look["color"])
    figures.legend_below(figure)
    caption = (
        "Operating points and binormal fits, and the same on normal-deviate axes, where a fit is a "
        "line. Dotted lines have no finite fit."
    )
    return Plot("roc", caption, figure)
