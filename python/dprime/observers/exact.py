"""Exact d' from a power spectrum, with no images."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from dprime._support import arguments as check
from dprime._support.arguments import Floats
from dprime._support.machine import default_threads, thread_count
from dprime.display import Display, Window
from dprime.errors import InputError, InputTypeError
from dprime.noise import Noise
from dprime.observers.base import Target
from dprime.observers.level import RegionMean
from dprime.observers.linear import LinearModel
from dprime.observers.own import ObserverLike, as_observer


def predict(
    observer: ObserverLike,
    *,
    signal: ArrayLike,
    noise: Noise,
    display: Display | None = None,
    region_mean: RegionMean = "seen",
    threads: int | None = None,
) -> float:
    """Computes the exact d' of a linear observer from a background's spectrum, with no images.

    Parameters
    ----------
    observer : Observer or array
        A linear observer, or a template.
    signal : array_like, shape (rows, columns)
        The signal in pixel values. A volume has (slices, rows, columns).
    noise : Noise
        The background, or any object with a method `covariance(templates)`.
    display : Window, optional
        Only a continuous linear window that is too wide to clip is allowed.
    region_mean : {"seen", "ignored"}
        Whether the observer sees each region's mean. Give "ignored" to match what `evaluate` does
        with present images.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    float
        The d'.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> round(dp.predict(dp.NPW(), signal=np.ones((8, 8)), noise=dp.WhiteNoise(1, shape=8)), 9)
    8.0
    """
    if not (observer := as_observer(observer)).linear:
        raise InputTypeError("only a linear observer has an exact d'; use evaluate for any other")
    if not hasattr(noise, "covariance"):
        raise InputTypeError(f"noise is {type(noise).__name__}; give a noise model")
    check.choice("region_mean", region_mean, ("ignored", "seen"))
    image = check.finite_floats("signal", signal, dimensions=3 if np.ndim(signal) == 3 else 2)
    if display is not None:
        _require_linear(display, image, noise)
    if not image.any():
        return 0.0
    target = Target(image.shape, image, background=noise)
    with default_threads(thread_count(threads)):
        return LinearModel(observer, target, region_mean).response(noise, crop=False).d_prime


def _require_linear(display: Display, signal: Floats, noise: Noise) -> None:
    if isinstance(display, Window) and display.is_ramp and display.continuous:
        low, high = display.input_range
        reach = 8 * math.sqrt(noise.variance)
        if low < min(0, signal.min()) - reach and high > max(0, signal.max()) + reach:
            return
    raise InputError(
        "display is nonlinear (it clips, rounds or bends), so the spectrum does not give d'; use "
        "evaluate(observer, display=...) on sampled images"
    )
