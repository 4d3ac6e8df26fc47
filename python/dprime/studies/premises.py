"""What the checks of the user's images found, for a report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dprime.cases import Cases
from dprime.cases.soundness import listed
from dprime.evaluation import Evaluation

LOWER_BOUND = (
    "The model's template was learnt from the images, so its results are lower bounds; give the "
    "signal's diameter to measure them."
)


@dataclass(frozen=True)
class Checks:
    """For one target in one set. `level` is the present regions' mean less the absent ones'."""

    level: float | None
    mean_ignored: bool
    correlation: float
    effective_share: float
    reordered: bool
    repeats: bool
    shared_backgrounds: bool
    places: int
    places_offered: int
    outliers: str


def checks(cases: Cases, evaluations: Sequence[Evaluation]) -> Checks:
    structure, first = cases.dependence.structure, evaluations[0]
    means = [each.summary.means.mean() for each in cases.classes]
    outliers = [
        f"{side} {listed(np.array([row['slice'] for row in rows]))}"
        for side, regions in zip(("absent", "present"), cases.classes, strict=False)
        if (rows := regions.outliers())
    ]
    return Checks(
        level=None if cases.inserted else float(means[1] - means[0]),
        mean_ignored=first.region_mean == "ignored",
        correlation=max(each.correlation for each in evaluations),
        effective_share=min(each.effective_absent for each in evaluations) / len(cases.absent),
        reordered=len(structure.orders) > 1,
        repeats=structure.found_groups,
        shared_backgrounds=structure.clusters is not None,
        places=first.places,
        places_offered=1 + len(cases.spare),
        outliers=" and ".join(outliers),
    )


def premises(found: Mapping[str, Checks]) -> list[str]:
    """One sentence for each premise, from the checks of each named part of a study."""

    def where(test: Callable[[Checks], object], text: str) -> str:
        names = [name for name, each in found.items() if test(each)]
        more = f" and {len(names) - 1} more" if len(names) > 1 else ""
        return f" {text} (for {names[0]}{more})." if names else ""

    every = list(found.values())
    level = "Level: the signal is inserted, so the classes cannot differ in level."
    if levels := [each.level for each in every if each.level is not None]:
        mean = "ignore" if every[0].mean_ignored else "see"
        level = (
            f"Level: the observers {mean} each region's mean, which differs between the classes by "
            f"up to {max(map(abs, levels)):.3g}."
        )
    worst = min(every, key=lambda each: each.effective_share)
    dependence = (
        where(lambda each: each.repeats, "Some images share noise in groups, as repeats do")
        + where(lambda each: each.reordered, "Correlated images are out of order")
        + where(lambda each: each.shared_backgrounds, "The classes share their backgrounds")
        + where(
            lambda each: each is worst and each.effective_share < 1,
            f"Images correlate at up to {worst.correlation:.2f}, and count as "
            f"{worst.effective_share:.0%} of their number",
        )
    )
    stray = next((each.outliers for each in every if each.outliers), "")
    sentences = [
        level,
        f"Independence:{dependence} The intervals allow for this."
        if dependence
        else "Independence: no images were found to share noise.",
        "Stray images: none is blank, padded, in both classes, or far enough from the rest to "
        "decide a result."
        + where(lambda each: each.outliers, f"The mean or SD is unusual in {stray}"),
    ]
    if (most := max(each.places_offered for each in every)) > 1:
        fewest = min(each.places for each in every)
        sentences.append(
            f"Absent places: of up to {most} in each image, at least {fewest} had the target's own "
            "noise, and were used."
        )
    return sentences
