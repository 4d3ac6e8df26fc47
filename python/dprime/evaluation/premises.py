"""The premises that only an observer's responses can test."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

from dprime._arguments import Floats
from dprime.backgrounds import sample_covariance
from dprime.cases import Cases
from dprime.cases.soundness import far_from_the_rest, refuse_images, typical_variance
from dprime.errors import PremiseError
from dprime.evaluation.estimate import Estimate
from dprime.evaluation.pivots import Pivot

_FALSE_ALARMS = 5e-4


def refuse_dominant_images(cases: Cases, responses: Sequence[Floats]) -> None:
    """A few stray images must not make up most of the variance of a linear response."""
    for regions, values in zip(cases.classes, responses, strict=False):
        squares = (values - np.median(values, axis=0)) ** 2
        if len(values) < 6 or not np.median(squares, axis=0).all():
            continue
        stray = far_from_the_rest(values, 0, 1e-4, cases.dependence.pixel_inflation())
        stray &= (squares * stray).sum(axis=0) > 0.5 * squares.sum(axis=0)
        problem = "is so unlike the rest as to swamp the noise"
        refuse_images(regions.name, regions.numbers[stray.any(axis=1)], problem)


def require_signal_throughout(cases: Cases, found: Estimate) -> None:
    """Refuses present images of which many lack the signal, such as all the slices of volumes.

    Their scores then rise and fall along the stack, or scatter far more than the absent ones, by
    about as much as their mean.
    """
    (absent, present), pivot = found.residuals, found.pivot
    mean, noise = abs(pivot.estimate), float(np.var(absent, ddof=1))
    if min(len(absent), len(present)) < 8 or mean < 2 * math.sqrt(pivot.scale) or noise == 0:
        return
    inflation = cases.dependence.pixel_inflation()
    without, with_signal = (typical_variance(each.pixels) for each in cases.classes)
    noise *= max(1, with_signal / without) if without else 1  # a noisier class is no fault

    def strongest_wave(scores: Floats) -> float:
        """Its amplitude, or 0 if noise could explain it."""
        powers = np.abs(np.fft.rfft(scores, 2 * len(scores))) ** 2 / len(scores)
        powers[-2:] /= 2  # the fastest waves have no second phase to share their variance with
        power, df = float(powers.max()), len(absent) + len(scores) - 4
        rest = (noise * (len(absent) - 1) + max(0.0, float(scores @ scores) - 2 * power)) / df
        chance = fdtrc(2, df / inflation, power / (rest * inflation))
        return 2 * math.sqrt(power / len(scores)) if chance < _FALSE_ALARMS / len(scores) else 0.0

    ratio, dfs = float(np.var(present, ddof=1)) / noise, (len(present) - 1, len(absent) - 1)
    scattered = fdtrc(dfs[0] / inflation, dfs[1] / inflation, ratio) < _FALSE_ALARMS
    if (strongest_wave(present) > 0.7 * mean and not strongest_wave(absent)) or (
        scattered and (ratio - 1) * noise > mean**2 and np.mean(present**3) > 0
    ):
        raise PremiseError(
            "the signal is in only some of the present images. If they are the slices of volumes, "
            "give those through the lesion alone (in a spec, with positions or skip_present)"
        )


def polarity(responses: Sequence[Floats], signal: Floats, pivot: Pivot) -> float:
    """The classes' difference in the direction of the signal's responses, in standard errors.

    The signal itself is the surer direction, and the prewhitened signal the more sensitive one.
    """
    absent, present = responses
    scatter = sum((len(of) - 1) * sample_covariance(of) for of in responses)
    covariance = np.asarray(scatter) / (len(absent) + len(present) - 2)
    difference = present.mean(axis=0) - absent.mean(axis=0)

    def along(weights: Floats) -> float:
        variance = float(weights @ covariance @ weights) * max(pivot.scale, 1e-4 / len(present))
        return float(weights @ difference) / math.sqrt(variance) if variance > 0 else 0.0

    overfit = (pivot.df - len(signal) + 1) / pivot.df
    return max(along(signal), overfit * along(np.linalg.pinv(covariance) @ signal), key=abs)
