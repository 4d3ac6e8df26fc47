"""The result of a search."""

import math
from dataclasses import dataclass, field

from scipy.special import stdtrit

from dprime._arguments import Array, Floats
from dprime.evaluation.evaluation import Evaluation, Limits, Measure
from dprime.evaluation.searching.task import Endpoint
from dprime.observers.level import RegionMean
from dprime.roc import Curve, localization


@dataclass(frozen=True, eq=False)
class Search:
    """`area` is the LROC or the EFROC area, as `endpoint` says, and lies from `low` to `high`.

    `located` is the fraction of the signals that lie within `radius` pixels of their image's
    highest mark or, in an image with k signals, of one of its k highest. `marks` has the (row,
    column) of each present image's highest mark, and `lesions` the true places.

    `status` is "ok", or says as for `evaluate` that the classes do not differ by the signal.
    `known_place` is that evaluation, on regions about the lesions of the first 200 images.
    `background_subtracted` says whether the absent images' mean had a pattern, and was taken off.
    `searched` is the number of places in an image.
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
    #: The number of independent right or wrong answers that the present images are worth.
    effective_trials: float
    curve: Curve = field(repr=False)
    template: Floats = field(repr=False)
    absent_scores: Floats = field(repr=False)
    present_scores: Floats = field(repr=False)
    marks: Floats = field(repr=False)
    lesions: list[Floats] = field(repr=False)
    known_place: Evaluation = field(repr=False)
    influence: Floats = field(repr=False)  # of each image on the area, absent first
    groups: list[Array] | None = field(repr=False)

    fitted = None

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of absent images and, unless the signal was inserted, of present ones."""
        return (len(self.absent_scores), len(self.present_scores))[: 2 - self.inserted]

    @property
    def variance(self) -> float:
        return self.se**2

    @property
    def chance(self) -> float:
        """At most what an observer who sees no signal scores."""
        within = math.pi * self.radius**2 / self.searched
        return min(0.5, within if self.endpoint == "efroc" else within / 2)

    @property
    def detected(self) -> bool:
        return self.low > self.chance

    def limits(self, measure: Measure, confidence: float) -> Limits:
        return _for_a_difference(self.area, self.se, self.effective_trials, confidence)

    def planned(self, count: int, area: float, confidence: float) -> Limits:
        """The typical limits from `count` images a class, if the true area is `area`."""
        growth = count * sum(1 / size for size in self.sizes) / len(self.sizes)
        trials, spread = self.effective_trials * growth, self.area * (1 - self.area)
        # As a share of a proportion's variance, which a study that is near 0 or 1 cannot show.
        share = (
            self.variance / spread / growth if self.effective_trials * spread > 4 else 1 / trials
        )
        se = math.sqrt(share * area * (1 - area))
        return _for_a_difference(area, se, trials, confidence)


def _for_a_difference(area: float, se: float, trials: float, confidence: float) -> Limits:
    """Near 0 or 1, an area's own limits make a difference's too wide, and plain ones too narrow."""
    low, high = localization.limits(area, se, trials, confidence)
    reach = se * float(stdtrit(max(2, trials - 1), (1 + confidence) / 2))
    return area, (low + area - reach) / 2, (high + area + reach) / 2
