"""Whether an estimate is one of the signal, and what a report should say of its premises."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import fdtrc

from dprime._statistics import normal
from dprime._statistics.sums import mean_covariance, median, robust_sd, unit_of
from dprime._support.arguments import Floats
from dprime.cases import Cases
from dprime.cases.correlation import Serial, serial_inflation
from dprime.cases.dependence import Dependence
from dprime.cases.strays import REFUSED_GAP, past_a_gap, refuse_images
from dprime.errors import PremiseError
from dprime.evaluation.estimate import Estimate
from dprime.evaluation.pivots import Pivot
from dprime.evaluation.probes import differs_beside
from dprime.evaluation.respond import Linear, Reading
from dprime.evaluation.task import Task
from dprime.observers import Observer
from dprime.pixels.stacks import correlate

Status = Literal[
    "ok",
    "not normal",
    "lower bound",
    "inverted",
    "dark target",
    "unlike the signal",
    "not seen",
    "finer than a grey",
]
#: The statuses of classes that do not differ by the signal that was expected.
NOT_THE_SIGNAL = ("inverted", "dark target", "unlike the signal")

# In standard errors: a sign this clear is believed, and a detection needs less to be doubted.
_CLEARLY_AGAINST, _AGAINST = -3.3, -2.3
_LEAST_ERROR = 1e-4  # of the usual variance, so that rounding has no sign where backgrounds cancel
_FEWEST_IMAGES = 8  # or groups, in a class; the gaps and the waves among fewer are mostly chance
_FALSE_WAVES = 2e-6
_DEEP_WAVE = 0.7  # of the mean difference; one of 1 takes the signal to nothing


@dataclass(frozen=True, eq=False)
class Premises:
    """What was found in the images. `level` is the present regions' mean less the absent ones'."""

    level: float | None
    reordered: bool
    repeats: bool
    shared_backgrounds: bool
    places_offered: int
    outliers: list[list[dict[str, object]]]  # in each class

    @classmethod
    def of(cls, cases: Cases) -> "Premises":
        structure, means = cases.dependence.structure, [c.summary.means for c in cases.classes]
        return cls(
            level=None if cases.inserted else float(means[1].mean() - means[0].mean()),
            reordered=len(structure.orders) > 1,
            repeats=structure.found_groups,
            shared_backgrounds=structure.clusters is not None,
            places_offered=1 + len(cases.spare),
            outliers=[regions.outliers() for regions in cases.classes],
        )


@dataclass(frozen=True, eq=False)
class Judgement:
    """`polarity` is the difference in the signal's direction, in standard errors, or NaN."""

    status: Status
    polarity: float
    premises: Premises


def judge(
    observer: Observer,
    task: Task,
    reading: Reading,
    estimate: Estimate,
    dependence: Dependence,
    *,
    detected: bool,
) -> Judgement:
    """A display may clip or invert, so the checks look at linear responses before it."""
    cases, target, pivot, linear = task.cases, task.target, estimate.pivot, reading.linear
    polarity, foreign = math.nan, False
    if linear is not None:
        _refuse_strays(cases, linear.responses)
    if linear is not None and not cases.inserted:
        weights = np.ones(1) if reading.bank is None else estimate.weights
        scores = [np.einsum("ni,i->n", values, weights) for values in linear.responses]
        _refuse_volumes(cases, scores, dependence, pivot.scale)
        if (signal := target.signal) is not None:
            # Only an observer that takes its direction from the images can be misled by them.
            if reading.combination.fitted or observer.learns(target):
                polarity = _polarity(linear, signal, pivot)
            template = np.einsum("i,i...->...", weights, linear.bank)
            scale = max(pivot.scale, dependence.scale([len(regions) for regions in cases.classes]))
            foreign = differs_beside(cases, signal, template, scale)

    status: Status = "ok" if estimate.normal else "not normal"
    negative = pivot.estimate < 0 and pivot.limit(normal.cdf(-_CLEARLY_AGAINST)) < 0
    if foreign:
        status = "unlike the signal"
    elif observer.gives_lower_bound(target):
        status = "lower bound"
    elif negative or polarity < (_AGAINST if detected else _CLEARLY_AGAINST):
        status = "dark target" if target.assumed_bright else "inverted"
    return Judgement(status, polarity, Premises.of(cases))


