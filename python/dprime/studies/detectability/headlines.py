"""The findings of a detectability study, in a few sentences and a grid of verdicts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from dprime.report import words
from dprime.report.glossary import STATUSES
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.studies.detectability.sentences import label, margin_text, subject
from dprime.studies.study import Row, records

#: In a class. Advice to take more could not be followed.
MOST_IMAGES = 2000
_MOST_SEARCHES, _MOST_RANKED = 2, 5
_SET_KEYS = ("set", "dose", "strength", "reference", "observer")
_ORDER = ("superior", "non-inferior", "inconclusive", "inferior", "withheld")

Tables = Mapping[str, pd.DataFrame]

_SOMEWHERE = " at one target or more"
_CAUSES = {
    "inserted": "an inserted signal cannot show that a nonlinear method erases real lesions. Give "
    "present images or, if both methods are linear, state linear = true",
    "inverted": "the classes differ against the target's contrast, or against the reference. "
    "Check whether present and absent are swapped, or a method inverts the lesion",
    "dark target": "the target is dark, and was taken to be bright. Give its contrast",
    "unlike the signal": "the classes differ beside the target about as much as on it. Check its "
    "centre, and keep edges and other objects out of its region",
    "lower bound": "a template that is learnt from the images gives only a lower bound",
    "not normal": "the responses are not normal, and the ROC area does not bear out what d' shows",
    "assumes normal": "this assumes normal responses, for the ROC area does not confirm it",
    "not seen": "the tested set does not show the signal" + _SOMEWHERE,
    "finer than a grey": "whole-number scans came back as fractions with a noise SD under 1, from "
    "which an observer can undo the smoothing. Round the function's output as it would be stored",
    "seen in neither set": "neither set shows the signal" + _SOMEWHERE,
}


def summary(spec: DetectabilitySpec, tables: Tables) -> list[str]:
    """A likely slip comes straight after the headline, and before any advice."""
    table, first = tables["search" if spec.search else "detectability"], spec.observers[0].name
    sound = table["status"].isin(["ok", "not normal"])
    judged, slips = _like_for_like(tables, first), [*_unseen(spec, tables), *_unpaired(tables)]
    results = _searches(spec, table) if spec.search else []
    if not (judged or results):
        results = [
            _extremes(spec, rows) for _, rows in table[sound].groupby("observer", sort=False)
        ]
    causes = dict.fromkeys(row["status"] for row in judged if row["status"] != "ok")
    doubts = [
        f"The result for {subject(spec, rows.iloc[0])} has the status '{status}'"
        f"{', as others have' if len(rows) > 1 else ''}: "
        f"{_CAUSES[str(status)].removesuffix(_SOMEWHERE)}."
        for status, rows in table[~sound].groupby("status")
        if status not in causes
    ]
    headline, advice = [], []
    if len(judged) == 1:
        headline = [_verdict(spec, judged[0], tables["comparisons"])]
        advice = [] if slips else list(_images_needed(spec, judged[0]))
    elif judged:
        headline = [_verdicts(spec, judged, tables["comparisons"])]
        advice = [_qualified(judged, status) for status in causes]
    leading = [*headline, *results] or doubts
    return [
        *leading[:1],
        *slips,
        *(doubts if leading is not doubts else []),
        *_best_strengths(spec, tables),
        *_ranking(spec, judged),
        *_dose(spec, tables),
        *_lost_contrast(spec, tables),
        *advice,
        *_other_observers(spec, tables, judged),
        *leading[1:],
        *_interacting(tables),
    ]


def grid(spec: DetectabilitySpec, tables: Tables) -> list[list[str]]:
    """For the first observer, with the best set of each dose first."""

    def cell(row: Row) -> str:
        return str(row["verdict"]) + ("" if row["status"] == "ok" else f" ({row['status']})")

    rows = records(tables, "verdicts", observer=spec.observers[0].name)
    if not rows or len(tables["comparisons"]) == len(spec.observers):
        return []
    panels = list(dict.fromkeys((row["reference"], str(row["dose"])) for row in rows))
    rows.sort(key=lambda row: (panels.index((row["reference"], str(row["dose"]))), _rank(row)))
    several = len({row["reference"] for row in rows}) > 1
    targets = list(tables["comparisons"]["target"].unique())
    overall = len(targets) > 1
    lines = [
        ["Set" if several else f"Against {rows[0]['reference']}", *targets, *["All"] * overall]
    ]
    for row in rows:
        own: list[Any] = _comparisons_of(row, tables["comparisons"]).to_dict("records")
        name = f"{label(row)}, against {row['reference']}" if several else label(row)
        lines.append([name, *map(cell, own), *[row["verdict"]] * overall])
    return lines


def _rank(row: Row) -> float:
    return math.inf if math.isnan(row["rank"]) else float(row["rank"])


def _comparisons_of(row: Row, comparisons: pd.DataFrame) -> pd.DataFrame:
    return comparisons.merge(pd.DataFrame([row])[[key for key in _SET_KEYS if key in row]])


def _like_for_like(tables: Tables, observer: str) -> list[Row]:
    """Each set's verdict against the reference at its own dose, which is its first."""
    by_set: dict[str, Row] = {}
    for row in records(tables, "verdicts", observer=observer):
        by_set.setdefault(label(row), row)
    return list(by_set.values())


