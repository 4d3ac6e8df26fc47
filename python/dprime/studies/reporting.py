"""The columns, sheets and charts that the reports of several kinds of study share."""

from collections.abc import Sequence

import pandas as pd

from dprime.report.charts import Chart, Series, X, Y
from dprime.report.figures import Look
from dprime.report.sheets import (
    INTERVAL,
    STATUS,
    VERDICT,
    Column,
    Label,
    Sheet,
    limits_of,
)
from dprime.specs.sites import SiteKeys

LEVEL = Label("Window level", "level")
BETA, DIAMETER = Label("Exponent β", "beta"), Label("Diameter (pixels)", "diameter")
SLOPES = Column("Slope", "slope", INTERVAL), Column("Theory", "predicted")

READER = Label("Reader", "reader")
PANEL_KIND = Label("Panel", "simulated", spelt=lambda flag: "simulated" if flag else "people")
PROGRESS = READER, Column("Trials answered", "answered"), Column("Of", "planned")
TRIALS = Sheet("trials", "Every answer")
INTERNAL_NOISE = Sheet(
    "internal_noise",
    "Each reader's internal noise",
    [
        *(READER, Column("Trials", "trials")),
        Column(
            "Total noise over the images'", "total_over_external", limits_of("total_over_external")
        ),
        Column("Static SD", "static", limits_of("static")),
        Column("Induced variance over the images'", "induced", limits_of("induced")),
        *(Column("p of the fit", "p"), STATUS),
    ],
)
READER_FITS = Column("Fitted d_a", "d_a", limits_of("d_a")), Column("ROC slope", "b"), STATUS
PANEL = (
    Column("Readers fitted", "readers"),
    Column("Mean d_a", "d_a"),
    Column("Its standard error", "d_a_se"),
    Column("ROC slope", "slope"),
    Column("Consensus d_a", "consensus_d_a"),
    Column("Gain in d_a", "gain"),
    Label("Left out", "left_out"),
)


def filter_label(spec: SiteKeys) -> list[Label]:
    return [] if spec.images else [Label("Filter", "filter")]


def background_name(beta: float) -> str:
    return "Your background" if pd.isna(beta) else f"β = {beta:g}"


def differences(noun: str, measure: str, margin: float | None, count: int) -> Sheet:
    """Between `count` modalities, each of which is called a `noun`."""
    columns = [
        Label(noun, "second"),
        Label("Against", "first"),
        Column(f"Difference in {measure}", "difference", INTERVAL),
    ]
    if count > 2:
        heading = "Allowing for the number of comparisons"
        columns.append(Column(heading, "difference", limits_of("verdict")))
    columns += [Column("p", "p"), VERDICT, STATUS]
    return Sheet("differences", "Differences", columns, f"The margin is {margin or 0:g}.")


def slopes_chart(table: pd.DataFrame, by: str, subject: str, colours: Sequence[str] = ()) -> Chart:
    theory = table.drop_duplicates("beta")
    look: Look = {"color": "0.35", "linestyle": "--", "marker": "none", "zorder": 1}
    if len(theory) == 1:  # one point makes no line
        look |= {"linestyle": "none", "marker": "_", "markersize": 24}
    return Chart(
        "slopes",
        f"{subject} of the diagrams against β, beside theory.",
        X("beta", "Power-law exponent β"),
        Y("Contrast-detail slope"),
        [
            Series(theory, "predicted", label="Theory, (β - 2) / 2", look=look),
            Series(table, "slope", INTERVAL, by=by, look={"fillstyle": "none"}),
        ],
        size=(4.4, 3.2),
        colours=colours,
    )
