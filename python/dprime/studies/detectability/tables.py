"""From evaluations and searches to the tables of d', comparisons and dose reduction."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from dprime._statistics.student import StandardError
from dprime._support.arguments import Array, Floats, Point
from dprime._support.messages import concerning
from dprime.errors import PremiseError
from dprime.evaluation import (
    Evaluation,
    Search,
    compare,
    dose_reduction,
    images_for_precision,
    images_for_verdict,
    overall_verdict,
)
from dprime.evaluation.comparison import ASSUMES_NORMAL, Comparison, overall_status
from dprime.evaluation.placing import strongest_difference
from dprime.sources.targets import Site
from dprime.sources.volumes import class_volumes, volume_of, voxel_of
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.specs.sets import ImageSet
from dprime.studies.detectability import sentences
from dprime.studies.detectability.search import SearchedArea
from dprime.studies.premises import premises
from dprime.studies.privacy import only_regions
from dprime.studies.study import Findings, Row, interval, tables_of

_COMPARED = ("difference", "low", "high", "measure", "verdict", "status")
_IN_AREA = ("area_difference", "area_low", "area_high")
_SEARCH_FIELDS = (
    *("endpoint", "area", "low", "high", "located", "status", "radius", "searched"),
    *("background_subtracted", "region_mean", "correlation"),
)
_MOST_POINTS = 400
_PAIRED_SDS = 3  # of the correlation between independent sets
_PLAINLY_PAIRED = 0.7  # which is believed however few the images


@dataclass(frozen=True, eq=False)
class MeasuredTarget:
    """One target in one set, with an evaluation for each observer and contrasts for each class.

    A search has one of its `searches` for each observer too.
    """

    evaluations: list[Evaluation]
    contrasts: list[Floats]
    picture: Array
    searches: Sequence[Search] = ()
    searched: SearchedArea | None = None


@dataclass(frozen=True, eq=False)
class SetOutput:
    picture: Array
    targets: list[MeasuredTarget]
    map: Array | None = None


class SetResult(NamedTuple):
    images: ImageSet
    sites: list[Site]
    output: SetOutput

    @property
    def targets(self) -> list[tuple[Site, MeasuredTarget]]:
        return list(zip(self.sites, self.output.targets, strict=True))

    def evaluations(self, observer: int) -> list[Evaluation]:
        return [target.evaluations[observer] for target in self.output.targets]

    def compared(self, observer: int) -> list[Evaluation | Search]:
        return [(target.searches or target.evaluations)[observer] for target in self.output.targets]

    @property
    def keys(self) -> Row:
        return {"set": self.images.name, "dose": self.images.dose or math.nan}


def findings(spec: DetectabilitySpec, results: Sequence[SetResult]) -> Findings:
    verdicts, comparisons = _compared(spec, results)
    rows = {
        "targets": [row for result in results for row in _target_rows(spec, result)],
        "unseen": list(_unseen(spec, results)),
        "outliers": [row for result in results for row in _outlier_rows(result)],
    }
    own = (_search_tables if spec.search else _known_place_tables)(spec, results)
    tables = tables_of({"verdicts": verdicts, "comparisons": comparisons}) | own | tables_of(rows)
    pictures = {}
    for index, result in enumerate(results):
        pictures[f"picture_{index}"] = _shown_picture(result)
        if result.output.map is not None:
            pictures[f"map_{index}"] = result.output.map
        if searched := result.output.targets[0].searched:
            pictures[f"example_numbers_{index}"] = searched.example_numbers
            pictures |= {f"examples_{index}": searched.examples, f"origin_{index}": searched.origin}
        spare = [(*cut.corners[0], cut.size[0]) for site in result.sites for cut, *_ in site.spare]
        pictures |= {f"spare_{index}": np.unique(spare, axis=0)} if spare else {}
        pictures |= {f"region_{index}_{t}": m.picture for t, m in enumerate(result.output.targets)}
    checked = {
        sentences.subject(spec, result.keys | {"target": site.target.name}): measured.evaluations
        for result in results
        for site, measured in result.targets
    }
    spacings = [volume_of(images, "absent").spacing for images in spec.sets]
    slice_step = voxel_of(spec.sets[0])[0] if spec.volumetric else None
    if slice_step is not None:
        pictures["slice_step"] = np.array(slice_step)
    conventions = sentences.conventions(spec, spacings, slice_step)
    conventions += sentences.carrying(spec, [result.sites[0].carrier for result in results])
    return Findings(
        tables, sentences.summary(spec, tables), conventions, pictures, premises(checked)
    )


def _shown_picture(result: SetResult) -> Array:
    picture = result.output.picture
    if not (picture.size and any(each.annotated for each in class_volumes(result.images))):
        return picture
    cuts = [own[0] for site in result.sites if site.center for own in (site.cuts, *site.spare)]
    sides = [cut.size[-1] for cut in cuts]
    return only_regions(
        picture, [(cut.corners[0] + (n - 1) / 2, n) for cut, n in zip(cuts, sides, strict=True)]
    )


def _known_place_tables(
    spec: DetectabilitySpec, results: Sequence[SetResult]
) -> dict[str, pd.DataFrame]:
    rows = [row for result in results for row in _detectability_rows(spec, result)]
    return tables_of({"dose_reduction": list(_dose_rows(spec, results)), "detectability": rows})


def _search_tables(
    spec: DetectabilitySpec, results: Sequence[SetResult]
) -> dict[str, pd.DataFrame]:
    rows, marks = dict[str, list[Row]](), []
    for result in results:
        for site, measured in result.targets:
            assert measured.searched is not None
            for observer, search in zip(spec.observers, measured.searches, strict=True):
                keys = result.keys | {"target": site.target.name, "observer": observer.name}
                marks.append(_mark_table(keys, search, measured.searched))
                for name, row in _search_rows(keys, search):
                    rows.setdefault(name, []).append(row)
    return tables_of(rows) | {"marks": pd.concat(marks, ignore_index=True)}


def _elsewhere(result: SetResult, site: Site) -> Point | None:
    others = (each for each in result.sites if each is not site)
    taken = [(each.center, each.target.diameter) for each in others if each.center]
    return strongest_difference(result.output.picture, site.target.diameter, taken)


def _unseen(spec: DetectabilitySpec, results: Sequence[SetResult]) -> Iterator[Row]:
    """For each target that no set shows, where the reference's classes do differ."""
    references = [result for result in results if result.images.name == spec.reference_name]
    best = max(references, key=lambda result: result.images.dose or 0)
    for index, site in enumerate(best.sites):
        evaluations = [result.evaluations(0)[index] for result in results]
        if not (spec.inserted or spec.search) and all(
            evaluation.low <= 0 <= evaluation.high or evaluation.status == "unlike the signal"
            for evaluation in evaluations
        ):
            place = _elsewhere(best, site)
            row, column = map(float, place or (math.nan, math.nan))
            yield best.keys | {"target": site.target.name, "row": row, "column": column}


