"""Each set's proportion correct."""

from collections.abc import Iterator

import numpy as np

from dprime.report import figures, words
from dprime.report.figures import Plot
from dprime.specs.kinds.image_choice import ImageChoiceSpec
from dprime.studies.experiment import WHO
from dprime.studies.study import Findings


def draw(spec: ImageChoiceSpec, findings: Findings) -> Iterator[Plot]:
    tables, names = findings.tables, spec.names
    model = words.capital(words.the_observer(spec.observer.name))
    series = [(model, tables["model"], {"color": "0.5", "marker": "x"})]
    for simulated, rows in tables["sets"].groupby("simulated") if "sets" in tables else ():
        if rows["readers"].max() > 1:
            look = {"color": "black", "marker": "d" if simulated else "D"}
            series.append((f"Mean of the {'simulated ' * bool(simulated)}readers", rows, look))
    readers = tables["readers"].groupby(WHO) if "readers" in tables else ()
    series += [
        (str(who[1]), rows, figures.series(i, None)) for i, (who, rows) in enumerate(readers)
    ]
    figure, (axes,) = figures.panels(1, size=(min(9, 4 + len(names)), 3.2))
    axes.axhline(1 / spec.alternatives, color="0.8", linewidth=0.8)
    for aside, (label, rows, look) in zip(
        np.linspace(-0.3, 0.3, len(series) + 2)[1:], series, strict=False
    ):
        values = rows[["proportion_correct", "low", "high"]].to_numpy().T
        figures.error_bars(
            axes, rows["set"].map(names.index) + aside, *values, **look | {"label": label}
        )
    axes.set_xticks(range(len(names)), names, rotation=30 * (len(names) > 4))
    axes.set(xlabel="Set", ylabel="Proportion correct", xlim=(-0.5, len(names) - 0.5))
    figures.legend_below(figure)
    yield Plot("sets", "The proportion correct, with intervals. The grey line is chance.", figure)
