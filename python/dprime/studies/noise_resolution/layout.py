"""The tables as the report prints them."""

from collections.abc import Iterator

from dprime.quality.transfer import LEAST_CNR
from dprime.report.sheets import (
    INTERVAL,
    STATUS,
    VERDICT,
    Column,
    Label,
    Sheet,
    limits_of,
)
from dprime.report.words import observer_label
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec
from dprime.studies.noise_resolution.sentences import name_of
from dprime.studies.study import Findings

_INSERT, _DIAMETER = Label("Insert", "insert"), Column("Diameter (mm)", "diameter_mm")


def sheets(spec: NoiseResolutionSpec, findings: Findings) -> Iterator[Sheet]:
    is_ct = all(each.technique.kernel for each in spec.volumes().values())
    unit = "HU" if is_ct else "pixel value"
    scan = [Label("Scan", "scan")] * bool(spec.scans)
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
            *(
                *scan,
                _INSERT,
                Label("First slice", "first_slice"),
                Label("Last slice", "last_slice"),
            ),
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
    yield Sheet("slices", "Each slice's mean")


def _differences(findings: Findings, scan: list[Label], unit: str) -> Iterator[Sheet]:
    if (table := findings.tables.get("differences")) is None:
        return
    units = dict.fromkeys(("noise_sd", "mean", "contrast"), f" ({unit})")
    units |= dict.fromkeys(("mean_frequency", "f50"), " (per mm)")
    records = (dict(row) for _, row in table.iterrows())
    names = [name_of(row).removeprefix("the ") + units.get(row["measure"], "") for row in records]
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
        columns.append(Column(f"d' ({observer_label(str(observer))})", value, limits))
    yield Sheet(
        "detectability",
        "The Fourier d' of disks",
        [*scan, _INSERT, _DIAMETER, Label(f"Contrast ({unit})", "contrast"), *columns, STATUS],
        "A disk is blurred by the insert's TTF. Inserts that have none are left out.",
        rows,
    )