def _detectability_rows(spec: DetectabilitySpec, result: SetResult) -> Iterator[Row]:
    for site, measured in result.targets:
        for observer, evaluation in zip(spec.observers, measured.evaluations, strict=True):
            row = result.keys | {
                "target": site.target.name,
                "observer": observer.name,
                "diameter": site.target.diameter,
                "diameter_mm": site.diameter_mm,
                "d_prime": evaluation.d_prime,
                "low": evaluation.low,
                "high": evaluation.high,
                "status": evaluation.status,
                "area": evaluation.area,
                "area_low": evaluation.area_interval[0],
                "area_high": evaluation.area_interval[1],
                "binormal_area": evaluation.binormal_area,
                "empirical_area": evaluation.empirical_area,
                "absent": evaluation.sizes[0],
                "present": 0 if evaluation.inserted else evaluation.sizes[1],
                "absent_places": evaluation.places,
                "region_mean": evaluation.region_mean,
                "correlation": evaluation.correlation,
                "effective_absent": evaluation.effective_absent,
                "effective_present": 0.0 if evaluation.inserted else evaluation.effective_present,
                "images_for_precision": _count(images_for_precision(evaluation, spec.precision)),
            }
            # Only a linear observer's d' is in proportion to the contrast.
            if spec.inserted and spec.display is None and observer.linear:
                scale = spec.criterion * abs(site.contrast)
                ends = {
                    "threshold": evaluation.d_prime,
                    "threshold_low": evaluation.high,
                    "threshold_high": evaluation.low,
                }
                row |= {key: scale / d if d > 0 else math.inf for key, d in ends.items()}
            yield row


def _count(images: int | None) -> float:
    return math.inf if images is None else float(images)


def _target_rows(spec: DetectabilitySpec, result: SetResult) -> Iterator[Row]:
    for site, measured in result.targets:
        place = [*site.center, *site.cuts[0].corners[0][-2:]] if site.center else [math.nan] * 4
        row = result.keys | {
            "target": site.target.name,
            "row": place[0],
            "column": place[1],
            "diameter": site.target.diameter,
            "top": place[2],
            "left": place[3],
            "region": site.profile.shape[-1],
            "nominal_contrast": site.contrast,
        }
        if not spec.inserted:
            (y, x), evaluation = measured.contrasts, measured.evaluations[0]
            se = math.sqrt(
                x.var(ddof=1) / evaluation.effective_present
                + y.var(ddof=1) / evaluation.effective_absent
            )
            df = evaluation.effective_absent + evaluation.effective_present - 2
            reach = StandardError(se, df).reach(spec.confidence)
            row |= interval("measured_contrast", float(x.mean() - y.mean()), reach)
        yield row


