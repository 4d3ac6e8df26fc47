"""From evaluations and searches to a study's tables, pictures and sentences."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from dprime._statistics.student import StandardError
from dprime._support.arguments import Array
from dprime.evaluation import (
    Search,
    images_for_precision,
)
from dprime.sources.volumes import class_volumes, volume_of, voxel_of
from dprime.specs.kinds.detectability import DetectabilitySpec
from dprime.studies.detectability import headlines, sentences
from dprime.studies.detectability.outputs import MeasuredTarget, SetResult
from dprime.studies.detectability.placing import center_of
from dprime.studies.detectability.search import SearchedArea
from dprime.studies.detectability.verdicts import (
    compared,
    dose_rows,
    images_or_infinity,
    strength_rows,
)
from dprime.studies.premises import premises
from dprime.studies.privacy import only_regions
from dprime.studies.study import Findings, Row, interval, tables_of

_SEARCH_FIELDS = (
    *("endpoint", "area", "low", "high", "located", "status", "radius", "searched"),
    *("background_subtracted", "region_mean", "correlation"),
)
_MOST_POINTS = 400


def findings(spec: DetectabilitySpec, results: Sequence[SetResult]) -> Findings:
    verdicts, comparisons = compared(spec, results)
    rows = {
        "targets": [row for result in results for row in _target_rows(spec, result)],
        "unseen": list(_unseen(spec, results)),
        "outliers": [row for result in results for row in _outlier_rows(result)],
    }
    own = (_search_tables if spec.search else _known_place_tables)(spec, results)
    tables = (
        tables_of(
            {
                "verdicts": verdicts,
                "comparisons": comparisons,
                "best_strength": list(strength_rows(spec, results)),
            }
        )
        | own
        | tables_of(rows)
    )
    pictures = {}
    for index, result in enumerate(results):
        pictures[f"picture_{index}"] = _shown_picture(result)
        if result.output.map is not None:
            pictures[f"map_{index}"] = result.output.map
        if searched := result.output.targets[0].searched:
            pictures[f"example_numbers_{index}"] = searched.example_numbers
            pictures |= {f"examples_{index}": searched.examples, f"origin_{index}": searched.origin}
        pictures |= {f"spare_{index}": spare} if len(spare := result.output.spare) else {}
        pictures |= {f"region_{index}_{t}": m.picture for t, m in enumerate(result.output.targets)}
        for t, measured in enumerate(result.output.targets):
            if measured.frame is not None:
                pictures[f"frame_{index}_{t}"] = measured.frame
                pictures |= {f"plane_{index}_{t}_{n}": p for n, p in enumerate(measured.planes)}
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
        tables,
        headlines.summary(spec, tables),
        conventions,
        pictures,
        premises(checked),
        grid=headlines.grid(spec, tables),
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
    return tables_of({"dose_reduction": list(dose_rows(spec, results)), "detectability": rows})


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


def _unseen(spec: DetectabilitySpec, results: Sequence[SetResult]) -> Iterator[Row]:
    """For each target that no set shows, or that lies off its centre, where the classes differ."""
    ranked = sorted(
        results, key=lambda r: (r.images.name != spec.reference_name, -(r.images.dose or 0))
    )
    axes = ("slice", "row", "column")[0 if spec.volumetric else 1 :]
    for index, site in enumerate([] if spec.inserted else ranked[0].sites):
        measured = [result.output.targets[index] for result in ranked]
        unseen = not any(map(_shows, measured))
        off = [result for result, own in zip(ranked, measured, strict=True) if own.differs_at]
        for result in ranked[:1] if unseen else off[:1]:
            place = result.elsewhere(result.sites[index]) if site.center else None
            where = dict(zip(axes, map(float, place or [math.nan] * len(axes)), strict=True))
            yield result.keys | {"target": site.target.name, **where, "seen": not unseen}


def _shows(measured: MeasuredTarget) -> bool:
    if measured.searches:
        return measured.searches[0].detected or measured.searches[0].status != "ok"
    first = measured.evaluations[0]
    return not (first.low <= 0 <= first.high or first.status == "unlike the signal")


def _detectability_rows(spec: DetectabilitySpec, result: SetResult) -> Iterator[Row]:
    for site, measured in result.targets:
        for observer, evaluation in zip(spec.observers, measured.evaluations, strict=True):
            row = result.keys | {
                "target": site.target.name,
                "observer": observer.name,
                "diameter": site.target.diameter,
                "diameter_mm": site.diameter_mm,
                "contrast": site.contrast,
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
                "images_for_precision": images_or_infinity(
                    images_for_precision(evaluation, spec.precision)
                ),
            }
            # Only a linear observer's d' is in proportion to the contrast.
            if spec.inserted and observer.linear and not (spec.display or spec.from_twins):
                scale = spec.criterion * abs(site.contrast)
                ends = {
                    "threshold": evaluation.d_prime,
                    "threshold_low": evaluation.high,
                    "threshold_high": evaluation.low,
                }
                row |= {key: scale / d if d > 0 else math.inf for key, d in ends.items()}
            yield row


def _target_rows(spec: DetectabilitySpec, result: SetResult) -> Iterator[Row]:
    for site, measured in result.targets:
        place = [*site.center, *site.cuts[0].corners[0][-2:]] if site.center else [math.nan] * 4
        row = result.keys | {
            "target": site.target.name,
            **(
                {"slice": center_of(site)[0] if site.center else math.nan}
                if spec.volumetric
                else {}
            ),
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
        if measured.kept:
            row |= dict(zip(("contrast_kept", "low", "high"), measured.kept, strict=True))
            row["one_to_a_call"] = measured.one_to_a_call
        yield row


def _outlier_rows(result: SetResult) -> Iterator[Row]:
    for site, measured in result.targets:
        classes = measured.evaluations[0].premises.outliers
        for side, outliers in zip(("absent", "present"), classes, strict=False):
            keys = result.keys | {"target": site.target.name, "class": side}
            yield from (keys | outlier for outlier in outliers)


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