def _names(rows: Sequence[Row], among: Sequence[Row]) -> list[str]:
    """Of some sets. A method goes by its own name if all its sets are there."""
    names = []
    for method in dict.fromkeys(row["set"] for row in sorted(rows, key=_rank)):
        own, every = ([row for row in each if row["set"] == method] for each in (rows, among))
        varied = [key for key in ("strength", "dose") if len({str(r.get(key)) for r in every}) > 1]
        if len(own) == len(every):
            names.append(f"{method} at every {' and '.join(varied)}" if varied else method)
        elif len(varied) == 1:
            levels = words.some([f"{row[varied[0]]:g}" for row in own])
            names.append(f"{method} at {varied[0]} {levels}")
        else:
            names += map(label, own)
    return names


def _by_verdict(rows: Sequence[Row], among: Sequence[Row]) -> str:
    groups = {verdict: [row for row in rows if row["verdict"] == verdict] for verdict in _ORDER}
    return words.verdict_groups({key: _names(own, among) for key, own in groups.items() if own})


def _verdicts(spec: DetectabilitySpec, rows: Sequence[Row], comparisons: pd.DataFrame) -> str:
    text = (
        f"Against {spec.reference_name}, with a margin of {margin_text(spec)}, "
        f"{_by_verdict(rows, rows)}, according to {words.the_observer(rows[0]['observer'])}."
    )
    own = pd.concat([_comparisons_of(row, comparisons) for row in rows])
    if (own := own[own["verdict"] != "withheld"].dropna(subset="low")).empty:
        return text
    worst = own.iloc[own["low"].argmin()]
    change = words.with_limits(*worst[["difference", "low", "high"]], sign="+")
    return f"{text} The difference with the lowest limit is {change}, for {subject(spec, worst)}."


def _qualified(rows: Sequence[Row], status: str) -> str:
    names = _names([row for row in rows if row["status"] == status], rows)
    cause = _CAUSES[status].replace("this assumes", "the verdict assumes")
    return f"For {words.some(names, 2)}, {cause}."


def _at_highest_dose(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if not any(other["dose"] > row["dose"] for other in rows)]


def _ranking(spec: DetectabilitySpec, rows: Sequence[Row]) -> Iterator[str]:
    """At the highest dose, and each method at its best strength."""
    top = _at_highest_dose(rows)
    ranked = sorted((row for row in top if not math.isnan(row["rank"])), key=_rank)
    if len(methods := list(dict.fromkeys(row["set"] for row in ranked))) > 1:
        measure = "area" if spec.by_area else "d'"
        order = words.some(methods, _MOST_RANKED)
        yield f"From the highest mean {measure} down, the methods are {order}."


def _other_observers(
    spec: DetectabilitySpec, tables: Tables, first: Sequence[Row]
) -> Iterator[str]:
    for observer in spec.observers[1:] if first else ():
        rows = _like_for_like(tables, observer.name)
        unlike = [a for a, b in zip(rows, first, strict=True) if a["verdict"] != b["verdict"]]
        name, other = (words.the_observer(each.name) for each in (observer, spec.observers[0]))
        if unlike:
            yield f"According to {name}, {_by_verdict(unlike, rows)}."
        else:
            yield f"{words.capital(name)} agrees with {other}."


def _images_needed(spec: DetectabilitySpec, row: Row) -> Iterator[str]:
    if row["verdict"] != "inconclusive":
        return
    if row["images_needed"] <= MOST_IMAGES:
        more = "scans" if spec.from_twins else "images in each class"
        yield (
            f"If the true differences are those seen, about {row['images_needed']:,.0f} {more} "
            f"would decide it, with {spec.power:.0%} power at the hardest target."
        )
    elif row["status"] == "ok":
        yield "The difference is too near the margin for any practical number of images to decide."


def _searches(spec: DetectabilitySpec, table: pd.DataFrame) -> list[str]:
    """Of many, the best and the worst."""
    if len(table) > _MOST_SEARCHES:
        table = table.sort_values("area", kind="stable").iloc[[-1, 0]]
    return [_search(spec, row) for row in table.to_dict("records")]


