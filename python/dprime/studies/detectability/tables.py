"""From evaluations to the tables of d', comparisons and dose reduction."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipy.special import stdtrit

from dprime._arguments import Array, Floats
from dprime._messages import concerning
from dprime.evaluation import (
    Evaluation,
    compare,
    dose_reduction,
    images_for_precision,
    images_for_verdict,
    overall_verdict,
)
from dprime.specs.kinds.detectability import DetectabilitySpec, ImageSet
from dprime.studies.detectability import sentences
from dprime.studies.detectability.targets import Site
from dprime.studies.study import Findings, Row, interval, tables_of


@dataclass(frozen=True, eq=False)
class Measured:
    """One target in one set, with an evaluation for each observer and the rest for each class."""

    evaluations: list[Evaluation]
    contrasts: list[Floats]
    outliers: list[list[Row]]
    picture: Array


@dataclass(frozen=True, eq=False)
class SetOutput:
    picture: Array
    targets: list[Measured]


class SetResult(NamedTuple):
    images: ImageSet
    sites: list[Site]
    output: SetOutput

    @property
    def targets(self) -> list[tuple[Site, Measured]]:
        return list(zip(self.sites, self.output.targets, strict=True))

    def evaluations(self, observer: int) -> list[Evaluation]:
        return [each.evaluations[observer] for each in self.output.targets]

    @property
    def keys(self) -> Row:
        return {"set": self.images.name, "dose": self.images.dose or math.nan}


def findings(spec: DetectabilitySpec, results: Sequence[SetResult]) -> Findings:
    verdicts, comparisons = _compared(spec, results)
    rows = {
        "verdicts": verdicts,
        "comparisons": comparisons,
        "dose_reduction": list(_dose_rows(spec, results)),
        "detectability": [row for each in results for row in _detectability_rows(spec, each)],
        "targets": [row for each in results for row in _target_rows(spec, each)],
        "outliers": [row for each in results for row in _outlier_rows(each)],
    }
    tables, pictures = tables_of(rows), {}
    for index, result in enumerate(results):
        pictures[f"picture_{index}"] = result.output.picture
        pictures |= {f"region_{index}_{t}": m.picture for t, m in enumerate(result.output.targets)}
    return Findings(tables, sentences.summary(spec, tables), sentences.conventions(spec), pictures)


def _detectability_rows(spec: DetectabilitySpec, result: SetResult) -> Iterator[Row]:
    for site, measured in result.targets:
        for observer, found in zip(spec.observers, measured.evaluations, strict=True):
            row = result.keys | {
                "target": site.target.name,
                "observer": observer.name,
                "diameter": site.target.diameter,
                "diameter_mm": site.diameter_mm,
                "d_prime": found.d_prime,
                "low": found.low,
                "high": found.high,
                "area": found.area,
                "area_low": found.area_interval[0],
                "area_high": found.area_interval[1],
                "empirical_area": found.empirical_area,
                "agrees": found.agrees,
                "absent": found.sizes[0],
                "present": 0 if found.inserted else found.sizes[1],
                "correlation": found.correlation,
                "effective_absent": found.effective_absent,
                "effective_present": 0.0 if found.inserted else found.effective_present,
                "images_for_precision": _count(images_for_precision(found, spec.precision)),
            }
            # Only a linear observer's d' is in proportion to the contrast.
            if spec.inserted and spec.display is None and observer.linear:
                scale = spec.criterion * abs(site.contrast)
                ends = {
                    "threshold": found.d_prime,
                    "threshold_low": found.high,
                    "threshold_high": found.low,
                }
                row |= {key: scale / d if d > 0 else math.inf for key, d in ends.items()}
            yield row


def _count(images: int | None) -> float:
    return math.inf if images is None else float(images)


def _target_rows(spec: DetectabilitySpec, result: SetResult) -> Iterator[Row]:
    for site, measured in result.targets:
        place = [*site.center, *site.cuts[0].corners[0]] if site.center else [math.nan] * 4
        row = result.keys | {
            "target": site.target.name,
            "row": place[0],
            "column": place[1],
            "diameter": site.target.diameter,
            "top": place[2],
            "left": place[3],
            "region": len(site.profile),
            "nominal_contrast": site.contrast,
        }
        if not spec.inserted:
            (y, x), found = measured.contrasts, measured.evaluations[0]
            se = math.sqrt(
                x.var(ddof=1) / found.effective_present + y.var(ddof=1) / found.effective_absent
            )
            reach = se * float(stdtrit(found.pivot.df, (1 + spec.confidence) / 2))
            row |= interval("measured_contrast", float(x.mean() - y.mean()), reach)
        yield row


def _outlier_rows(result: SetResult) -> Iterator[Row]:
    for site, measured in result.targets:
        for side, outliers in zip(("absent", "present"), measured.outliers, strict=False):
            keys = result.keys | {"target": site.target.name, "class": side}
            yield from (keys | each for each in outliers)


def _compared(spec: DetectabilitySpec, results: Sequence[SetResult]) -> tuple[list[Row], list[Row]]:
    """Each set against the reference at its dose, or against the reference's only set."""
    references = {r.images.dose: r for r in results if r.images.name == spec.reference_name}
    only = next(iter(references.values())) if len(references) == 1 else None
    verdicts, rows = [], []
    for (o, observer), result in itertools.product(enumerate(spec.observers), results):
        reference = references.get(result.images.dose, only)
        if reference is None or result.images.name == spec.reference_name:
            continue
        keys = result.keys | {"reference": reference.images.label, "observer": observer.name}
        with concerning(f"sets {reference.images.label!r} and {result.images.label!r}"):
            comparisons = [
                compare(a, b, paired=spec.paired, margin=spec.margin)
                for a, b in zip(reference.evaluations(o), result.evaluations(o), strict=True)
            ]
        needs = [_count(images_for_verdict(each, power=spec.power)) for each in comparisons]
        for site, each, need in zip(result.sites, comparisons, needs, strict=True):
            found = {key: getattr(each, key) for key in ("difference", "low", "high", "verdict")}
            rows.append(keys | {"target": site.target.name} | found | {"images_needed": need})
        # One target shown inferior decides the study; otherwise every target must be decided.
        losses = [
            _count(images_for_verdict(each.among(len(comparisons)), power=spec.power))
            for each in comparisons
            if each.difference < -spec.margin
        ]
        need = min(losses) if losses else max(needs)
        verdicts.append(keys | {"verdict": overall_verdict(comparisons), "images_needed": need})
    return verdicts, rows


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
                {dose: r.evaluations(o)[t] for dose, r in of.items()} for of in (reference, test)
            )
            found = dose_reduction(a, b, confidence=spec.confidence)
            yield {"set": name, "observer": observer.name, "target": site.target.name} | vars(found)