def _outlier_rows(result: SetResult) -> Iterator[Row]:
    for site, measured in result.targets:
        classes = measured.evaluations[0].premises.outliers
        for side, outliers in zip(("absent", "present"), classes, strict=False):
            keys = result.keys | {"target": site.target.name, "class": side}
            yield from (keys | outlier for outlier in outliers)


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
            place = None if evaluation.detected else _elsewhere(result, site)
            if place and site.center and math.dist(place, site.center) > site.target.diameter / 2:
                raise PremiseError(
                    f"the sets have different fields of view, and in {result.images.label!r} the "
                    f"classes differ at {place}, not at target {site.target.name!r}; check "
                    "the target's center, or give that set its own"
                )


def _compared(spec: DetectabilitySpec, results: Sequence[SetResult]) -> tuple[list[Row], list[Row]]:
    verdicts, rows, pairs = [], [], _pairs(spec, results)
    margin = spec.margin if spec.margin_area is None else None
    only = len({id(reference) for reference, _ in pairs}) == 1
    for (o, observer), (reference, result) in itertools.product(enumerate(spec.observers), pairs):
        keys = result.keys | {"reference": reference.images.label, "observer": observer.name}
        _require_targets_in_place(reference, result, o)
        paired = spec.paired and (only or reference.images.dose == result.images.dose)
        with concerning(f"sets {reference.images.label!r} and {result.images.label!r}"):
            comparisons = [
                compare(
                    a,
                    b,
                    paired=paired,
                    margin=margin,
                    margin_area=spec.margin_area,
                    linear=spec.linear or all(images.background for images in spec.sets),
                )
                for a, b in zip(reference.compared(o), result.compared(o), strict=True)
            ]
        needs = [
            _count(images_for_verdict(comparison, power=spec.power)) for comparison in comparisons
        ]
        for site, comparison, need in zip(result.sites, comparisons, needs, strict=True):
            values = _comparison_row(comparison)
            rows.append(keys | {"target": site.target.name} | values | {"images_needed": need})
        # One target shown inferior decides the study; otherwise every target must be decided.
        losses = [
            _count(images_for_verdict(comparison.among(len(comparisons)), power=spec.power))
            for comparison in comparisons
            if comparison.difference < -comparison.margin
        ]
        verdict = overall_verdict(comparisons)
        outcome: Row = {"verdict": verdict, "status": overall_status(comparisons, verdict)}
        if spec.paired:
            outcome["pairing"] = _pairing(comparisons) if paired else ""
        verdicts.append(keys | outcome | {"images_needed": min(losses) if losses else max(needs)})
    return verdicts, rows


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


def _dose_rows(spec: DetectabilitySpec, results: Sequence[SetResult]) -> Iterator[Row]:
    series: dict[str, dict[float, SetResult]] = {}
    for result in results:
        if result.images.dose is not None:
            series.setdefault(result.images.name, {})[result.images.dose] = result
    reference = series.pop(spec.reference_name, {})
    conditions = itertools.product(
        series.items(), enumerate(spec.observers), enumerate(results[0].sites)
    )
    for (name, test), (o, observer), (t, site) in conditions:
        if len(test) > 1:
            a, b = (
                {dose: r.evaluations(o)[t] for dose, r in by_dose.items()}
                for by_dose in (reference, test)
            )
            saving = dose_reduction(a, b, linear=spec.linear, confidence=spec.confidence)
            yield {"set": name, "observer": observer.name, "target": site.target.name} | vars(
                saving
            )


def _search_rows(keys: Row, search: Search) -> Iterator[tuple[str, Row]]:
    """Each with the name of its table."""
    sizes = {"absent": search.sizes[0], "present": 0 if search.inserted else search.sizes[1]}
    yield "search", keys | {name: getattr(search, name) for name in _SEARCH_FIELDS} | sizes
    curve = search.curve
    for index in np.unique(np.linspace(0, len(curve.fpf) - 1, _MOST_POINTS).astype(int)):
        point = {"fpf": curve.fpf[index], "tpf": curve.tpf[index]}
        yield "curves", keys | {"endpoint": search.endpoint} | point


def _mark_table(keys: Row, search: Search, searched: SearchedArea) -> pd.DataFrame:
    """A row for each signal, with its image's highest mark."""
    holders = np.repeat(range(len(search.lesions)), list(map(len, search.lesions)))
    lesions, marks = np.concatenate(search.lesions), search.marks[holders]
    places = np.hstack([lesions + searched.origin, marks + searched.origin])
    columns = dict(zip(("row", "column", "mark_row", "mark_column"), places.T, strict=True))
    own = {"image": searched.numbers[holders], **columns, "score": search.present_scores[holders]}
    return pd.DataFrame(keys | own)
