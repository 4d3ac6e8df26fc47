"""d' with its interval, from images."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from dprime import _arguments as check
from dprime import _normal
from dprime._arguments import Floats
from dprime.cases import Cases
from dprime.display import Display
from dprime.evaluation.estimate import estimate
from dprime.evaluation.pivots import Pivot
from dprime.evaluation.reading import read
from dprime.evaluation.task import Task
from dprime.machine import default_threads, thread_count
from dprime.noise.white import normals
from dprime.observers import Observer
from dprime.observers.own import as_observer
from dprime.roc import Curve, Indices, curve, delong, indices
from dprime.seeds import Stream


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`d_prime` is median-unbiased, and `area` is Φ(d'/√2).

    The scores come from templates that were not trained on the image scored. Their
    `empirical_area` assumes no distribution; `agrees` is false if it and `area` each lie outside
    the other's interval. `correlation` is that allowed for between neighbouring images, or within
    groups, and leaves the `effective` numbers of images.
    """

    d_prime: float
    low: float
    high: float
    confidence: float
    empirical_area: float
    agrees: bool
    correlation: float
    effective_absent: float
    effective_present: float
    inserted: bool
    absent_scores: Floats = dataclasses.field(repr=False)
    present_scores: Floats = dataclasses.field(repr=False)
    influence: Floats = dataclasses.field(repr=False)  # of each image on the estimate, absent first
    pivot: Pivot = dataclasses.field(repr=False)

    @property
    def area(self) -> float:
        return _normal.cdf(self.d_prime / math.sqrt(2))

    @property
    def area_interval(self) -> tuple[float, float]:
        return _normal.cdf(self.low / math.sqrt(2)), _normal.cdf(self.high / math.sqrt(2))

    @property
    def inflation(self) -> float:
        """The variance of the mean difference, over what independent scores would give."""
        return self.pivot.scale / sum(1 / size for size in self.sizes)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of absent images and, unless the signal was inserted, of present ones."""
        return (len(self.absent_scores), len(self.present_scores))[: 2 - self.inserted]

    def indices(self) -> Indices:
        """SNR_a, the area, d_a and the SD ratio of the scores, with intervals."""
        confidence = _normal.widened(self.confidence, self.inflation)
        return indices(
            present=self.present_scores, absent=self.absent_scores, confidence=confidence
        )

    def curve(self) -> Curve:
        """The scores' empirical ROC curve."""
        return curve(present=self.present_scores, absent=self.absent_scores)


def evaluate(
    observer: Any,
    *,
    absent: ArrayLike,
    present: ArrayLike | None = None,
    signal: ArrayLike | None = None,
    display: Display | None = None,
    groups: Any = None,
    confidence: float = 0.95,
    seed: int = 0,
    threads: int | None = None,
) -> Evaluation:
    """The observer's d' on stacks of regions, with an interval that is exact for normal responses.

    `observer` is an `Observer`, a 2-D template, a function from regions to scores, or an estimator
    with `fit` and `decision_function`, which is cross-validated.

    With `present`, the signal is measured on those images, and `signal` only shapes a template;
    without `signal` a template is cross-validated. With `absent` alone, `signal` is inserted, which
    cannot judge a nonlinear reconstruction or denoiser.

    Keep images in scan order: correlation between neighbours is measured and allowed for. `groups`
    labels images that share noise in any other way, as {"absent": labels, "present": labels} or as
    one sequence that serves both. `seed` draws the internal noise.

    >>> import dprime as dp
    >>> images, disk = dp.noise.white(400, 16, seed=1), dp.signals.disk(16, 4, amplitude=0.5)
    >>> found = evaluate(dp.NPW(), absent=images[:200], present=images[200:] + disk, signal=disk)
    >>> found.low < 0.5 * 12**0.5 < found.high
    True
    """
    check.fraction("confidence", confidence)
    task = Task.of(Cases.from_arrays(absent, present, groups), signal, display)
    with default_threads(thread_count(threads)):
        return evaluate_task(as_observer(observer), task, confidence, check.seed_value(seed))


def evaluate_task(observer: Observer, task: Task, confidence: float, seed: int) -> Evaluation:
    reading = read(observer, task, seed)
    pivot, influence = estimate(
        reading.responses, reading.combination, reading.dependence, reading.training_noise
    )
    scores = list(reading.scores)
    if reading.combination.decision_noise:
        spread = math.sqrt((pivot.factor**-2 - 1) * sum(of.var(ddof=1) for of in scores) / 2)
        for side, of in enumerate(scores):
            within = normals(len(of), seed=seed, stream=Stream.DECISION_NOISE, start=side)
            scores[side] = of + spread * within

    d_prime, (low, high) = pivot.limit(0.5), pivot.interval(confidence)
    inflation = pivot.scale / sum(1 / len(of) for of in task.cases.classes)
    ranked = delong(
        present=scores[1], absent=scores[0], confidence=_normal.widened(confidence, inflation)
    )
    as_d = [math.sqrt(2) * _normal.quantile(a) for a in (ranked.area, ranked.low, ranked.high)]
    of_mean = reading.dependence.of_mean
    return Evaluation(
        d_prime=d_prime,
        low=low,
        high=high,
        confidence=confidence,
        empirical_area=ranked.area,
        agrees=low <= as_d[0] <= high or as_d[1] <= d_prime <= as_d[2],
        correlation=reading.dependence.correlation,
        effective_absent=len(scores[0]) / of_mean[0],
        effective_present=len(scores[1]) / of_mean[-1],
        inserted=task.cases.inserted,
        absent_scores=scores[0],
        present_scores=scores[1],
        influence=influence,
        pivot=pivot,
    )
