"""Thresholds against signal size."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from dprime._support import arguments as check
from dprime._support.arguments import Floats
from dprime.errors import InputError

__all__ = ["efficiency", "predicted_slope", "slope", "slope_weights"]

#: The d' that defines a threshold in Burgess and Judy (2007).
CRITERION = 2.0


def predicted_slope(beta: float) -> float:
    """Gives the contrast-detail slope that theory predicts in power-law noise.

    Parameters
    ----------
    beta : float
        The exponent of the noise's power spectrum.

    Returns
    -------
    float
        (beta - 2) / 2, which holds for a smooth signal whose profile scales with its size.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.contrast_detail.predicted_slope(3)
    0.5
    """
    return (beta - 2) / 2


def slope_weights(diameters: ArrayLike) -> Floats:
    """Gives the weights that turn log thresholds into their least-squares slope.

    Parameters
    ----------
    diameters : array_like, shape (n,)
        The signals' diameters, in any unit.

    Returns
    -------
    ndarray, shape (n,)
        The weights, with which the thresholds' errors can be carried to the slope.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> dp.contrast_detail.slope_weights([1, np.e]).round(9).tolist()
    [-1.0, 1.0]
    """
    sizes = check.finite_floats("diameters", diameters, dimensions=1)
    if sizes.min() <= 0 or np.ptp(sizes) == 0:
        raise InputError(f"diameters is {sizes.tolist()}; give two or more different positive ones")
    centred = np.log(sizes) - np.log(sizes).mean()
    return np.asarray(centred / (centred @ centred))


def slope(diameters: ArrayLike, thresholds: ArrayLike) -> float:
    """Fits the slope of log threshold against log diameter, by least squares.

    Parameters
    ----------
    diameters : array_like, shape (n,)
        The signals' diameters, in any unit.
    thresholds : array_like, shape (n,)
        The threshold amplitude at each diameter.

    Returns
    -------
    float
        The slope of the contrast-detail diagram.

    Examples
    --------
    >>> import dprime as dp
    >>> round(dp.contrast_detail.slope([8, 32], [100, 200]), 9)
    0.5
    """
    weights, values = slope_weights(diameters), check.finite_floats("thresholds", thresholds)
    if values.shape != weights.shape or values.min() <= 0:
        raise InputError("thresholds must hold one positive value for each diameter")
    return float(weights @ np.log(values))


def efficiency(threshold: float, *, reference: float) -> float:
    """Gives one observer's efficiency against another, from their thresholds.

    Parameters
    ----------
    threshold : float
        The observer's threshold amplitude.
    reference : float
        The reference observer's threshold, in the same unit.

    Returns
    -------
    float
        (reference / threshold)², which is NaN if either is.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.contrast_detail.efficiency(20, reference=10)
    0.25
    """
    if threshold <= 0 or reference <= 0:
        raise InputError(f"the thresholds are {threshold} and {reference}; both must be above 0")
    return (reference / threshold) ** 2
