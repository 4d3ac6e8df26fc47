"""The premises that only linear responses to the images, before any display, can test."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import fdtrc

from dprime._statistics.sums import median, scatter
from dprime._support.arguments import Floats
from dprime.cases import Cases
from dprime.cases.dependence import grouped_variance
from dprime.cases.soundness import far_from_the_rest, refuse_images, typical_variance
from dprime.errors import PremiseError
from dprime.evaluation.estimate import Estimate
from dprime.evaluation.pivots import Pivot
from dprime.pixels.stacks import correlate

_FALSE_ALARMS = 2e-6
_BLURS = (0, 0.125, 0.25, 0.5)  # in diameters


def refuse_dominant_images(cases: Cases, responses: Sequence[Floats]) -> None:
    """A few stray images must not make up most of the variance of a response."""
    for regions, values in zip(cases.classes, responses, strict=False):
        squares = (values - median(values)) ** 2
        if regions.simulated or len(values) < 6 or not median(squares).all():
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
    serial = min(float(absent[1:] @ absent[:-1] / (absent @ absent)), 0.99)
    inflation = max(cases.dependence.pixel_inflation(), (1 + serial) / (1 - serial))
    if (groups := cases.dependence.structure.groups) is not None:
        inflation = max(
            inflation, grouped_variance([absent], groups[:1])[0] / (noise * len(absent))
        )
    without, with_signal = (typical_variance(each.pixels) for each in cases.classes)
    noise *= max(1, with_signal / without) if without else 1  # a noisier class is no fault

    ratio, dfs = float(np.var(present, ddof=1)) / noise, (len(present) - 1, len(absent) - 1)
    scattered = fdtrc(dfs[0] / inflation, dfs[1] / inflation, ratio) < _FALSE_ALARMS
    waves = [_strongest_wave(scores, noise, len(absent), inflation) for scores in (absent, present)]
    if (waves[1] > 0.7 * mean and not waves[0]) or (
        scattered and (ratio - 1) * noise > mean**2 and np.mean(present**3) * pivot.estimate > 0
    ):
        raise PremiseError(
            "the signal is in only some of the present images. If they are the slices of volumes, "
            "give those through the lesion alone (in a spec, with positions or skip_present)"
        )


def _strongest_wave(scores: Floats, noise: float, noise_count: int, inflation: float) -> float:
    """Its amplitude, or 0 if chance explains it. Periods that divide the stack are likeliest."""
    count, df = len(scores), noise_count + len(scores) - 4
    powers = np.abs(np.fft.rfft(scores, 2 * count)) ** 2 / count
    powers[-2:] /= 2  # the fastest waves have no second phase to share their variance with
    repeats = np.flatnonzero(count % np.arange(1, count // 2 + 1) == 0) + 1
    for tried in (powers[2 * repeats], powers):
        rest = (noise * (noise_count - 1) + max(0.0, scores @ scores - 2 * tried.max())) / df
        if fdtrc(2, df / inflation, tried.max() / (rest * inflation)) < _FALSE_ALARMS / len(tried):
            return 2 * math.sqrt(tried.max() / count)
    return 0.0


class Likeness:
    """How the classes' difference resembles the signal, as the templates in `bank` see both."""

    def __init__(
        self, responses: Sequence[Floats], bank: Floats, signal: Floats, pivot: Pivot
    ) -> None:
        absent, present = responses
        residuals = np.concatenate([values - values.mean(axis=0) for values in responses])
        self._covariance = scatter(residuals) / (len(residuals) - 2)
        self._difference = present.mean(axis=0) - absent.mean(axis=0)
        self._bank, self._signal, self._pivot = bank, signal, pivot
        self._scale = max(pivot.scale, 1e-4 / len(present))
        self._precision = np.linalg.pinv(self._covariance)

    def _along(self, weights: Floats) -> float:
        """The d' of a template with these weights."""
        variance = float(weights @ self._covariance @ weights)
        return float(weights @ self._difference) / math.sqrt(variance) if variance > 0 else 0.0

    def polarity(self) -> float:
        """The difference in the signal's direction, in standard errors.

        The signal itself is the surer direction, and the prewhitened signal the more sensitive.
        """
        signal = correlate(self._signal, self._bank)
        overfit = (self._pivot.df - len(signal) + 1) / self._pivot.df
        both = self._along(signal), overfit * self._along(self._precision @ signal)
        return max(both, key=abs) / math.sqrt(self._scale)

    def is_foreign(self) -> bool:
        """Whether the signal, however blurred, explains under half of a clear difference in d'²."""
        channels, df, size = len(self._bank), self._pivot.df, np.abs(self._signal)
        total = float(self._difference @ self._precision @ self._difference)
        if channels == 1 or total * (df - channels + 1) < 10 * self._scale * df:
            return False
        of_unit_diameter = math.pi / (4 if size.ndim == 2 else 6)
        diameter = (size.sum() / size.max() / of_unit_diameter) ** (1 / size.ndim)
        shapes = correlate(
            [gaussian_filter(self._signal, b * diameter) for b in _BLURS], self._bank
        )
        explained = max(self._along(self._precision @ shape) ** 2 for shape in shapes)
        # Rao's test of what the other directions add. An ill-known covariance makes them seem to.
        added = (total - explained) / (self._scale * df + explained)
        chance = fdtrc(
            channels - 1, df - channels + 1, added * (df - channels + 1) / (channels - 1)
        )
        return bool(chance < 1e-3 and explained < 0.5 * total)
