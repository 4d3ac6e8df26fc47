"""What the checks of the user's images found, for a report."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from dprime.cases.strays import listed
from dprime.evaluation import Evaluation

LOWER_BOUND = (
    "The model's template was learnt from the images, so its results are lower bounds; give the "
    "signal's diameter to measure them."
)


def premises(parts: Mapping[str, Sequence[Evaluation]]) -> list[str]:
    """One sentence for each premise, from the evaluations in each named part of a study."""

    def where(test: Callable[[Evaluation], object], text: str) -> str:
        names = [name for name, evaluations in parts.items() if any(map(test, evaluations))]
        more = f" and {len(names) - 1} more" if len(names) > 1 else ""
        return f" {text} (for {names[0]}{more})." if names else ""

    every = [evaluation for evaluations in parts.values() for evaluation in evaluations]
    worst = min(every, key=_effective_share)
    dependence = (
        where(lambda e: e.premises.repeats, "Some images share noise in groups, as repeats do")
        + where(lambda e: e.premises.reordered, "Correlated images are out of order")
        + where(lambda e: e.premises.shared_backgrounds, "The classes share their backgrounds")
        + where(
            lambda e: e is worst and _effective_share(e) < 1,
            f"Images correlate{_at(worst.correlation)}, and count as "
            f"{_effective_share(worst):.0%} of their number",
        )
    )
    first = next(filter(None, map(_outliers, every)), "")
    unusual = where(_outliers, f"The mean or SD is unusual in {first}")
    not_normal = where(lambda e: not e.normal, "The responses are not normal")
    sentences = [
        _level(every),
        f"Independence:{dependence} The intervals allow for this."
        if dependence
        else "Independence: no images were found to share noise.",
        f"Distribution:{not_normal} Their d' is approximate, and the ROC area is not."
        if not_normal
        else "Distribution: no responses were found to depart from a normal one.",
        f"Stray images: none is blank, padded, in both classes, or apart from the rest.{unusual}",
    ]
    if (most := max(evaluation.premises.places_offered for evaluation in every)) > 1:
        fewest = min(evaluation.places for evaluation in every)
        sentences.append(
            f"Absent places: of up to {most} in each image, at least {fewest} had the target's own "
            "noise, and were used."
        )
    return sentences


def _at(correlation: float) -> str:
    return "" if np.isnan(correlation) else f" at up to {correlation:.2f}"


def _effective_share(evaluation: Evaluation) -> float:
    return evaluation.effective_absent / evaluation.sizes[0]


def _level(every: Sequence[Evaluation]) -> str:
    levels = [abs(e.premises.level) for e in every if e.premises.level is not None]
    if not levels:
        return "Level: the signal is inserted, so the classes cannot differ in level."
    mean = "ignore" if every[0].region_mean == "ignored" else "see"
    return (
        f"Level: the observers {mean} each region's mean, which differs between the classes by up "
        f"to {max(levels):.3g}."
    )


def _outliers(evaluation: Evaluation) -> str:
    return " and ".join(
        f"{side} {listed(np.array([row['slice'] for row in rows]))}"
        for side, rows in zip(("absent", "present"), evaluation.premises.outliers, strict=False)
        if rows
    )
