"""Each set against the reference: the verdicts, the best strength, and the dose that is saved."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import pandas as pd

from dprime._support.messages import concerning
from dprime.errors import PremiseError
from dprime.evaluation import (
    Evaluation,
    compare,
    dose_reduction,
    images_for_verdict,
    overall_verdict,
)
from dprime.evaluation.comparison import (
    ASSUMES_NORMAL,
    Comparison,
    among,
    can_pair,
    overall_status,
    why_not_comparable,
)
from dprime.evaluation.strengths import best_strength
from dprime.sources.provenance import scans_key
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.specs.sets import ImageSet
from dprime.studies.detectability.outputs import SetResult
from dprime.studies.study import Row

_COMPARED = ("difference", "low", "high", "measure", "verdict", "status")
_IN_AREA = ("area_difference", "area_low", "area_high")
_PAIRED_SDS = 3  # of the correlation between independent sets
_PLAINLY_PAIRED = 0.7  # which is believed however few the images


def images_or_infinity(images: int | None) -> float:
    return math.inf if images is None else float(images)


def _pairs(
    spec: DetectabilitySpec, results: Sequence[SetResult]
) -> list[tuple[SetResult, SetResult]]:
    """Each set with the reference at its own dose, and then with that at the highest dose."""
    references = {r.images.dose: r for r in results if r.images.name == spec.reference_name}
    top = references[max(references, key=lambda dose: dose or 0)]
    tests = [test for test in results if test.images.name != spec.reference_name]
    alike = [(references.get(test.images.dose, top), test) for test in tests]
    return alike + [(top, test) for reference, test in alike if reference is not top]


def _require_targets_in_place(reference: SetResult, test: SetResult, observer: int) -> None:
    """Two scans can have fields of one size in different places, and headers can be wrong."""
    if test.images.present is None or not test.output.picture.size:
        return
    if not any(each.sites[0].carrier.moves for each in (reference, test)):
        return
    for result in (reference, test):
        for site, evaluation in zip(result.sites, result.evaluations(observer), strict=True):
            place = None if evaluation.detected else result.elsewhere(site)
            if place and site.center and math.dist(place, site.center) > site.target.diameter / 2:
                raise PremiseError(
                    f"the sets have different fields of view, and in {result.images.label!r} the "
                    f"classes differ at {place}, not at target {site.target.name!r}; check "
                    "the target's center, or give that set its own"
                )


def compared(spec: DetectabilitySpec, results: Sequence[SetResult]) -> tuple[list[Row], list[Row]]:
    verdicts, rows, pairs = [], [], _pairs(spec, results)
    margin = spec.margin if spec.margin_area is None else None
    only = len({id(reference) for reference, _ in pairs}) == 1
    for (o, observer), (reference, result) in itertools.product(enumerate(spec.observers), pairs):
        keys = result.keys | {"reference": reference.images.label, "observer": observer.name}
        _require_targets_in_place(reference, result, o)
        paired = spec.paired and (only or reference.images.dose == result.images.dose)
        if spec.from_twins:
            paired = can_pair(reference.compared(o)[0], result.compared(o)[0])
        with concerning(f"sets {reference.images.label!r} and {result.images.label!r}"):
            comparisons = [
                compare(
                    a,
                    b,
                    paired=paired,
                    margin=margin,
                    margin_area=spec.margin_area,
                    linear=_meets_lesions(spec, result.images),
                    confidence=among(spec.confidence, spec.strengths(result.images)),
                )
                for a, b in zip(reference.compared(o), result.compared(o), strict=True)
            ]
        needs = [
            images_or_infinity(images_for_verdict(comparison, power=spec.power))
            for comparison in comparisons
        ]
        for site, comparison, need in zip(result.sites, comparisons, needs, strict=True):
            values = _comparison_row(comparison)
            rows.append(keys | {"target": site.target.name} | values | {"images_needed": need})
        # One target shown inferior decides the study; otherwise every target must be decided.
        losses = [
            images_or_infinity(
                images_for_verdict(comparison.among(len(comparisons)), power=spec.power)
            )
            for comparison in comparisons
            if comparison.difference < -comparison.margin
        ]
        verdict = overall_verdict(comparisons)
        outcome: Row = {"verdict": verdict, "status": overall_status(comparisons, verdict)}
        if spec.paired and not spec.from_twins:
            outcome["pairing"] = _pairing(comparisons) if paired else ""
        outcome["mean_difference"] = float(np.mean([each.difference for each in comparisons]))
        verdicts.append(keys | outcome | {"images_needed": min(losses) if losses else max(needs)})
    return _ranked(verdicts), rows


def _ranked(verdicts: Sequence[Row]) -> list[Row]:
    """Among the sets that have one reference, dose and observer. A withheld one has no rank."""
    if not verdicts:
        return []
    table = pd.DataFrame(verdicts)
    judged = table["mean_difference"].mask(table["verdict"] == "withheld")
    alike = [table[key] for key in ("observer", "reference", "dose")]
    ranks = judged.groupby(alike, dropna=False).rank("min", ascending=False)
    return [row | {"rank": rank} for row, rank in zip(verdicts, ranks, strict=True)]


def _meets_lesions(spec: DetectabilitySpec, images: ImageSet) -> bool:
    """Whether an inserted lesion shows what the set's method would do to a real one."""
    if spec.linear or images.process or all(each.background for each in spec.sets):
        return True
    references = (each for each in spec.sets if each.name == spec.reference_name)
    return spec.from_twins and scans_key(images) in map(scans_key, references)


