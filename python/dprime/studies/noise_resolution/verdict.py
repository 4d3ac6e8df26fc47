"""The monthly test's findings, in words."""

import math
from collections.abc import Iterator, Sequence

from dprime.report.words import capital, counted, listed, number, percent, with_limits
from dprime.sources.baseline import MeasuredScan
from dprime.studies.noise_resolution.comparison import FAILING
from dprime.studies.noise_resolution.sentences import name_of, unit_of
from dprime.studies.study import Row

_MOST_NAMED, _MOST_UNLIKE = 12, 2
_SAME_SETTING = 0.02
_SETTINGS = {
    "kernel": "kernel",
    "kvp": "kVp",
    "thickness_mm": "slice thickness",
    "exposure_mas": "mAs",
}
_MODULATED = {"exposure_mas": 0.1}  # it follows the phantom's place


def verdict(
    pairs: Sequence[tuple[MeasuredScan, MeasuredScan]], rows: Sequence[Row], unit: str
) -> Iterator[str]:
    several = len(pairs) > 1
    unlike = [text for pair in pairs for text in _unlike_scans(*pair, several)]
    tested = [row for row in rows if row["verdict"] in ("within", *FAILING)]
    failing = sorted((row for row in rows if row["verdict"] in FAILING), key=_excess, reverse=True)
    if failing:
        worst = _change(failing[0], unit, several)
        outcome = (
            f"Against the baseline, the tolerances fail for {len(failing)} of "
            f"{counted(len(tested), 'measure')}. The worst is that {worst}"
        )
    elif tested:
        whole = len(tested) == sum(bool(row["verdict"]) for row in rows)
        count = counted(len(tested), "measure")
        which = f"all {count}" if whole else f"the {count} that could be judged"
        outcome = f"Against the baseline, the tolerances hold for {which}."
    else:
        outcome = "Against the baseline, the tolerances fail, since nothing can be compared."
    yield " ".join([*unlike[:_MOST_UNLIKE], outcome])
    yield from unlike[_MOST_UNLIKE:]
    others = [row for row in _one_disk_each(failing) if row is not failing[0]]
    yield from map(capital, _changes(others, unit, several))
    imprecise = sorted((r for r in rows if r["verdict"] == "imprecise"), key=_excess, reverse=True)
    for text in _changes(_one_disk_each(imprecise), unit, several):
        yield f"Too imprecise to judge: {text}"
    for outcome, lead in (
        ("gone", "No longer found"),
        ("not tested", "Not tested, for want of a value"),
    ):
        names = [_subject(row, several) for row in rows if row["verdict"] == outcome]
        if names := list(dict.fromkeys(names)):
            yield f"{lead}: {listed(names)}."


def _unlike_scans(earlier: MeasuredScan, later: MeasuredScan, several: bool) -> Iterator[str]:
    before, after = earlier.facts, later.facts
    known = [
        key
        for key in ("scanner", *_SETTINGS)
        if all(_is_known(own.get(key)) for own in (before, after))
    ]
    parts = [
        "another scanner"
        if key == "scanner"
        else f"another {_SETTINGS[key]} ({_spelt(after[key])}, against {_spelt(before[key])})"
        for key in known
        if not _alike(before[key], after[key], _MODULATED.get(key, _SAME_SETTING))
    ]
    if parts:
        subject = f"The scan {later.name!r}" if several else "This scan"
        yield f"{subject} has {listed(parts)} than the baseline."


def _is_known(value: object) -> bool:
    return bool(value) and not (isinstance(value, float) and math.isnan(value))


def _alike(first: str | float, second: str | float, tolerance: float) -> bool:
    if isinstance(first, str) or isinstance(second, str):
        return first == second
    return math.isclose(first, second, rel_tol=tolerance)


def _spelt(value: str | float) -> str:
    return value if isinstance(value, str) else number(value)


def _excess(row: Row) -> float:
    """In tolerances. What is missing is worst."""
    if row["verdict"] == "missing" or not row["tolerance"]:
        return math.inf
    return float(abs(row["difference"]) / row["tolerance"])


def _one_disk_each(rows: Sequence[Row]) -> list[Row]:
    """Of the many d's of a scan, which rise and fall together, only the first is kept."""
    first = {row["scan"]: row for row in rows[::-1] if row["measure"] == "d_prime"}
    return [row for row in rows if row["measure"] != "d_prime" or row is first[row["scan"]]]


def _changes(rows: Sequence[Row], unit: str, several: bool) -> Iterator[str]:
    yield from (_change(row, unit, several) for row in rows[:_MOST_NAMED])
    if len(rows) > _MOST_NAMED:
        yield f"there are {len(rows) - _MOST_NAMED} more in the table of differences."


def _change(row: Row, unit: str, several: bool) -> str:
    subject = f"in {row['scan']}, {name_of(row)}" if several else name_of(row)
    if row["verdict"] == "missing":
        return f"{subject} is in the baseline, and could not be measured now."
    change = with_limits(row["difference"], row["low"], row["high"], sign="+")
    relative = row["measure"] != "mean" and row["reference_value"]
    share = f", or {percent(round(abs(row['difference'] / relative), 2))}" if relative else ""
    return (
        f"{subject} has changed by {change}{unit_of(row['measure'], unit)}{share}, where "
        f"{row['tolerance']:.3g} is allowed."
    )


def _subject(row: Row, several: bool) -> str:
    rod: str = row["reference_insert"]
    what = {"contrast": rod, "f50": f"the TTF of {rod}", "d_prime": f"disks' d' at {rod}"}
    return what[row["measure"]] + (f" in {row['scan']}" if several else "")
