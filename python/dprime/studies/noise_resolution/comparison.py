"""Each scan's differences from the first, or from a baseline with its tolerances."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dprime._statistics.student import StandardError
from dprime.errors import InputError
from dprime.quality.registration import Registration, register
from dprime.sources.baseline import MeasuredScan, baseline_of
from dprime.specs.kinds.noise_resolution import NoiseResolutionSpec, Tolerances
from dprime.studies.study import Row

FAILING = ("outside", "missing")

_FEWEST_PAIRED = 3  # places, whose differences must show their own scatter
_SAME_PLACE = 0.25  # of a place's side
_GONE = 0.5  # of a faint rod's contrast, below which it is not there


class Measure(NamedTuple):
    """`limits` begins the names of its limits' columns. Those `by_ratio` are from logs."""

    table: str
    column: str
    limits: str
    by_ratio: bool


MEASURES = {
    "noise_sd": Measure("noise", "noise_sd", "sd_", True),
    "mean": Measure("noise", "mean", "mean_", False),
    "mean_frequency": Measure("noise", "mean_frequency", "mean_frequency_", False),
    "contrast": Measure("inserts", "contrast", "contrast_", False),
    "f50": Measure("inserts", "f50", "f50_", True),
    "d_prime": Measure("detectability", "d_prime", "", True),
    "low_contrast_d_prime": Measure("low_contrast", "d_prime", "", False),
}


def paired_scans(
    spec: NoiseResolutionSpec, scans: Sequence[MeasuredScan]
) -> list[tuple[MeasuredScan, MeasuredScan]]:
    """Each scan that is compared, after the one that it is compared with."""
    if spec.baseline is None:
        return [(scans[0], scan) for scan in scans[1:]]
    baseline, names = baseline_of(spec), [scan.name for scan in scans]
    if baseline.magnification and scans[0].table("detectability"):
        _require_one_task(spec, baseline.task)
    earlier = {scan.name: scan for scan in baseline.scans}
    if len(earlier) == 1:
        return [(baseline.scans[0], scan) for scan in scans]
    if set(names) <= set(earlier):
        # A scan that the baseline has, and that showed no phantom now, is missing.
        lost = [name for name in earlier if any(repr(name) in note for note in spec.left_out)]
        every = [*scans, *(MeasuredScan(name, spec.confidence) for name in lost)]
        return [(earlier[scan.name], scan) for scan in every]
    if len(earlier) != len(scans):
        raise InputError(
            f"the baseline has the scans {list(earlier)}, and this study has {names}; give as "
            "many, in the same order, or the same names"
        )
    return list(zip(baseline.scans, scans, strict=True))


def _require_one_task(spec: NoiseResolutionSpec, earlier: Mapping[str, Any]) -> None:
    own = spec.task.model_dump(mode="json")
    if other := [key for key in ("contrast", "eye") if own[key] != earlier[key]]:
        raise InputError(
            f"the baseline's d' is for task.{other[0]} = {earlier[other[0]]}, and this study's for "
            f"{own[other[0]]}; give the same"
        )


def differences(spec: NoiseResolutionSpec, earlier: MeasuredScan, later: MeasuredScan) -> list[Row]:
    pair = _Pair(earlier, later)
    twins, unlike = pair.same_inserts(), {}
    if spec.baseline is None and not set(earlier.with_ttf) & set(twins):
        # Two phantoms with no rod in common still have a resolution each.
        unlike = dict(zip(earlier.with_ttf[:1], later.with_ttf[:1], strict=False))
    reference = f"baseline {earlier.name}" if spec.baseline else earlier.name
    rows: list[Row] = [
        {"scan": later.name, "reference": reference} | row
        for name in MEASURES
        for row in pair.rows(name, twins if name == "contrast" else twins | unlike)
    ]
    if spec.baseline is None:
        return [row for row in rows if not math.isnan(row["value"])]
    gone = {row["reference_insert"] for row in rows if _is_gone(row, earlier)}
    return [
        row | _judged(row, spec.tolerances, earlier, gone)
        for row in rows
        if row["measure"] == "contrast" or row["reference_insert"] not in gone
    ]


def holds(rows: Sequence[Row]) -> bool:
    return bool(rows) and not any(row["verdict"] in FAILING for row in rows)


def allowed_change(measure: str, reference: float, tolerances: Tolerances) -> float:
    share: float = getattr(tolerances, f"{measure}_percent", 0) / 100
    return max(share * abs(reference), tolerances.value if measure in ("mean", "contrast") else 0)


def _is_gone(row: Row, earlier: MeasuredScan) -> bool:
    """A faint rod is measured at its place, whether or not it is there."""
    if row["measure"] != "contrast":
        return False
    faint = any(rod.faint for rod in earlier.layout.rods if rod.name == row["reference_insert"])
    faded = row["value"] / row["reference_value"] < _GONE and not row["low"] <= 0 <= row["high"]
    return math.isnan(row["value"]) or (faint and faded)


def _judged(row: Row, tolerances: Tolerances, earlier: MeasuredScan, gone: set[str]) -> Row:
    """A change fails if it is beyond the tolerance, and is shown to be a change."""
    if row["measure"] == "low_contrast_d_prime":
        return {"tolerance": math.nan, "verdict": ""}
    allowed, rod = (
        allowed_change(row["measure"], row["reference_value"], tolerances),
        row["reference_insert"],
    )
    if rod in gone:  # a rod that had a TTF is too plain to be overlooked
        verdict = "missing" if rod in earlier.with_ttf else "gone"
    elif math.isnan(row["value"]):
        verdict = "not tested" if rod else "missing"
    elif abs(row["difference"]) <= allowed:
        verdict = "within"
    else:
        verdict = "imprecise" if row["low"] <= 0 <= row["high"] else "outside"
    return {"tolerance": allowed, "verdict": verdict}


