"""The greyscale standard display function of DICOM PS3.14."""

from __future__ import annotations

import functools

import numpy as np
from numpy.typing import ArrayLike

from dprime._support import arguments as check
from dprime._support.arguments import Floats
from dprime.errors import InputError

_DARKEST, _BRIGHTEST = 0.05, 3993  # in cd/m²
_NUMERATOR = (1.3635334e-3, -2.5468404e-2, 1.3646699e-1, 8.0242636e-2, -1.3011877)
_DENOMINATOR = (1.2992634e-4, -3.1978977e-3, 2.8745620e-2, -1.0320229e-1, -2.5840191e-2, 1.0)


def gsdf(index: ArrayLike) -> Floats:
    """Evaluates the greyscale standard display function of DICOM PS3.14.

    Parameters
    ----------
    index : array_like
        The just-noticeable-difference index, from 1 to 1023.

    Returns
    -------
    ndarray
        The luminance in cd/m².

    Examples
    --------
    >>> import dprime as dp
    >>> round(float(dp.display.gsdf(512)), 4)
    130.0653
    """
    j = check.finite_floats("index", index)
    if j.min() < 1 or j.max() > 1023:
        raise InputError(f"index runs from {j.min():g} to {j.max():g}; it must be from 1 to 1023")
    t = np.log(j)
    return np.asarray(10 ** (np.polyval(_NUMERATOR, t) / np.polyval(_DENOMINATOR, t)))


def gsdf_table(levels: int, minimum: float, maximum: float) -> Floats:
    """Gives the luminance of each grey level on a monitor that is calibrated to DICOM.

    Parameters
    ----------
    levels : int
        The number of grey levels.
    minimum, maximum : float
        The luminances of black and of white, in cd/m².

    Returns
    -------
    ndarray, shape (levels,)
        The luminances in cd/m².

    Examples
    --------
    >>> import dprime as dp
    >>> dp.display.gsdf_table(3, 1, 350).round(1).tolist()
    [1.0, 40.6, 350.0]
    """
    ends = jnd_index(checked_range(minimum, maximum))
    return gsdf(np.linspace(ends[0], ends[1], check.integer("levels", levels, least=2)))


def checked_range(minimum: float, maximum: float, ambient: float = 0) -> tuple[float, float]:
    check.number("ambient", ambient, least=0, most=_BRIGHTEST)
    check.number("minimum", minimum, least=_DARKEST, most=_BRIGHTEST)
    check.number("maximum", maximum, least=minimum * 1.001, most=_BRIGHTEST - ambient)
    return minimum, maximum


def jnd_index(luminance: ArrayLike) -> Floats:
    """The inverse of `gsdf`."""
    return np.asarray(np.interp(np.asarray(luminance, float), *_inverse()))


@functools.cache
def _inverse() -> tuple[Floats, Floats]:
    indices = np.geomspace(1, 1023, 1 << 15)
    return gsdf(indices), indices
