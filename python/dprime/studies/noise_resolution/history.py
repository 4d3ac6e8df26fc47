"""The main measures of three or more dated scans, against time."""

import math
from collections.abc import Iterator, Sequence

from dprime.sources.baseline import MeasuredScan
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec
from dprime.studies.noise_resolution.comparison import allowed_change
from dprime.studies.noise_resolution.sentences import headline_disk
from dprime.studies.study import Row

_FEWEST_DATES = 3


def history(
    spec: NoiseResolutionSpec,
    scans: Sequence[MeasuredScan],
    reference: MeasuredScan,
    differences: Sequence[Row],
) -> Iterator[Row]:
    """Each value is the reference's plus the difference from it, and has that one's limits."""
    dates = {scan.name: scan.facts["date"] for scan in scans}
    if not all(dates.values()) or len(set(dates.values())) < _FEWEST_DATES:
        return
    measured = [row for row in differences if not math.isnan(row["value"])]
    if len({row["reference"] for row in measured}) != 1:
        return
    for main in _main_measures(measured, reference):
        own = [row for row in measured if _subject(row) == _subject(main)]
        base = main["reference_value"]
        reach = allowed_change(main["measure"], base, spec.tolerances)
        keys = {key: main[key] for key in ("measure", "insert", "observer", "diameter_mm")}
        keys |= {"reference": main["reference"], "reference_value": base}
        keys |= {"least": base - reach, "most": base + reach}
        if date := reference.facts.get("date"):
            yield (
                {"scan": main["reference"], "date": date}
                | keys
                | dict.fromkeys(("value", "low", "high"), base)
            )
        for row in own:
            limits = {
                "value": base + row["difference"],
                "low": base + row["low"],
                "high": base + row["high"],
            }
            yield {"scan": row["scan"], "date": dates[row["scan"]]} | keys | limits


def _subject(row: Row) -> tuple[object, ...]:
    return row["measure"], row["reference_insert"], row["observer"], str(row["diameter_mm"])


def _main_measures(rows: Sequence[Row], reference: MeasuredScan) -> list[Row]:
    """Those of the noise, and those of the first rod that has a TTF."""
    rod = next(iter(reference.with_ttf or [row["reference_insert"] for row in rows[-1:]]))
    own = [row for row in rows if row["reference_insert"] in ("", rod)]
    firsts = {row["measure"]: row for row in own[::-1]}
    disk = headline_disk([row for row in own if row["measure"] == "d_prime"])
    names = ("mean", "noise_sd", "mean_frequency", "contrast", "f50")
    return [firsts[name] for name in names if name in firsts] + ([disk] if disk else [])
