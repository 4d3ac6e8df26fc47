"""Observers that correlate each image with one template, which follows from the signal."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats
from dprime.display import Display, expected_profile
from dprime.errors import InputError, InputTypeError
from dprime.noise import Noise
from dprime.observers import training
from dprime.observers.base import Observer, Target
from dprime.observers.eye import EyeFilter
from dprime.observers.internal_noise import InternalNoise
from dprime.pixels.geometry import frequencies
from dprime.pixels.stacks import filter_images, pixel_moments


class TemplateObserver(Observer, abc.ABC):
    """The base of observers whose one template follows from the signal.

    A subclass defines `template`. Where the signal is unknown, it is learnt from the images.

    Examples
    --------
    >>> import dprime as dp
    >>> class Outline(dp.TemplateObserver):
    ...     def template(self, signal):
    ...         return 1.0 * (signal > signal.max() / 2)
    >>> signal, noise = dp.signals.gaussian(32, diameter=6), dp.WhiteNoise(2, shape=32)
    >>> round(dp.predict(Outline(), signal=signal, noise=noise), 2)
    1.97
    """

    @abc.abstractmethod
    def template(self, signal: Floats) -> Floats:
        """Returns the template for a signal, in the signal's shape.

        Parameters
        ----------
        signal : ndarray, shape (rows, columns)
            The signal, as the observer expects to see it.
        """

    def templates(self, target: Target) -> Floats:
        assert target.signal is not None, "without a signal, the template is learnt"
        template = check.finite_floats("the template", self.template(target.signal))
        check.require_same_shape("the template", template.shape, "the signal", target.shape)
        return template[None]

    def expects(self, target: Target, displays: Sequence[Display], absent: Array) -> list[Target]:
        if (signal := target.signal) is None:
            return super().expects(target, displays, absent)
        background, sd = self.surroundings(target, absent)
        shown = (
            expected_profile(display, present=background + signal, absent=background, sd=sd)
            for display in displays
        )
        return [replace(target, signal=each) for each in shown]

    def surroundings(self, target: Target, absent: Array) -> tuple[Floats, ArrayLike]:
        """Returns the noiseless background and the pixel SD that the observer expects.

        Parameters
        ----------
        target : Target
            What is known of the signal.
        absent : ndarray, shape (regions, *shape)
            The regions without the signal.
        """
        if target.surroundings is not None:
            return target.surroundings
        # Two numbers: a mean image would carry the noise of the images about to be scored.
        weights = np.abs(np.asarray(target.signal))
        mean, variance = (np.average(each, weights=weights) for each in pixel_moments(absent))
        if variance == 0:
            raise InputError("the absent images are all alike under the signal; they need noise")
        return np.full(target.shape, mean), float(np.sqrt(variance))

    def learns(self, target: Target) -> bool:
        return target.signal is None

    gives_lower_bound = learns

    def held_out_scores(self, images: tuple[Array, Array], folds: training.Folds) -> list[Floats]:
        return training.learnt_scores(images, folds, self.template)

    def training_noise(self, images: tuple[Array, Array], scale: float) -> float:
        return training.template_noise_share(images, self.template, scale)


@dataclass(frozen=True)
class NPW(TemplateObserver):
    """The non-prewhitening observer, whose template is the signal itself.

    Parameters
    ----------
    eye : EyeFilter, optional
        With an eye filter it is the NPWE observer, whose template is the signal filtered twice.
    internal_noise : InternalNoise, optional
        The noise within the observer. By default it has none.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> dp.predict(dp.NPW(), signal=np.ones((8, 8)), noise=dp.WhiteNoise(2, shape=8))
    4.0
    """

    eye: EyeFilter | None = None
    internal_noise: InternalNoise | None = None

    def __post_init__(self) -> None:
        if self.eye is not None and not isinstance(self.eye, EyeFilter):
            raise InputTypeError(f"eye is {self.eye!r}; give dp.EyeFilter(form, distance_mm, ...)")

    def template(self, signal: Floats) -> Floats:
        if self.eye is None:
            return signal
        f = np.hypot(*frequencies((signal.shape[-2], signal.shape[-1])))
        return filter_images(signal, self.eye.gain(f) ** 2)


@dataclass(frozen=True)
class Ideal(TemplateObserver):
    """The prewhitening observer, which is the best linear one in noise of a known spectrum.

    Parameters
    ----------
    noise : Noise
        The background that the observer knows.
    internal_noise : InternalNoise, optional
        The noise within the observer. By default it has none.

    Examples
    --------
    >>> import dprime as dp
    >>> noise, signal = dp.PowerLawNoise(beta=3, shape=64), dp.signals.nodule(64, 8, amplitude=10)
    >>> round(dp.predict(dp.Ideal(noise), signal=signal, noise=noise), 2)
    1.21
    """

    noise: Noise
    internal_noise: InternalNoise | None = None
    sees_mean = True

    def __post_init__(self) -> None:
        if not isinstance(self.noise, Noise):
            raise InputTypeError(f"noise is {type(self.noise).__name__}; give a noise model")

    def template(self, signal: Floats) -> Floats:
        return self.noise.prewhiten(signal)

    def is_ideal_in(self, background: object) -> bool:
        return self.noise == background


@dataclass(frozen=True, eq=False)
class CrossCorrelator(TemplateObserver):
    """The observer of Judy and Swensson (1987), whose template is the signal as displayed.

    Parameters
    ----------
    background : float or array_like, optional
        The noiseless region without the signal. By default it is measured on the absent images.
    noise_sd : float or array_like, optional
        The SD of the pixels. By default it is measured on the absent images.
    internal_noise : InternalNoise, optional
        The noise within the observer. By default it has none.

    Examples
    --------
    >>> import dprime as dp
    >>> images, disk = 10 * dp.noise.white(200, 16, seed=1), dp.signals.disk(16, 4, amplitude=6)
    >>> window = dp.Window(level=0, width=40)
    >>> found = dp.evaluate(dp.CrossCorrelator(), absent=images, signal=disk, display=window)
    >>> round(found.d_prime, 1)
    2.0
    """

    background: ArrayLike | None = None
    noise_sd: ArrayLike | None = None
    internal_noise: InternalNoise | None = None

    def template(self, signal: Floats) -> Floats:
        return signal

    def surroundings(self, target: Target, absent: Array) -> tuple[Floats, ArrayLike]:
        background, sd = self.background, self.noise_sd
        for name, given in (("background", background), ("noise_sd", sd)):
            if given is not None and np.ndim(given):
                check.require_same_shape(name, np.shape(given), "signal", target.shape)
        if background is None or sd is None:
            usual = super().surroundings(target, absent)
            background = usual[0] if background is None else background
            sd = usual[1] if sd is None else sd
        return np.zeros(target.shape) + check.finite_floats("background", background), sd