def _refuse_strays(cases: Cases, responses: Sequence[Floats]) -> None:
    """An image whose lesion was erased is like the other class, and so is no stray."""
    classes = responses[: len(cases.classes)]
    groups = cases.dependence.structure.groups
    counts = map(len, classes if groups is None else map(np.unique, groups))
    if cases.absent.simulated or min(counts) < _FEWEST_IMAGES:
        return
    medians = [median(values) for values in classes]
    sds = robust_sd(np.concatenate([v - m for v, m in zip(classes, medians, strict=True)]))
    if not sds.all():
        return
    sizes = [
        np.log1p(np.min([(((values - m) / sds) ** 2).mean(axis=1) for m in medians], axis=0)) / 2
        for values in classes
    ]
    # One response can be large by chance far more easily than the mean of several.
    least = REFUSED_GAP if len(sds) > 1 else 2 * REFUSED_GAP
    for regions, stray in zip(cases.classes, past_a_gap(sizes, least), strict=True):
        problem = "is so unlike the rest as to swamp the noise"
        refuse_images(regions.name, regions.numbers[stray], problem)


def _refuse_volumes(
    cases: Cases, scores: Sequence[Floats], dependence: Dependence, scale: float
) -> None:
    """The scores of all the slices of volumes rise and fall along the present stack alone."""
    absent, present = (values - values.mean() for values in scores)
    mean, noise = abs(scores[1].mean() - scores[0].mean()), float(np.var(absent, ddof=1))
    error = math.sqrt(scale * (noise + np.var(present, ddof=1)) / 2)
    if min(len(absent), len(present)) < _FEWEST_IMAGES or mean < 2 * error or noise == 0:
        return
    # A noisier class is no fault.
    without, with_signal = (float(median(regions.summary.sds)) for regions in cases.classes)
    noise *= max(1, with_signal / without) ** 2 if without else 1
    if _strongest_wave(present, noise, len(absent), 1) <= _DEEP_WAVE * mean:
        return
    along = serial_inflation(Serial.of([absent[:, None]]).correlations(), len(absent))
    grouped = 1 if dependence.groups is None else dependence.of_mean[0]
    inflation = max(cases.dependence.pixel_inflation, along, grouped)
    waves = [_strongest_wave(own, noise, len(absent), inflation) for own in (absent, present)]
    if waves[1] > _DEEP_WAVE * mean and not waves[0]:
        raise PremiseError(
            "the signal is in only some of the present images. If they are the slices of volumes, "
            "give those through the lesion alone (in a spec, with positions or skip_present)"
        )


def _strongest_wave(scores: Floats, noise: float, noise_count: int, inflation: float) -> float:
    """Its amplitude, or 0 if chance explains it. Periods that divide the stack are likeliest."""
    count = len(scores)
    df = (noise_count - 1) + (count - 1) - 2  # a wave has two phases
    powers = np.abs(np.fft.rfft(scores, 2 * count)) ** 2 / count
    powers[-2:] /= 2  # the fastest waves have no second phase to share their variance with
    repeats = np.flatnonzero(count % np.arange(1, count // 2 + 1) == 0) + 1
    for tried in (powers[2 * repeats], powers):
        rest = (noise * (noise_count - 1) + max(0.0, np.sum(scores**2) - 2 * tried.max())) / df
        if fdtrc(2, df / inflation, tried.max() / (rest * inflation)) < _FALSE_WAVES / len(tried):
            return 2 * math.sqrt(tried.max() / count)
    return 0.0


def _polarity(linear: Linear, signal: Floats, pivot: Pivot) -> float:
    """The signal itself is the surer direction, and the prewhitened signal the more sensitive."""
    absent, present = linear.responses
    covariance = mean_covariance(absent, present)
    difference = present.mean(axis=0) - absent.mean(axis=0)

    def along(weights: Floats) -> float:
        variance = float(weights @ covariance @ weights)
        return float(weights @ difference) / math.sqrt(variance) if variance > 0 else 0.0

    expected = correlate(signal / unit_of(signal), linear.bank)
    precision, shrunk = np.linalg.pinv(covariance), pivot.residual_df / pivot.df
    prewhitened = along(precision @ expected)
    # It looks mostly at the rim, so a lesion of another size can give it either sign.
    total = difference @ precision @ difference - len(expected) * pivot.scale / shrunk
    prewhitened *= shrunk if 2 * prewhitened**2 > total else 0
    error = math.sqrt(max(pivot.scale, _LEAST_ERROR / len(present)))
    return max(along(expected), prewhitened, key=abs) / error
