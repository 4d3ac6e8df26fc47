"""Each scan's differences from the first, or from a baseline with its tolerances."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from dprime._statistics.student import StandardError
from dprime.errors import InputError
from dprime.files.reading import blaming
from dprime.sources.provenance import baseline_files
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec, Tolerances
from dprime.storage import tables as stored
from dprime.storage.records import RECORD, Record, read_record
from dprime.studies.study import Row, records

Tables = Mapping[str, pd.DataFrame]

FAILING = ("outside", "missing")
_SAME_PIXELS = 0.01


class _Measure(NamedTuple):
    """`limits` begins the names of its limits' columns. Those `by_ratio` are from logs."""

    table: str
    column: str
    limits: str
    by_ratio: bool


_MEASURES = {
    "noise_sd": _Measure("noise", "noise_sd", "sd_", True),
    "mean": _Measure("noise", "mean", "mean_", False),
    "mean_frequency": _Measure("noise", "mean_frequency", "mean_frequency_", False),
    "contrast": _Measure("inserts", "contrast", "contrast_", False),
    "f50": _Measure("inserts", "f50", "f50_", True),
    "d_prime": _Measure("detectability", "d_prime", "", True),
    "low_contrast_d_prime": _Measure("low_contrast", "d_prime", "", False),
}


class _Scan(NamedTuple):
    name: str
    rows: dict[str, list[Row]]
    confidence: float

    @property
    def with_ttf(self) -> list[str]:
        return [row["insert"] for row in self.rows.get("inserts", []) if row["f50"] > 0]

    def error(self, measure: _Measure, row: Row) -> StandardError:
        """A result of format 1 has no limits, and gives a difference none."""
        low, high = (row.get(measure.limits + end, math.nan) for end in ("low", "high"))
        if measure.by_ratio:
            low, high = (math.log(limit) if limit > 0 else math.nan for limit in (low, high))
        df = row.get(measure.limits + "df") or row.get("df") or math.nan
        return StandardError.of_interval(low, high, df, self.confidence)


def _scans(tables: Tables, confidence: float) -> dict[str, _Scan]:
    scans: dict[str, _Scan] = {}
    for table in dict.fromkeys(measure.table for measure in _MEASURES.values()):
        for row in records(tables, table):
            name = row.get("scan", "scan 1")
            scans.setdefault(name, _Scan(name, {}, confidence)).rows.setdefault(table, []).append(
                row
            )
    return scans


def differences(spec: NoiseResolutionSpec, tables: Tables) -> list[Row]:
    by_name = _scans(tables, spec.confidence)
    scans = [by_name[scan.name] for scan in spec.all_scans if scan.name in by_name]
    if spec.baseline is None:
        return [row for scan in scans[1:] for row in _between(scans[0], scan, None)]
    rows: list[Row] = []
    for earlier, later in _with_baseline(spec, scans):
        rows += _between(earlier._replace(name=f"baseline {earlier.name}"), later, spec.tolerances)
    return rows


def holds(table: pd.DataFrame | None) -> bool:
    return table is not None and not table["verdict"].isin(FAILING).any()


def baseline_magnification(spec: NoiseResolutionSpec) -> float | None:
    table = _baseline(spec)[1].get("detectability")
    return None if table is None else float(table["magnification"].iloc[0])


def _baseline(spec: NoiseResolutionSpec) -> tuple[Record, dict[str, pd.DataFrame]]:
    record, tables = read_record(spec.baseline_folder / RECORD), {}
    for path in baseline_files(spec.baseline_folder):
        with blaming(path):
            tables[path.stem] = stored.from_csv(path.read_bytes(), record["tables"][path.stem])
    if record.get("uncorrected"):
        tables.pop("detectability", None)  # its d' is by another method
    if (disks := tables.get("detectability")) is not None and "magnification" not in disks:
        # Format 2 showed every scan's pixels at one size, so only some rows share the first's.
        rods = tables["inserts"].groupby("scan").first()
        pixel_mm = disks["scan"].map(rods["diameter_mm"] / (2 * rods["radius"]))
        disks["magnification"] = record["spec"]["task"]["eye"]["pixel_mm"] / pixel_mm
        alike = np.isclose(pixel_mm, pixel_mm.iloc[0], rtol=_SAME_PIXELS)
        tables["detectability"] = disks[alike | (disks["observer"] == "npw")]
    return record, tables


def _with_baseline(spec: NoiseResolutionSpec, scans: list[_Scan]) -> list[tuple[_Scan, _Scan]]:
    record, tables = _baseline(spec)
    if "detectability" in tables and "detectability" in scans[0].rows:
        _require_one_task(spec, record["spec"]["task"])
    earlier, names = _scans(tables, record["spec"]["confidence"]), [scan.name for scan in scans]
    if len(earlier) == 1:
        return [(only, scan) for only in earlier.values() for scan in scans]
    if set(names) <= set(earlier):
        # A scan that the baseline has, and that showed no phantom now, is missing.
        lost = [name for name in earlier if any(repr(name) in note for note in spec.left_out)]
        every = [*scans, *(_Scan(name, {}, spec.confidence) for name in lost)]
        return [(earlier[scan.name], scan) for scan in every]
    if len(earlier) != len(scans):
        raise InputError(
            f"the baseline has the scans {list(earlier)}, and this study has {names}; give as "
            "many, in the same order, or the same names"
        )
    return list(zip(earlier.values(), scans, strict=True))


