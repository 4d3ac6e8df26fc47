"""The tables as the report prints them."""

from collections.abc import Iterator

import pandas as pd

from dprime.report.sheets import INTERVAL, STATUS, Column, Sheet, limits_of
from dprime.specs.kinds.forced_choice import ForcedChoiceSpec
from dprime.studies.contrast_detail.layout import BETA, DIAMETER, SLOPES
from dprime.studies.experiment import PROGRESS, READER, TRIALS
from dprime.studies.study import Findings

_EFFICIENCY = Column("Efficiency", "efficiency_hotelling", limits_of("efficiency"), as_percent=True)


def with_pool_named(table: pd.DataFrame) -> pd.DataFrame:
    """So that the pool is not taken for a person who calls themselves "all readers"."""
    named = table.assign(reader=table["reader"].mask(table["pooled"], "People together (pooled)"))
    return named.sort_values(["simulated", "pooled", "reader"], kind="stable")


def sheets(spec: ForcedChoiceSpec, findings: Findings) -> Iterator[Sheet]:
    named = {n: with_pool_named(table) for n, table in findings.tables.items() if "pooled" in table}
    yield Sheet(
        "progress",
        "Readers",
        [
            *(*PROGRESS, Column("Correct", "correct", as_percent=True)),
            *(Column("Conditions with an efficiency", "conditions"), _EFFICIENCY),
            Column("Last block's threshold over the first's", "ratio", limits_of("ratio")),
        ],
        "Efficiency is against the Hotelling observer. Both ratios are geometric means.",
    )
    yield Sheet("slopes", "Slopes", [READER, BETA, *SLOPES], rows=named.get("slopes"))
    yield Sheet(
        "thresholds",
        "Thresholds",
        [
            *(READER, BETA, DIAMETER, Column("Trials", "trials")),
            Column("Threshold (pixel value)", "threshold", INTERVAL),
            Column("Hotelling threshold (pixel value)", "hotelling", limits_of("hotelling")),
            *(_EFFICIENCY, STATUS),
        ],
        f"A threshold is the amplitude at d' = {spec.procedure.criterion:g}.",
        named.get("thresholds"),
    )
    yield Sheet("learning", "The last data block's threshold over the first's, in each condition")
    yield TRIALS
