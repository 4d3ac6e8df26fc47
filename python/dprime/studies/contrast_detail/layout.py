"""The tables as the report prints them."""

from collections.abc import Iterator

from dprime.report.sheets import INTERVAL, OBSERVER, Column, Label, Sheet
from dprime.specs.kinds.contrast_detail import ContrastDetailSpec
from dprime.studies.study import Findings

BETA, DIAMETER = Label("Exponent β", "beta"), Label("Diameter (pixels)", "diameter")
SLOPES = Column("Slope", "slope", INTERVAL), Column("Theory", "predicted")


def sheets(spec: ContrastDetailSpec, findings: Findings) -> Iterator[Sheet]:
    slopes = findings.tables["slopes"].sort_values(["observer", "method"], kind="stable")
    yield Sheet(
        "slopes", "Slopes", [OBSERVER, Label("Method", "method"), BETA, *SLOPES], rows=slopes
    )
    table, keys = findings.tables["thresholds"], ["observer", "beta", "diameter"]
    exact, simulated = (table[table["method"] == each] for each in ("exact", "simulated"))
    rows = exact.merge(simulated, "outer", keys, suffixes=("_exact", ""))
    yield Sheet(
        "thresholds",
        "Thresholds",
        [
            *(OBSERVER, BETA, DIAMETER),
            Column("Exact threshold (pixel value)", "threshold_exact"),
            Column("Simulated threshold (pixel value)", "threshold", INTERVAL),
            Column("Efficiency", "efficiency", as_percent=True),
        ],
        f"A threshold is the amplitude at d' = {spec.criterion:g}. Efficiency is against the ideal "
        "observer, and is exact where the threshold is.",
        rows.assign(efficiency=rows["efficiency_exact"].fillna(rows["efficiency"])),
    )
    if "channels" in findings.tables:
        tried = findings.tables["channels"].query("method == 'exact'")
        yield Sheet(
            "channels",
            "The channels that were tried",
            [
                Label(f"Width ({spec.channels.width_key.removeprefix('width_')})", "width"),
                Label("Channels", "count"),
                Column("Mean efficiency", "efficiency", as_percent=True),
            ],
            rows=tried.groupby(["width", "count"])["efficiency"].mean().reset_index(),
        )
