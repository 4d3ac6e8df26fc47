"""The one template with which a linear observer scans, and the background that it takes off."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter

from dprime._statistics.sums import scatter
from dprime._support.arguments import Floats
from dprime.errors import InputTypeError, NoVarianceError
from dprime.evaluation.searching.task import SearchTask, evenly
from dprime.observers import Observer
from dprime.observers.base import Combination
from dprime.observers.responding import shown_responses
from dprime.pixels.scanning import scan
from dprime.pixels.stacks import correlate

_RESPONSES = 10_000  # of each channel, over all the absent images
_PLACES = 16, 400  # the fewest and the most in each image
_MOST_ERROR = 0.9  # of the mean image, in one image's variance, so that the gain stays finite
# The mean image is taken off if its pattern is worth more than its noise, or has a clear peak.
_LEAST_PATTERN, _LEAST_PEAK = 2, 5.5
_BLURS = np.linspace(0, 0.6, 13)  # in diameters
_CLEARLY_BETTER = 6.6  # in chi-square


class Scanner(NamedTuple):
    """A template whose scores have unit variance in the noise, about zero or a constant.

    An absent image is part of the `background`, so what is left of it is scaled by `absent_gain`.
    """

    template: Floats
    background: Floats | None
    absent_gain: float


def scanner_for(observer: Observer, task: SearchTask) -> Scanner:
    """Channels are weighed by the known signal, and their covariance all over the absent images."""
    if not observer.linear or observer.learns(task.target) or observer.internal_noise:
        raise InputTypeError(
            "search needs a template or a channelized observer, with a known signal and no "
            "internal noise"
        )
    known = task.known_place
    target = known.target
    if task.display is not None:
        (target,) = observer.expects(target, [task.display], known.cases.absent.pixels)
    bank, combination = known.bank(observer, target)
    covariance, at_places, mean = _moments(task, bank)
    signal = np.asarray(target.signal if task.rendered is None else task.rendered)
    if combination.fitted and task.present is not None:
        signal = _as_rendered(task, bank, covariance, combination)
    weights = combination.weights(correlate(signal, bank), covariance)
    if combination.fitted and task.display is not None:
        weights *= _polarity(task, bank, weights)
    if not (variance := float(weights @ covariance @ weights)) > 0:
        raise NoVarianceError("the absent images are copies of each other, or are clipped flat")
    weights = weights / math.sqrt(variance)
    template, pattern = np.einsum("i,iyx->yx", weights, bank), at_places @ weights

    dependence = task.cases.dependence
    error = min(_MOST_ERROR, dependence.pixel_inflation / len(task.absent.numbers))
    peak = scan(mean, template, mask=task.mask).scores[0] - pattern.mean()
    if pattern.var() < _LEAST_PATTERN * error and peak < _LEAST_PEAK * math.sqrt(error):
        return Scanner(template, None, 1.0)
    # The mean's error adds to a present image's noise, and comes off an absent one's.
    twins = task.present is None or dependence.structure.clusters is not None
    return Scanner(template, mean, 1.0 if twins else math.sqrt((1 + error) / (1 - error)))


def _as_rendered(
    task: SearchTask, bank: Floats, covariance: Floats, combination: Combination
) -> Floats:
    """The signal or, if the present images clearly show that, a blurred one.

    A method that smooths blurs the lesion too. Weights for a sharp one would undo the smoothing of
    the noise alone, and blame the method for the loss.
    """
    known, target = task.known_place, task.target
    absent, present = known.responses(bank)
    difference = present.mean(axis=0) - absent.mean(axis=0)
    error = task.cases.dependence.pixel_inflation * (1 / len(absent) + 1 / len(present))
    signals = [gaussian_filter(np.asarray(target.signal), b * target.diameter) for b in _BLURS]
    weights = (combination.weights(each, covariance) for each in correlate(signals, bank))
    fits = np.array([(w @ difference) ** 2 / (w @ covariance @ w) / error for w in weights])
    return signals[int(fits.argmax()) if fits.max() > fits[0] + _CLEARLY_BETTER else 0]


def _polarity(task: SearchTask, bank: Floats, weights: Floats) -> float:
    """Channels are told the signal before the display, which may invert it."""
    absent, signal = task.cases.absent.pixels, task.target.signal
    without, added = (shown_responses(absent, bank, task.display, each) for each in (None, signal))
    return math.copysign(1, (added - without).mean(axis=0) @ weights)


def _moments(task: SearchTask, bank: Floats) -> tuple[Floats, Floats, Floats]:
    """The responses' covariance between images, their mean at each place, and the mean image."""
    count = len(task.absent.numbers)
    corners = np.argwhere(task.allowed)
    rows, columns = evenly(corners, min(len(corners), np.clip(_RESPONSES // count, *_PLACES))).T
    total, sums = np.zeros(task.absent.shape), np.zeros((len(rows), len(bank)))
    products = np.zeros((len(bank), len(bank)))
    first: Floats = np.zeros(0)
    for _, batch in task.shown(with_signal=False):
        total += batch.sum(axis=0, dtype=np.float64)
        for windows in sliding_window_view(batch, bank.shape[1:], axis=(1, 2)):
            responses = correlate(windows[rows, columns], bank)
            first = first if first.size else responses  # about which the sums lose no digits
            sums += responses - first
            products += scatter(responses - first)
    covariance = (products - scatter(sums) / count) / (len(rows) * (count - 1))
    return covariance, first + sums / count, total / count
