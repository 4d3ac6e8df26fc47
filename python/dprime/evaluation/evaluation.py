"""The result of evaluating an observer."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from dprime._statistics import normal
from dprime._support.arguments import Floats
from dprime.cases.dependence import Dependence
from dprime.evaluation.area import CHANCE, Area, Limits, binormal_area
from dprime.evaluation.judge import Premises, Status
from dprime.evaluation.pivots import Pivot, StudentPivot
from dprime.observers.level import RegionMean
from dprime.roc import Curve, Indices, curve, indices

Measure = Literal["d_prime", "area"]


def area_limits(area: Area, pivot: Pivot | StudentPivot, confidence: float) -> Limits:
    """Near chance, fitting gains more area than holding out loses. d' has no such bias."""
    value, low, high = area.limits(confidence)
    if isinstance(pivot, Pivot) and pivot.kind == "noncentral F":
        least = pivot.limit((1 - confidence) / 2)
        if (least / pivot.factor) ** 2 < pivot.channels * pivot.scale:  # what fitting alone gives
            low = min(low, binormal_area(least))
    return value, low, high


@dataclass(frozen=True, eq=False)
class Evaluation:
    """An observer's performance at a known place, as `evaluate` returns it.

    Attributes
    ----------
    d_prime : float
        The median-unbiased d'. It is NaN where the status says that it would mislead.
    low, high : float
        The limits of the confidence interval.
    status : str
        It is "ok" if no premise was found to fail. With "not normal", d' is approximate, and the
        area is the better guide. With "lower bound", the template was learnt from the images, and
        `high` is infinite. With "inverted", the classes differ against the signal, and with "dark
        target" they do so where it was only assumed to be bright. With "unlike the signal", they
        differ beside it about as much as on it.
    normal : bool
        False if the responses were found not to be normal, whatever the status.
    confidence : float
        The confidence of the intervals, between 0 and 1.
    region_mean : {"ignored", "seen"}
        Whether the observer saw each region's mean.
    area : float
        The ROC area, which assumes no distribution. It is the mean of the areas of the fitted and
        of the cross-validated scores.
    area_interval : tuple of float
        The limits of `area`.
    binormal_area : float
        The ROC area that d' implies for normal scores, Φ(d'/√2).
    empirical_area : float
        The ROC area of the cross-validated scores alone.
    correlation : float
        The correlation between neighbouring images, or within groups, that was allowed for.
    effective_absent, effective_present : float
        The number of independent images that each class is worth.
    inserted : bool
        Whether the signal was inserted into the absent images.
    places : int
        The number of places in each absent image that were used.
    absent_scores, present_scores : ndarray, shape (images,)
        Each image's score, from a template that was not trained on it.
    """

    d_prime: float
    low: float
    high: float
    status: Status
    normal: bool
    confidence: float
    region_mean: RegionMean
    area: float
    area_interval: tuple[float, float]
    binormal_area: float
    empirical_area: float
    correlation: float
    effective_absent: float
    effective_present: float
    inserted: bool
    places: int
    absent_scores: Floats = field(repr=False)
    present_scores: Floats = field(repr=False)
    influence: list[Floats] = field(repr=False)  # each class's parts of the error of d'
    dependence: Dependence = field(repr=False)
    pivot: Pivot | StudentPivot = field(repr=False)
    #: The variance of the mean difference, over what independent scores would give.
    inflation: float = field(repr=False)
    ranked: Area = field(repr=False)
    premises: Premises = field(repr=False)
    #: The difference in the signal's direction, in standard errors, or NaN if that is not known.
    polarity: float = field(repr=False)
    #: For weights that were fitted, the template and the mean difference that its channels saw.
    fitted: Floats | None = field(repr=False)

    @property
    def detected(self) -> bool:
        """Whether the signal itself was seen, and not its opposite."""
        seen = self.low > 0 or (not self.normal and self.area_interval[0] > CHANCE)
        seen = seen and self.status != "not seen"
        return seen and (self.status == "dark target" or not self.polarity < 0)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of absent images and, unless the signal was inserted, of present ones."""
        return (len(self.absent_scores), len(self.present_scores))[: 2 - self.inserted]

    def limits(self, measure: Measure, confidence: float) -> Limits:
        """Returns the estimate with its lower and upper limits, at any confidence.

        Parameters
        ----------
        measure : {"d_prime", "area"}
            The quantity.
        confidence : float
            The confidence of the intervals, between 0 and 1.
        """
        if measure == "area":
            return area_limits(self.ranked, self.pivot, confidence)
        return self.pivot.d_prime, *self.pivot.interval(confidence)

    def indices(self) -> Indices:
        """SNR_a, the area, d_a and the SD ratio of the scores, with intervals."""
        confidence = normal.widened(self.confidence, self.score_inflation)
        return indices(
            present=self.present_scores, absent=self.absent_scores, confidence=confidence
        )

    @property
    def score_inflation(self) -> float:
        """The inflation of the scores as they are, without help from pairing or further places."""
        effective = self.effective_absent, self.effective_present
        apart = sum(1 / each for each in effective[: len(self.sizes)])
        return max(self.inflation, apart / sum(1 / size for size in self.sizes))

    def curve(self) -> Curve:
        """The scores' empirical ROC curve."""
        return curve(present=self.present_scores, absent=self.absent_scores)