def _search(spec: DetectabilitySpec, row: dict[Any, Any]) -> str:
    area = words.with_limits(row["area"], row["low"], row["high"])
    return (
        f"For {subject(spec, row)}, {words.the_observer(row['observer'])} has an "
        f"{row['endpoint'].upper()} area of {area}, "
        f"and locates {words.percent(row['located'])} of the signals."
    )


def _extremes(spec: DetectabilitySpec, table: pd.DataFrame) -> str:
    """Where responses are not normal, the area leads."""

    def reach(*columns: str) -> str:
        worst, best = (
            f"{words.with_limits(*row[list(columns)])} for {subject(spec, row)}"
            for row in (
                table.iloc[table[columns[0]].argmin()],
                table.iloc[table[columns[0]].argmax()],
            )
        )
        return f"is {best}" if len(table) == 1 else f"runs from {worst}, up to {best}"

    observer, d_prime = (
        words.the_observer(table["observer"].iloc[0]),
        reach("d_prime", "low", "high"),
    )
    if (table["status"] == "ok").all():
        return f"With {observer}, d' {d_prime}."
    return (
        f"With {observer}, the ROC area {reach('area', 'area_low', 'area_high')}. The responses "
        f"are not normal, so d' is approximate: it {d_prime}."
    )


def _best_strengths(spec: DetectabilitySpec, tables: Tables) -> Iterator[str]:
    rows = records(tables, "best_strength", observer=spec.observers[0].name)
    for row in _at_highest_dose(rows):
        method = label(row | {"strength": math.nan})
        measure = "the area" if spec.search else "d'"
        gain = words.with_limits(row["gain"], row["low"], row["high"], sign="+")
        yield (
            f"The best strength of {method} is {row['strength']:g}, where "
            f"{measure} differs by {gain}."
        )


def _interacting(tables: Tables) -> Iterator[str]:
    if names := dict.fromkeys(
        row["set"] for row in records(tables, "targets") if row.get("one_to_a_call")
    ):
        yield f"Lesions interact through {words.listed(list(names))}, so each had its own call."


def _unpaired(tables: Tables) -> Iterator[str]:
    rows = records(tables, "verdicts")
    for row in rows:
        if row.get("pairing") == "not seen" and row["observer"] == rows[0]["observer"]:
            yield (
                f"{label(row)} and {row['reference']} are said to be paired, but their responses "
                "do not go together, so the interval is no narrower for it. Check that their "
                "images are in the same order."
            )


def _unseen(spec: DetectabilitySpec, tables: Tables) -> Iterator[str]:
    stated = {(label(row), row["target"]): row for row in records(tables, "targets")}
    for row in records(tables, "unseen"):
        target, own = words.the_target(row["target"]), stated[label(row), row["target"]]
        lead = f"The images do not show {target}, and"
        if row["seen"]:
            lead = f"{words.capital(subject(spec, row))} is off its centre, which lowers d':"
        elif len(spec.sets) > 1:
            lead = f"No set shows {target}. In {label(row)},"
        if math.isnan(own["row"]):
            yield (
                f"No set shows {target} where it is said to be. Check whether the rows and "
                "columns are swapped, and that they count from 0."
            )
        elif math.isnan(row["row"]):
            yield f"{lead} no other place stands out."
        else:
            axes = [axis for axis in ("slice", "row", "column") if axis in row]
            swapped = math.dist((row["row"], row["column"]), (own["column"], own["row"]))
            straight = math.dist((row["row"], row["column"]), (own["row"], own["column"]))
            advice = "check the target's centre"
            if swapped < own["diameter"] / 2 + 1 < straight:
                advice += ", whose row and column seem to be swapped"
            place = ", ".join(f"{axis} {row[axis]:g}" for axis in axes)
            yield f"{lead} the classes differ most at {place}; {advice}."


def _verdict(spec: DetectabilitySpec, row: Row, comparisons: pd.DataFrame) -> str:
    test, reference, margin = label(row), row["reference"], f"a margin of {margin_text(spec)}"
    own = _comparisons_of(row, comparisons)
    every, any_one = (" at every target", _SOMEWHERE) if len(own) > 1 else ("", "")
    beyond = f", by over {margin}" if spec.margin or spec.margin_area else ""
    text = {
        "superior": f"{test} is superior to {reference}{every}",
        "non-inferior": f"{test} is non-inferior to {reference}{every}, with {margin}",
        "inferior": f"{test} is inferior to {reference}{any_one}{beyond}",
        "inconclusive": f"The comparison of {test} with {reference} is inconclusive at {margin}",
        "withheld": f"There is no verdict on {test} against {reference}",
    }[row["verdict"]] + f", according to {words.the_observer(row['observer'])}"
    text += "." if row["status"] == "ok" else f": {_CAUSES[row['status']]}."
    if row["status"] == "assumes normal" and (erasure := own["unseen_erasure"].max()) > 0:
        text += f" The images cannot exclude that {words.percent(erasure)} of lesions are erased."
    if row["verdict"] != "withheld" and own["low"].notna().any():
        text += _least_favourable(own, "high" if row["verdict"] == "inferior" else "low")
    return text


