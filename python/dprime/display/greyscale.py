"""The greyscale standard display function of DICOM PS3.14."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from dprime._support import arguments as check
from dprime._support.arguments import Floats
from dprime.errors import InputError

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
    check.number("minimum", minimum, least=0.05, most=3993)
    check.number("maximum", maximum, least=minimum * 1.001, most=3993)
    indices = np.geomspace(1, 1023, 1 << 15)
    ends = np.interp([minimum, maximum], gsdf(indices), indices)
    return gsdf(np.linspace(ends[0], ends[1], check.integer("levels", levels, least=2)))
