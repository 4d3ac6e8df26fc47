"""d' from twins: each scan, processed without lesions and again with them at many places.

The noise is taken about each place's own mean, so that a fixed pattern is no noise. Nothing is
assumed of what a function does to a lesion, since the limits come from leaving out whole scans.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dprime._statistics import normal
from dprime._statistics.student import StandardError
from dprime._statistics.sums import group_sums, scatter, unit_of
from dprime._support.arguments import Array, Floats
from dprime.cases.dependence import Dependence
from dprime.errors import InputError
from dprime.evaluation.area import Area, Limits, binormal_area, placements
from dprime.evaluation.evaluation import Evaluation
from dprime.evaluation.judge import Premises, Status
from dprime.evaluation.normality import twins_are_normal
from dprime.evaluation.pivots import StudentPivot
from dprime.evaluation.respond import with_decision_noise
from dprime.observers.base import Combination, Response
from dprime.observers.level import RegionMean

FEWEST_SCANS = 5
_DF_PER_CHANNEL = 6  # with fewer, the jackknife leaves a bias
_ROUNDING = 1e-6  # of a lesion's contrast


class Rendering(NamedTuple):
    """What a function makes of a lesion, whoever looks: the share of its contrast that is kept."""

    kept: Limits
    status: Status

    @classmethod
    def of(cls, kept: Floats, blocks: Array, confidence: float, *, too_fine: bool) -> "Rendering":
        """From each scan's share. An observer undoes smoothing in an output that is `too_fine`."""
        sums, sizes = group_sums(kept, blocks)
        error = StandardError.jackknife(((kept.sum() - sums) / (len(kept) - sizes)).tolist())
        low, high = error.about(mean := float(kept.mean()), confidence)
        status: Status = "finer than a grey" if too_fine else "ok"
        if low <= _ROUNDING:
            status = "inverted" if high < -_ROUNDING else "not seen"
        return cls((mean, low, high), status)


@dataclass(frozen=True, eq=False)
class Twins:
    """`responses` are (2, scans, places, channels), without and with the lesions.

    Scans with one label in `blocks` share noise, and the labels count from zero. Training adds
    `added_error` times the variance.
    """

    responses: Floats
    combination: Combination
    blocks: Array
    added_error: float = 0.0


def require_enough(scans: int, places: int, channels: int) -> None:
    if places * (scans - 1) < (needed := _DF_PER_CHANNEL * channels):
        raise InputError(
            f"{scans} scans with {places} place(s) are too few for {channels} channel(s); give "
            f"{math.ceil(needed / places) + 1} scans, a larger area, or fewer channels"
        )


def evaluate_twins(
    twins: Twins,
    rendering: Rendering,
    premises: Premises,
    region_mean: RegionMean,
    confidence: float,
    seed: int,
) -> Evaluation:
    _, scans, places, _ = twins.responses.shape
    twins, unit = _in_own_unit(twins)
    whole, *without = _fits(twins)
    count = len(without)
    values = count * whole.d_prime - (count - 1) * np.array([fit.d_prime for fit in without])
    stretch = math.sqrt((1 + twins.added_error) / (count * (count - 1)))
    influence = (values - values.mean()) * stretch
    pivot = StudentPivot.of(float(values.mean()), influence)
    d_prime, (low, high) = pivot.d_prime, pivot.interval(confidence)

    factor = math.sqrt(whole.external / (whole.external + whole.internal))
    fitted, held_out = (
        with_decision_noise(list(scores.reshape(2, -1)), factor, seed)
        for scores in _scores(twins, whole, without)
    )
    ranked = _area(fitted, held_out, twins, confidence)
    areas, is_normal = ranked.limits(confidence), twins_are_normal(fitted)
    status = "not normal" if rendering.status == "ok" and not is_normal else rendering.status
    if status == "inverted" and d_prime >= 0:  # fitted weights would follow it
        d_prime, low, high = areas = math.nan, math.nan, math.nan
    absent, present = (unit * scores.reshape(scans, places)[:, 0] for scores in held_out)
    return Evaluation(
        d_prime=d_prime,
        low=low,
        high=high,
        status=status,
        normal=is_normal,
        confidence=confidence,
        region_mean=region_mean,
        area=areas[0],
        area_interval=areas[1:],
        binormal_area=binormal_area(d_prime),
        empirical_area=ranked.held_out,
        correlation=math.nan if count < scans else 0.0,
        effective_absent=count,
        effective_present=count,
        inserted=True,
        places=places,
        absent_scores=absent,
        present_scores=present,
        influence=[influence],
        dependence=Dependence.none(1),
        pivot=pivot,
        inflation=1.0,
        ranked=ranked,
        polarity=math.nan,
        premises=premises,
        fitted=None,
    )


def _in_own_unit(twins: Twins) -> tuple[Twins, float]:
    """About each place's absent mean, so that no sum of squares loses digits or overflows."""
    centred = twins.responses - twins.responses[0].mean(axis=0)
    unit = unit_of(centred)
    centred /= unit
    return replace(twins, responses=centred, combination=twins.combination.over(unit)), unit


def _fits(twins: Twins) -> Iterator[Response]:
    """That of all the scans, and then that without each block."""
    _, scans, places, channels = twins.responses.shape
    responses, means = twins.responses, twins.responses.mean(axis=1, keepdims=True)
    changes = responses[1].mean(axis=1) - responses[0].mean(axis=1)
    total = sum(scatter(own - mean) for own, mean in zip(responses, means, strict=True))
    total, change = np.asarray(total), changes.sum(axis=0)

    def fit(squares: Floats, summed: Floats, count: int) -> Response:
        if not summed.any():  # a function that erases every lesion may leave no noise either
            return Response(np.eye(channels)[0], 0.0, 1.0, 0.0)
        return twins.combination.response(summed / count, squares / (2 * places * (count - 1)))

    yield fit(total, change, scans)
    order = np.argsort(twins.blocks, kind="stable")
    for rows in np.split(order, np.cumsum(np.bincount(twins.blocks))[:-1]):
        own, rest = responses[:, rows] - means, scans - len(rows)
        squares = total - scatter(own) - scatter(own.sum(axis=1)) / rest
        yield fit(squares, change - changes[rows].sum(axis=0), rest)


def _scores(twins: Twins, whole: Response, without: list[Response]) -> tuple[Floats, Floats]:
    """By the weights and the places' means of all the scans, and by those of the other blocks."""
    responses, blocks = twins.responses, twins.blocks
    sums, sizes = group_sums(responses[0], blocks)
    weights = np.array([fit.weights for fit in without])[blocks]
    means = -np.einsum("npi,ni->np", sums[blocks], weights) / (len(blocks) - sizes)[blocks, None]
    return (
        np.einsum("cnpi,i->cnp", responses, whole.weights),
        np.einsum("cnpi,ni->cnp", responses, weights) - means,
    )


def _area(fitted: list[Floats], held_out: list[Floats], twins: Twins, confidence: float) -> Area:
    """Each block's places count as one, with Student's allowance for few blocks."""
    (first, (own,)), (second, (other,)) = (
        placements(scores, Dependence.none(1)) for scores in (fitted, held_out)
    )
    by_scan = ((own + other) / 2).reshape(len(twins.blocks), -1).sum(axis=1)
    sums, _ = group_sums(by_scan, twins.blocks)
    count = len(sums)
    allowance = StandardError(1, count - 1).reach(confidence) / normal.two_sided(confidence)
    parts = sums * allowance * math.sqrt((1 + twins.added_error) * count / (count - 1))
    return Area(first, second, float(np.sum(parts**2)), len(own), [parts])