def strength_rows(spec: DetectabilitySpec, results: Sequence[SetResult]) -> Iterator[Row]:
    """A strength whose verdicts are withheld cannot be the best."""
    methods: dict[tuple[str, float | None], tuple[SetResult, list[SetResult]]] = {}
    for reference, test in _pairs(spec, results):
        first, tests = methods.setdefault((test.images.name, test.images.dose), (reference, []))
        tests += [test] if first is reference else []
    for (o, observer), (reference, tests) in itertools.product(
        enumerate(spec.observers), methods.values()
    ):
        base = reference.compared(o)
        sound = [
            test
            for test in tests
            if not why_not_comparable([*base, *test.compared(o)], linear=True)
            and can_pair(tests[0].compared(o)[0], test.compared(o)[0])
        ]
        if len(tests) > 1 and sound:
            found = best_strength(base, [test.compared(o) for test in sound], len(tests))
            yield sound[found.best].keys | {
                "reference": reference.images.label,
                "observer": observer.name,
                "area" if spec.search else "d_prime": found.value,
                **dict(zip(("gain", "low", "high"), found.gain, strict=True)),
                "as_good": ", ".join(f"{sound[n].images.strength:g}" for n in found.as_good),
            }


def _pairing(comparisons: Sequence[Comparison]) -> str:
    """Whether the sets' responses to the same images go together more than chance explains."""
    correlation = float(np.mean([each.correlation for each in comparisons]))
    first = comparisons[0].first
    images = first.sizes[0] if first.inserted else sum(first.sizes)
    chance = min(_PAIRED_SDS / math.sqrt(images), _PLAINLY_PAIRED)
    return "seen" if correlation > chance else "not seen"


def _comparison_row(comparison: Comparison) -> Row:
    row = {key: getattr(comparison, key) for key in _COMPARED}
    if comparison.measure == "d_prime":
        sets = cast("list[Evaluation]", [comparison.first, comparison.second])
        assumed = comparison.status == ASSUMES_NORMAL
        row |= dict(zip(_IN_AREA, comparison.in_area, strict=True))
        row["normal"] = all(evaluation.normal for evaluation in sets)
        row["unseen_erasure"] = comparison.unseen_erasure if assumed else math.nan
    return row


def dose_rows(spec: DetectabilitySpec, results: Sequence[SetResult]) -> Iterator[Row]:
    series: dict[tuple[str, float | None], dict[float, SetResult]] = {}
    for result in results:
        if (images := result.images).dose is not None:
            series.setdefault((images.name, images.strength), {})[images.dose] = result
    reference = series.pop((spec.reference_name, spec.anchor.strength), {})
    conditions = itertools.product(
        series.values(), enumerate(spec.observers), enumerate(results[0].sites)
    )
    for test, (o, observer), (t, site) in conditions:
        if len(test) > 1:
            a, b = (
                {dose: r.evaluations(o)[t] for dose, r in by_dose.items()}
                for by_dose in (reference, test)
            )
            top = test[max(test)]
            saving = dose_reduction(
                a,
                b,
                paired=spec.paired or spec.from_twins,
                linear=all(_meets_lesions(spec, each.images) for each in test.values()),
                confidence=among(spec.confidence, spec.strengths(top.images)),
            )
            yield top.keys | {"observer": observer.name, "target": site.target.name} | vars(saving)