class _Pair:
    """Two scans, laid over one another."""

    def __init__(self, earlier: MeasuredScan, later: MeasuredScan) -> None:
        self._scans = earlier, later
        self._registration = register(earlier.layout, later.layout)
        self._by_place = [_by_place(scan) for scan in self._scans]
        unmoved = Registration(np.eye(2), np.zeros(2))  # as squares that the user gave may be
        self._same_places = max(map(self._places_under, (self._registration, unmoved)), key=len)

    def same_inserts(self) -> dict[str, str]:
        """The later name of each insert. Those that were only numbered pair by their places."""
        before, after = ({row["insert"] for row in scan.table("inserts")} for scan in self._scans)
        by_place = {first.name: second.name for first, second in self._registration.pairs}
        placed = bool(self._scans[0].layout.rods)  # format 1 has only names
        named = {name for name in before & after if not (placed and name.startswith("rod "))}
        return {a: b for a, b in by_place.items() if named.isdisjoint((a, b))} | {
            n: n for n in named
        }

    def _places_under(self, registration: Registration) -> list[tuple[int, int]]:
        before, after = (
            [row for row in scan.table("places") if row["measure"] == "mean"]
            for scan in self._scans
        )
        return [
            (a["place"], b["place"])
            for a in before
            for b in after
            if math.isclose(a["side_mm"], b["side_mm"], rel_tol=_SAME_PLACE)
            and math.dist(registration.place((a["y_mm"], a["x_mm"])), (b["y_mm"], b["x_mm"]))
            < _SAME_PLACE * a["side_mm"]
        ]

    def rows(self, name: str, partners: Mapping[str, str]) -> Iterator[Row]:
        """One for each value that the earlier scan has. The later one's is NaN if it has none."""
        measure, (earlier, later) = MEASURES[name], self._scans
        after = {_key(name, row, row.get("insert")): row for row in later.table(measure.table)}
        for before in earlier.table(measure.table):
            if not math.isnan(before[measure.column]):
                row = after.get(_key(name, before, partners.get(before.get("insert", ""))), {})
                yield {
                    "measure": name,
                    "insert": (row or before).get("insert", ""),
                    "reference_insert": before.get("insert", ""),
                    "observer": before.get("observer", ""),
                    "diameter_mm": before.get("diameter_mm", math.nan),
                } | self._difference(name, before, row)

    def _difference(self, name: str, earlier: Row, later: Row) -> Row:
        measure, confidence = MEASURES[name], self._scans[1].confidence
        before, after = (row.get(measure.column, math.nan) for row in (earlier, later))
        if paired := self._paired_change(name, earlier, later):
            change, error = paired
            changes = np.array([change, *error.about(change, confidence)])
            difference, low, high = before * np.expm1(changes) if measure.by_ratio else changes
        else:
            first, second = (
                _error(measure, row, scan.confidence)
                for row, scan in zip((earlier, later), self._scans, strict=True)
            )
            difference = after - before
            low, high = first.joined(second).about(difference, confidence)
        values = {"reference_value": before, "value": after, "difference": difference}
        return values | {
            "low": low,
            "high": high,
            "paired_places": len(self._same_places) if paired else 0,
        }

    def _paired_change(
        self, name: str, earlier: Row, later: Row
    ) -> tuple[float, StandardError] | None:
        """How the noise differs across the phantom drops out of the change at the same places."""
        rows, measure = (earlier, later), MEASURES[name]
        before, after = (
            np.array(own.get(_key(name, row, row.get("insert")), ()))
            for own, row in zip(self._by_place, rows, strict=True)
        )
        if len(self._same_places) < _FEWEST_PAIRED or not (len(before) and len(after)):
            return None
        first, second = np.transpose(self._same_places)
        changes = (after - after.mean())[second] - (before - before.mean())[first]
        scaled = np.log if measure.by_ratio else float
        change = scaled(later[measure.column]) - scaled(earlier[measure.column]) + changes.mean()
        widening = max(row.get("widening", 1) for row in rows)
        error = StandardError(
            widening * changes.std(ddof=1) / len(changes) ** 0.5, len(changes) - 1
        )
        for row in rows if name == "d_prime" else ():
            error = error.joined(StandardError(row["ttf_error"], row["ttf_df"]))
        return (float(change), error) if math.isfinite(change + error.size) else None


def _by_place(scan: MeasuredScan) -> dict[tuple[Any, ...], list[float]]:
    values: dict[tuple[Any, ...], list[float]] = {}
    for row in scan.table("places"):
        values.setdefault(_key(row["measure"], row, row["insert"]), []).append(row["part"])
    return values


def _key(measure: str, row: Row, insert: str | None) -> tuple[Any, ...]:
    of_disk = (row.get("observer"), row.get("diameter_mm")) if measure == "d_prime" else ()
    return measure, insert or "", *of_disk


def _error(measure: Measure, row: Row, confidence: float) -> StandardError:
    """A result of format 1 has no limits, and gives a difference none."""
    low, high = (row.get(measure.limits + end, math.nan) for end in ("low", "high"))
    if measure.by_ratio:
        low, high = (math.log(limit) if limit > 0 else math.nan for limit in (low, high))
    df = row.get(measure.limits + "df") or row.get("df") or math.nan
    error = StandardError.of_interval(low, high, df, confidence)
    return (
        error._replace(size=error.size * row.get(measure.column, 1)) if measure.by_ratio else error
    )
