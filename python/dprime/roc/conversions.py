"""Between ROC area, proportion correct, d' and d_a. Each takes a number or an array."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import newton
from scipy.special import log_ndtr, ndtr, ndtri

from dprime._support import arguments as check
from dprime._support.arguments import Floats
from dprime.errors import InputError

_OFFSETS = np.linspace(-12, 12, 241)  # of the signal's score from its mean, in SDs
_MOST_D_A = 12  # past which a proportion is within rounding of 0 or 1


def area_from_d_a(d_a: ArrayLike) -> Any:
    """Converts d_a to the ROC area, Φ(d_a / √2).

    Parameters
    ----------
    d_a : array_like
        The index, which is d' if the classes have equal variances.

    Returns
    -------
    float or ndarray
        The area.

    Examples
    --------
    >>> import dprime as dp
    >>> round(float(dp.roc.area_from_d_a(2)), 4)
    0.9214
    """
    values = check.real_array("d_a", d_a)
    if np.isnan(values).any():
        raise InputError("d_a has NaN; remove or replace such values")
    return ndtr(values / math.sqrt(2))


def d_a_from_area(area: ArrayLike) -> Any:
    """Converts an ROC area to d_a, √2 Φ⁻¹(area).

    Parameters
    ----------
    area : array_like
        The area, from 0 to 1.

    Returns
    -------
    float or ndarray
        The index, which is infinite at 0 and at 1.

    Examples
    --------
    >>> import dprime as dp
    >>> round(float(dp.roc.d_a_from_area(0.92135)), 3)
    2.0
    """
    values = check.finite_floats("area", area)
    if values.min() < 0 or values.max() > 1:
        raise InputError(f"an area or proportion must be from 0 to 1, but got {values}")
    return math.sqrt(2) * ndtri(values)


def proportion_correct(d_prime: ArrayLike, alternatives: int = 2) -> Any:
    """Converts d' to the proportion correct in a forced choice.

    Parameters
    ----------
    d_prime : array_like
        The d'.
    alternatives : int
        The number of choices in a trial.

    Returns
    -------
    float or ndarray
        ∫ φ(t - d') Φ(t)^(alternatives - 1) dt. With two alternatives, it is the ROC area.

    Examples
    --------
    >>> import dprime as dp
    >>> round(float(dp.roc.proportion_correct(2.0, alternatives=4)), 6)
    0.822793
    """
    with_two = area_from_d_a(d_prime)
    if (others := check.integer("alternatives", alternatives, least=2) - 1) == 1:
        return with_two
    return _right_and_wrong(np.asarray(d_prime, float), others)[0]


def d_prime_from_proportion_correct(proportion: ArrayLike, alternatives: int = 2) -> Any:
    """Converts the proportion correct in a forced choice to d'.

    Parameters
    ----------
    proportion : array_like
        The proportion correct, from 0 to 1.
    alternatives : int
        The number of choices in a trial.

    Returns
    -------
    float or ndarray
        The d', which is infinite at 0 and at 1.

    Examples
    --------
    >>> import dprime as dp
    >>> round(float(dp.roc.d_prime_from_proportion_correct(0.822793, alternatives=4)), 3)
    2.0
    """
    found = np.asarray(d_a_from_area(proportion))
    if check.integer("alternatives", alternatives, least=2) == 2:
        return found[()]
    # On the scale of d_a, the proportion is so nearly a line in d' that few secant steps find it.
    wanted = found.ravel().clip(-_MOST_D_A, _MOST_D_A)

    def excess(d_prime: Any) -> Any:
        right, wrong = _right_and_wrong(d_prime, alternatives - 1)
        return np.where(right < wrong, ndtri(right), -ndtri(wrong)) - wanted / 2**0.5

    start = wanted / 2**0.5 - ndtri(1 / alternatives)
    d_primes = np.reshape(newton(excess, start, tol=1e-11), found.shape)
    return np.where(np.isinf(found), found, d_primes)[()]


def _right_and_wrong(d_prime: Floats, others: int) -> tuple[Any, Any]:
    """Each proportion is summed on its own, and so keeps its digits when it is small."""
    weights = np.exp(-(_OFFSETS**2) / 2)
    weights /= weights.sum()
    logs = others * log_ndtr(np.add.outer(d_prime, _OFFSETS))
    wrong = -np.expm1(logs) @ weights
    return np.where(wrong < 1 / 2, 1 - wrong, np.exp(logs) @ weights)[()], wrong


def binormal_d_a(a: float, b: float) -> float:
    """Gives the d_a of the binormal line z(TPF) = a + b z(FPF).

    Parameters
    ----------
    a, b : float
        The line's intercept and slope.

    Returns
    -------
    float
        a √(2 / (1 + b²)).

    Examples
    --------
    >>> import dprime as dp
    >>> dp.roc.binormal_d_a(1.5, 1)
    1.5
    """
    return a * math.sqrt(2 / (1 + b * b))
