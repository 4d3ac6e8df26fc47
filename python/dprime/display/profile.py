"""What a display shows on average for a noisy pixel (Judy and Swensson, 1987, Appendix A)."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from dprime._statistics import normal
from dprime._support import arguments as check
from dprime._support.arguments import Floats
from dprime.display.monitors import Perceived
from dprime.display.transforms import Display, Window
from dprime.errors import InputError

# Even steps, since the kinks and jumps of a display defeat Gaussian quadrature.
_NODES = np.linspace(-8, 8, 4097)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
_MEANS, _FINE_STEP = 64, 1 / 32  # in SDs


def expected_output(display: Display, mean: ArrayLike, sd: ArrayLike) -> Floats:
    """Gives the mean displayed value of pixels that have normal noise.

    A linear window has a closed form, which leaves out the rounding to grey levels. Any other
    display is integrated numerically.

    Parameters
    ----------
    display : Display
        The display.
    mean, sd : array_like
        The pixels' means and standard deviations, which broadcast, in pixel values.

    Returns
    -------
    ndarray
        The mean output for each pixel.

    Examples
    --------
    >>> import dprime as dp
    >>> window = dp.Window(level=125, width=100, function="linear_exact")
    >>> round(float(dp.display.expected_output(window, 178, 8.4)) / 255, 6)
    0.979374
    """
    m, s = np.broadcast_arrays(check.finite_floats("mean", mean), check.finite_floats("sd", sd))
    if s.min() <= 0:
        raise InputError(f"sd falls to {s.min():g}; it must be above 0")
    if isinstance(display, Perceived) and (ends := display.straight_ends):
        black, white = ends
        greys = expected_output(display.display, m, s)
        return np.asarray(black + (white - black) / display.display.white * greys)
    if isinstance(display, Window) and display.is_ramp:
        low, high = display.input_range
        shown = s / (high - low) * (_psi((m - low) / s) - _psi((m - high) / s))
        return np.asarray(display.white * (1 - shown if display.invert else shown))
    if m.size > _MEANS and np.ptp(s) == 0 and np.ptp(m) < _MEANS * _FINE_STEP * s.flat[0]:
        grid = np.linspace(m.min(), m.max(), 2 + int(np.ptp(m) / (_FINE_STEP * s.flat[0])))
        if len(grid) < len(np.unique(m)):  # noise makes the output smooth on this scale
            return np.asarray(np.interp(m, grid, _integrated(display, grid, s.flat[0] + 0 * grid)))
    return _integrated(display, m, s)


def _integrated(display: Display, m: Floats, s: Floats) -> Floats:
    distinct, inverse = np.unique((m + 1j * s).ravel(), return_inverse=True)
    pairs = np.array([distinct.real, distinct.imag])
    means = [
        np.einsum("ij,j->i", display.apply((a[:, None] + b[:, None] * _NODES)[None])[0], _WEIGHTS)
        for a, b in np.array_split(pairs, -(-pairs.shape[1] // 256), axis=1)
    ]
    return np.concatenate(means)[inverse].reshape(m.shape)


def expected_profile(
    display: Display, *, present: ArrayLike, absent: ArrayLike, sd: ArrayLike
) -> Floats:
    """Gives the mean displayed image with a signal, less that without it.

    Parameters
    ----------
    display : Display
        The display.
    present, absent : array_like
        The noiseless image with the signal, and without it.
    sd : array_like
        The SD of the noise in pixel values, as a number or an image.

    Returns
    -------
    ndarray
        The signal as it is displayed. It is exactly zero if the display hides the signal.

    Examples
    --------
    >>> import dprime as dp
    >>> window = dp.Window(level=0, width=255, function="linear_exact")
    >>> dp.display.expected_profile(window, present=[0, 9], absent=[0, 0], sd=5).round(3).tolist()
    [0.0, 9.0]
    """
    given = {"present": present, "absent": absent, "sd": sd}
    *means, sds = np.broadcast_arrays(*(check.finite_floats(*each) for each in given.items()))
    profile, under = np.zeros(sds.shape), means[0] != means[1]
    if not under.any():
        return profile
    with_signal, without = (expected_output(display, mean[under], sds[under]) for mean in means)
    profile[under] = with_signal - without
    scale = getattr(display, "white", None) or max(abs(with_signal).max(), abs(without).max())
    return profile if abs(profile).max() > 1e-10 * scale else np.zeros_like(profile)


def _psi(z: Floats) -> Floats:
    from scipy.special import ndtr  # windowing alone should not load SciPy

    return np.asarray(z * ndtr(z) + normal.density(z))
