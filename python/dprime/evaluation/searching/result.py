"""The result of a search."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from dprime._statistics.student import StandardError
from dprime._support.arguments import Floats
from dprime.cases.dependence import Dependence
from dprime.evaluation.area import CHANCE, Limits
from dprime.evaluation.evaluation import Evaluation, Measure
from dprime.evaluation.searching.task import Endpoint
from dprime.observers.level import RegionMean
from dprime.roc import Curve, localization

_FEW_FAILURES = 4


@dataclass(frozen=True, eq=False)
class Search:
    """An observer's performance in a search, as `search` returns it.

    Attributes
    ----------
    area : float
        The LROC or the EFROC area.
    se : float
        The standard error.
    low, high : float
        The limits of the confidence interval.
    located : float
        The fraction of the signals that lie within `radius` of their image's highest mark or, in an
        image with k signals, of one of its k highest.
    endpoint : {"lroc", "efroc"}
        Which area it is.
    status : str
        It is "ok", or says as in an `Evaluation` that the classes do not differ by the signal.
    confidence : float
        The confidence of the intervals, between 0 and 1.
    radius : float
        The distance in pixels within which a mark is right.
    searched : int
        The number of places in an image.
    region_mean : {"ignored", "seen"}
        Whether the observer saw the mean under its template.
    background_subtracted : bool
        Whether the absent images' mean had a pattern, and was taken off.
    inserted : bool
        Whether the signal was inserted into the absent images.
    correlation : float
        The correlation between images that was allowed for.
    effective_trials : float
        The number of independent right or wrong answers that the present images are worth.
    curve : roc.Curve
        The LROC or EFROC curve.
    marks : ndarray, shape (images, 2)
        The (row, column) of each present image's highest mark.
    lesions : list of ndarray
        The true places in each present image.
    known_place : Evaluation
        The result if the observer is told the place, on the first 200 images.
    """

    area: float
    se: float
    low: float
    high: float
    located: float
    endpoint: Endpoint
    status: str
    confidence: float
    radius: float
    searched: int
    region_mean: RegionMean
    background_subtracted: bool
    inserted: bool
    correlation: float
    effective_trials: float
    curve: Curve = field(repr=False)
    template: Floats = field(repr=False)
    absent_scores: Floats = field(repr=False)
    present_scores: Floats = field(repr=False)
    marks: Floats = field(repr=False)
    lesions: list[Floats] = field(repr=False)
    known_place: Evaluation = field(repr=False)
    influence: list[Floats] = field(repr=False)  # each class's parts of the area's error
    dependence: Dependence = field(repr=False)

    fitted = None

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of absent images and, unless the signal was inserted, of present ones."""
        return (len(self.absent_scores), len(self.present_scores))[: 2 - self.inserted]

    @property
    def chance(self) -> float:
        """At most what an observer who sees no signal scores."""
        within = math.pi * self.radius**2 / self.searched
        return min(CHANCE, within if self.endpoint == "efroc" else within / 2)

    @property
    def detected(self) -> bool:
        return self.low > self.chance and self.status != "not seen"

    def limits(self, measure: Measure, confidence: float) -> Limits:
        """Returns the area with the limits that a difference between two searches is built from.

        Parameters
        ----------
        measure : str
            It is not used, since a search has only its area.
        confidence : float
            The confidence of the intervals, between 0 and 1.
        """
        return _for_a_difference(self.area, self.se, self.effective_trials, confidence)

    def planned(self, count: int, area: float, confidence: float) -> Limits:
        """Returns the same for a study of another size, as they would typically be.

        Parameters
        ----------
        count : int
            The number of images in each class.
        area : float
            The true area to suppose.
        confidence : float
            The confidence of the intervals, between 0 and 1.
        """
        growth = count * sum(1 / size for size in self.sizes) / len(self.sizes)
        trials, spread = self.effective_trials * growth, self.area * (1 - self.area)
        # As a share of a proportion's variance, which a study that is near 0 or 1 cannot show.
        share = (
            self.se**2 / spread / growth
            if self.effective_trials * spread > _FEW_FAILURES
            else 1 / trials
        )
        se = math.sqrt(share * area * (1 - area))
        return _for_a_difference(area, se, trials, confidence)


def _for_a_difference(area: float, se: float, trials: float, confidence: float) -> Limits:
    """Near 0 or 1, an area's own limits make a difference's too wide, and plain ones too narrow."""
    low, high = localization.limits(area, se, trials, confidence)
    reach = StandardError(se, max(2, trials - 1)).reach(confidence)
    return area, (low + area - reach) / 2, (high + area + reach) / 2
