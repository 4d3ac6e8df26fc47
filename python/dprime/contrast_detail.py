"""Thresholds against signal size."""

import numpy as np
from numpy.typing import ArrayLike

from dprime import _arguments as check
from dprime._arguments import Floats
from dprime.errors import InputError

__all__ = ["efficiency", "predicted_slope", "slope", "slope_weights"]

#: The d' that defines a threshold in Burgess and Judy (2007).
CRITERION = 2.0


def predicted_slope(beta: float) -> float:
    """(β - 2) / 2, for a smooth signal whose profile scales with its size."""
    return (beta - 2) / 2


def slope_weights(diameters: ArrayLike) -> Floats:
    """The weights that turn log thresholds into their least-squares slope."""
    sizes = check.finite_floats("diameters", diameters, dimensions=1)
    if sizes.min() <= 0 or np.ptp(sizes) == 0:
        raise InputError(f"diameters is {sizes.tolist()}; give two or more different positive ones")
    centred = np.log(sizes) - np.log(sizes).mean()
    return np.asarray(centred / (centred @ centred))


def slope(diameters: ArrayLike, thresholds: ArrayLike) -> float:
    """The least-squares slope of log threshold against log diameter.

    >>> round(slope([8, 32], [100, 200]), 9)
    0.5
    """
    weights, values = slope_weights(diameters), check.finite_floats("thresholds", thresholds)
    if values.shape != weights.shape or values.min() <= 0:
        raise InputError("thresholds must hold one positive value for each diameter")
    return float(weights @ np.log(values))


def efficiency(threshold: float, *, reference: float) -> float:
    """(reference threshold / threshold)². It is NaN where either threshold is.

    >>> efficiency(20, reference=10)
    0.25
    """
    if threshold <= 0 or reference <= 0:
        raise InputError(f"the thresholds are {threshold} and {reference}; both must be above 0")
    return (reference / threshold) ** 2
