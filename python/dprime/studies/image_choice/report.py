"""Each set's proportion correct, in sheets and in a chart."""

from collections.abc import Iterator
from dataclasses import replace

from dprime.report import words
from dprime.report.charts import Chart, Series, X, Y
from dprime.report.figures import Look
from dprime.report.sheets import (
    INTERVAL,
    STATUS,
    Column,
    Label,
    Sheet,
    limits_of,
)
from dprime.specs.kinds.image_choice import ImageChoiceSpec
from dprime.studies.experiment import WHO
from dprime.studies.reporting import (
    INTERNAL_NOISE,
    PANEL_KIND,
    PROGRESS,
    READER,
    TRIALS,
    differences,
)
from dprime.studies.study import Findings

_SET, _D_PRIME = Label("Set", "set"), Column("d'", "d_prime", limits_of("d_prime"))
_SHARE = Column("Proportion correct", "proportion_correct", INTERVAL)


def sheets(spec: ImageChoiceSpec, findings: Findings) -> Iterator[Sheet]:
    compared = differences("Set", "proportion correct", spec.margin, len(spec.sets))
    yield replace(compared, columns=[PANEL_KIND, *compared.columns])
    yield Sheet(
        "sets",
        "Sets",
        [
            *(PANEL_KIND, _SET, Column("Readers", "readers"), _SHARE, _D_PRIME),
            Column("The model's on the same trials", "model_correct"),
            Column("Readers less the model", "lead", limits_of("lead")),
        ],
    )
    yield Sheet("readers", "Each reader so far", [READER, _SET, Column("Trials", "trials"), _SHARE])
    yield Sheet("model", "The model observer", [_SET, _SHARE, _D_PRIME, STATUS])
    yield Sheet("progress", "Progress", PROGRESS)
    yield INTERNAL_NOISE
    yield TRIALS


def draw(spec: ImageChoiceSpec, findings: Findings) -> Iterator[Chart]:
    tables, share = findings.tables, _SHARE.key
    model = words.capital(words.the_observer(spec.observer.name))
    look: Look = {"color": "0.5", "marker": "x"}
    series = [Series(tables["model"], share, INTERVAL, label=model, look=look)]
    for simulated, rows in tables["sets"].groupby("simulated") if "sets" in tables else ():
        if rows["readers"].max() > 1:
            label = "Mean of the simulated readers" if simulated else "Mean of the readers"
            look = {"color": "black", "marker": "d" if simulated else "D"}
            series.append(Series(rows, share, INTERVAL, label=label, look=look))
    if "readers" in tables:
        series.append(Series(tables["readers"], share, INTERVAL, by=WHO))
    yield Chart(
        "sets",
        "The proportion correct, with intervals. The grey line is chance.",
        X("set", "Set", categories=spec.names, staggered=True),
        Y("Proportion correct", rule=1 / spec.alternatives),
        series,
        size=(min(9, 4 + len(spec.names)), 3.2),
    )