def _least_favourable(comparisons: pd.DataFrame, limit: str) -> str:
    """Where responses are not normal, the area leads, and names the target if it decides."""
    by_area = limit == "low" and (comparisons["status"] == "not normal").any()
    rows = comparisons[comparisons["status"] == "not normal"] if by_area else comparisons
    row = rows.iloc[rows["area_low" if by_area else limit].argmin()]
    change = words.with_limits(*row[["difference", "low", "high"]], sign="+")
    target = words.the_target(str(row["target"]))
    if len(comparisons) > 1:
        target += ", which is the least favourable"
    if row.get("normal", True):
        return f" The difference is {change} for {target}."
    in_area = words.with_limits(*row[["area_difference", "area_low", "area_high"]], sign="+")
    return (
        f" The ROC area differs by {in_area} for {target}. For responses that are not normal, d' "
        f"is approximate; it differs by {change}."
    )


def _dose(spec: DetectabilitySpec, tables: Tables) -> Iterator[str]:
    """The lower limit is the claim: at each method's hardest target, and its best strength."""
    by_set: dict[str, list[Row]] = {}
    for row in records(tables, "dose_reduction", observer=spec.observers[0].name):
        by_set.setdefault(label(row), []).append(row)
    hardest = [min(rows, key=_claim) for rows in by_set.values()]
    by_method = {row["set"]: row for row in sorted(hardest, key=_claim)}
    for row in sorted(by_method.values(), key=_claim, reverse=True):
        low, high, status = row["low"], row["high"], row["status"]
        limits = [f"at least {low:.0%}"] if low > -math.inf else []
        if high < 1:
            limits.append(f"at most {high:.0%}")
        claim = f"is {' and '.join(limits)}" if limits else "cannot be bounded"
        estimated = (
            limits
            and row["reduction"] > -math.inf
            and status in ("ok", "unbounded", "assumes normal")
        )
        estimate = f", and is estimated at {row['reduction']:.0%}" if estimated else ""
        if low == high:
            claim, estimate = f"is {low:z.0%}", ""
        reason = f". {STATUSES[status].removesuffix('.')}" if status in STATUSES else ""
        if status == "assumes normal":
            reason = f"; {_CAUSES[status]}"
        if status in ("ok", "unbounded", "extrapolated", "undetermined"):
            reason = ""
        if row["measure"] == "area" and limits:
            reason += " (in ROC area, since some responses are not normal)"
        method = label(row | {"dose": math.nan})
        which = ", which is the least favourable" if len(by_set[label(row)]) > 1 else ""
        yield (
            f"For {words.the_target(row['target'])}{which}, the dose that {method} saves against "
            f"{spec.reference_name} at dose {row['dose']:g} {claim}{estimate}{reason}."
        )
        if len(by_set) == 1:
            yield from _other_savings([each for each in by_set[label(row)] if each is not row])


def _other_savings(rows: Sequence[Row]) -> Iterator[str]:
    claims = [
        f"is at least {row['low']:.0%} for {words.the_target(row['target'])}"
        for row in rows
        if row["low"] > 0
    ]
    if claims:
        assumed = any(row["status"] == "assumes normal" for row in rows if row["low"] > 0)
        yield f"The saving {words.some(claims, 3)}{', if responses are normal' if assumed else ''}."


def _claim(row: Row) -> tuple[float, float]:
    return (-math.inf, -math.inf) if math.isnan(row["low"]) else (row["low"], row["high"])


def _lost_contrast(spec: DetectabilitySpec, tables: Tables) -> Iterator[str]:
    """Only the worst case is named."""

    def most_kept(row: Row) -> float:
        return float(max(row[limit] / row["nominal_contrast"] for limit in ("low", "high")))

    rows = [
        r
        for r in records(tables, "targets")
        if "measured_contrast" in r and 0 <= most_kept(r) < 0.5
    ]
    if row := min(rows, key=most_kept, default=None):
        kept = words.with_limits(row["measured_contrast"], row["low"], row["high"])
        yield (
            f"{words.capital(subject(spec, row))} keeps less than half its contrast: {kept} of "
            f"{words.number(row['nominal_contrast'])}." + (" So do others." if rows[1:] else "")
        )
