"""The result of evaluating an observer."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal

from dprime._statistics import normal
from dprime._support.arguments import Array, Floats
from dprime.evaluation.pivots import Pivot
from dprime.observers.level import RegionMean
from dprime.roc import Curve, Indices, curve, indices

Status = Literal["ok", "lower bound", "inverted", "dark target", "unlike the signal", "not normal"]
#: The statuses of classes that do not differ by the signal that was expected.
NOT_THE_SIGNAL = ("inverted", "dark target", "unlike the signal")

Measure = Literal["d_prime", "area"]
#: A value, and its lower and upper limit.
Limits = tuple[float, float, float]


def area_of(d_prime: float) -> float:
    return normal.cdf(d_prime / math.sqrt(2))


def limits_of(pivot: Pivot, measure: Measure, confidence: float) -> Limits:
    value, low, high = map(
        area_of if measure == "area" else float, (pivot.limit(0.5), *pivot.interval(confidence))
    )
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
        It is "ok" if no premise was found to fail. With "lower bound", the template was learnt from
        the images, and `high` is infinite. With "inverted", the classes differ against the signal,
        and with "dark target" they do so where it was only assumed to be bright. With "unlike the
        signal", they differ mostly by something else. With "not normal", d' does not give the ROC
        area of these scores, so `area` is the empirical one.
    confidence : float
        The confidence of the intervals, between 0 and 1.
    region_mean : {"ignored", "seen"}
        Whether the observer saw each region's mean.
    area : float
        The ROC area that d' implies, Φ(d'/√2).
    area_interval : tuple of float
        The limits of `area`.
    empirical_area : float
        The ROC area of the scores, which assumes no distribution.
    agrees : bool
        False if the two areas each lie outside the other's interval.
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
    confidence: float
    region_mean: RegionMean
    area: float
    area_interval: tuple[float, float]
    empirical_area: float
    agrees: bool
    correlation: float
    effective_absent: float
    effective_present: float
    inserted: bool
    places: int
    absent_scores: Floats = field(repr=False)
    present_scores: Floats = field(repr=False)
    influence: Floats = field(repr=False)  # of each image on the estimate, absent first
    groups: list[Array] | None = field(repr=False)  # given or found, in each class
    pivot: Pivot = field(repr=False)
    #: The difference in the signal's direction, in standard errors, or NaN if that is not known.
    polarity: float = field(repr=False)
    #: For weights that were fitted, the template and the mean difference that its channels saw.
    fitted: Floats | None = field(repr=False)

    @property
    def detected(self) -> bool:
        """Whether the signal itself was seen, and not its opposite."""
        return self.low > 0 and (self.status == "dark target" or not self.polarity < 0)

    @property
    def inflation(self) -> float:
        """The variance of the mean difference, over what independent scores would give."""
        return self.pivot.scale / sum(1 / size for size in self.sizes)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of absent images and, unless the signal was inserted, of present ones."""
        return (len(self.absent_scores), len(self.present_scores))[: 2 - self.inserted]

    @property
    def variance(self) -> float:
        """Of the estimate, before internal noise."""
        return (self.pivot.standard_error(self.pivot.limit(0.5)) / self.pivot.factor) ** 2

    def limits(self, measure: Measure, confidence: float) -> Limits:
        """Returns the estimate with its lower and upper limits, at any confidence.

        Parameters
        ----------
        measure : {"d_prime", "area"}
            The quantity.
        confidence : float
            The confidence of the intervals, between 0 and 1.
        """
        return limits_of(self.pivot, measure, confidence)

    def indices(self) -> Indices:
        """SNR_a, the area, d_a and the SD ratio of the scores, with intervals."""
        confidence = normal.widened(self.confidence, self.score_inflation)
        return indices(
            present=self.present_scores, absent=self.absent_scores, confidence=confidence
        )

    @property
    def score_inflation(self) -> float:
        """The same for the scores as they are, without help from pairing or further places."""
        effective = self.effective_absent, self.effective_present
        apart = sum(1 / each for each in effective[: len(self.sizes)])
        return max(self.inflation, apart / sum(1 / size for size in self.sizes))

    def curve(self) -> Curve:
        """The scores' empirical ROC curve."""
        return curve(present=self.present_scores, absent=self.absent_scores)