def _require_one_task(spec: NoiseResolutionSpec, earlier: Mapping[str, Any]) -> None:
    own = spec.task.model_dump(mode="json")
    if other := [key for key in ("contrast", "eye") if own[key] != earlier[key]]:
        raise InputError(
            f"the baseline's d' is for task.{other[0]} = {earlier[other[0]]}, and this study's for "
            f"{own[other[0]]}; give the same"
        )


def _between(earlier: _Scan, later: _Scan, tolerances: Tolerances | None) -> Iterator[Row]:
    twins = _same_inserts(earlier.rows.get("inserts", []), later.rows.get("inserts", []))
    unlike: dict[str, str] = {}
    if tolerances is None and not set(earlier.with_ttf) & set(twins):
        # Two phantoms with no rod in common still have a resolution each.
        unlike = dict(zip(earlier.with_ttf[:1], later.with_ttf[:1], strict=False))
    for name in _MEASURES:
        rows = list(_paired(name, earlier, later, twins if name == "contrast" else twins | unlike))
        measured = [row for row in rows if not math.isnan(row["value"])]
        if tolerances is None:
            yield from measured
        elif name == "low_contrast_d_prime":
            yield from (row | {"tolerance": math.nan, "verdict": ""} for row in measured)
        else:
            # A rod that had a TTF is too plain to be missed. The fainter ones come and go.
            needed = earlier.with_ttf if name == "contrast" else []
            for row in rows:
                if not (measured and math.isnan(row["value"])) or row["reference_insert"] in needed:
                    yield row | _judged(row, tolerances)


def _paired(name: str, earlier: _Scan, later: _Scan, partners: Mapping[str, str]) -> Iterator[Row]:
    """A row for each value that the earlier scan has. The later one's is NaN if it has none."""
    measure = _MEASURES[name]
    after = {_key(row, row.get("insert")): row for row in later.rows.get(measure.table, [])}
    for before in earlier.rows.get(measure.table, []):
        if not math.isnan(before[measure.column]):
            row = after.get(_key(before, partners.get(before.get("insert", ""))), {})
            yield {
                "scan": later.name,
                "reference": earlier.name,
                "measure": name,
                "insert": (row or before).get("insert", ""),
                "reference_insert": before.get("insert", ""),
                "observer": before.get("observer", ""),
                "diameter_mm": before.get("diameter_mm", math.nan),
            } | _difference(measure, (earlier, before), (later, row))


def _key(row: Row, insert: str | None) -> tuple[Any, ...]:
    return insert, row.get("observer"), "observer" in row and row["diameter_mm"]


def _judged(row: Row, tolerances: Tolerances) -> Row:
    share: float = getattr(tolerances, f"{row['measure']}_percent", 0) / 100
    least = tolerances.value if row["measure"] in ("mean", "contrast") else 0
    allowed = max(share * abs(row["reference_value"]), least)
    verdict = "within" if abs(row["difference"]) <= allowed else "outside"
    return {"tolerance": allowed, "verdict": "missing" if math.isnan(row["value"]) else verdict}


def _difference(measure: _Measure, earlier: tuple[_Scan, Row], later: tuple[_Scan, Row]) -> Row:
    before, after = (row.get(measure.column, math.nan) for _, row in (earlier, later))
    first, second = (scan.error(measure, row) for scan, row in (earlier, later))
    if measure.by_ratio:
        first, second = (
            first._replace(size=first.size * before),
            second._replace(size=second.size * after),
        )
    low, high = first.joined(second).about(after - before, later[0].confidence)
    return {
        "reference_value": before,
        "value": after,
        "difference": after - before,
        "low": low,
        "high": high,
    }


def _same_inserts(earlier: list[Row], later: list[Row]) -> dict[str, str]:
    """The later name of each insert. Those that were only numbered pair by what they are like."""
    if not (earlier and later):
        return {}
    costs = np.array([[_unlikeness(a, b) for b in later] for a in earlier])
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return {earlier[i]["insert"]: later[j]["insert"] for i, j in pairs if costs[i, j] < 10}


def _unlikeness(first: Row, second: Row) -> float:
    if first["insert"] == second["insert"] and not first["insert"].startswith("rod "):
        return -1
    contrasts = first["contrast"], second["contrast"]
    by_contrast = abs(contrasts[0] - contrasts[1]) / max(*map(abs, contrasts), 15)
    by_size = abs(math.log(first.get("diameter_mm", second["diameter_mm"]) / second["diameter_mm"]))
    apart = math.dist(*((row["row"], row["column"]) for row in (first, second)))
    # Another tube voltage changes a contrast, and moves nothing.
    if (by_contrast > 0.4 and apart > second["radius"]) or by_contrast > 1 or by_size > 0.25:
        return 10
    return float(by_contrast + by_size + 0.05 * math.tanh(apart / 100))
