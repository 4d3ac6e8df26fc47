"""The empirical ROC curve and its trapezoidal area."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from dprime import _core
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats
from dprime._support.machine import thread_count
from dprime.errors import InputError


@dataclass(frozen=True, eq=False)
class Curve:
    """An empirical ROC curve from (0, 0) to (1, 1), as `curve` returns it.

    Attributes
    ----------
    fpf, tpf : ndarray, shape (points,)
        The false-positive and the true-positive fraction at each point.
    thresholds : ndarray, shape (points,)
        At each point, the scores at or above this count as present.
    """

    fpf: Floats
    tpf: Floats
    thresholds: Floats


@overload
def area(
    *, present: Sequence[float], absent: Sequence[float], threads: int | None = None
) -> float: ...
@overload
def area(
    *, present: ArrayLike, absent: ArrayLike, threads: int | None = None
) -> float | Floats: ...
def area(*, present: ArrayLike, absent: ArrayLike, threads: int | None = None) -> float | Floats:
    """Computes the trapezoidal area under the ROC curve.

    Parameters
    ----------
    present, absent : array_like, shape (..., cases)
        The scores of each class. Leading axes make a batch, and broadcast.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    float or ndarray
        The chance that a present case scores above an absent one, with a tie as one half.

    Examples
    --------
    >>> import dprime as dp
    >>> round(dp.roc.area(present=[2, 2, 3], absent=[1, 2, 2]), 4)
    0.7778
    """
    x, y, batch = _batches(present, absent)
    try:
        areas = _core.roc_area(_rows(x, batch), _rows(y, batch), thread_count(threads))
    except _core.NonFiniteError:
        check.explain_non_finite(present=x, absent=y)
    return areas.reshape(batch) if batch else float(areas[0])


def placements(
    *, present: ArrayLike, absent: ArrayLike, threads: int | None = None
) -> tuple[Floats, Floats]:
    """Gives for each score the share of the other class that it is ranked correctly against.

    Parameters
    ----------
    present, absent : array_like, shape (..., cases)
        The scores of each class. Leading axes make a batch, and broadcast.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    present, absent : ndarray, shape (..., cases)
        The placements of each class. The mean of either is the area.

    Examples
    --------
    >>> import dprime as dp
    >>> [each.tolist() for each in dp.roc.placements(present=[2, 4], absent=[1, 3])]
    [[0.5, 1.0], [1.0, 0.5]]
    """
    x, y, batch = _batches(present, absent)
    try:
        of_x, of_y = _core.roc_placements(_rows(x, batch), _rows(y, batch), thread_count(threads))
    except _core.NonFiniteError:
        check.explain_non_finite(present=x, absent=y)
    return of_x.reshape(*batch, -1), of_y.reshape(*batch, -1)


def curve(*, present: ArrayLike, absent: ArrayLike) -> Curve:
    """Computes the empirical ROC curve, with one operating point for each distinct score.

    Parameters
    ----------
    present, absent : array_like, shape (cases,)
        The scores of each class.

    Returns
    -------
    Curve
        The points `fpf` and `tpf`, with their `thresholds`.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.roc.curve(present=[2, 4], absent=[1, 3]).tpf.tolist()
    [0.0, 0.5, 0.5, 1.0, 1.0]
    """
    scores, counts = category_counts(present, absent)
    above = np.cumsum(np.pad(counts[:, ::-1], ((0, 0), (1, 0))), axis=1)
    fpf, tpf = above / above[:, -1:]
    return Curve(fpf, tpf, np.append(np.inf, scores[::-1]))


def category_counts(present: ArrayLike, absent: ArrayLike) -> tuple[Floats, Array]:
    """The distinct scores, rising, and how often each is given to (absent, present)."""
    x = check.finite_floats("present", present, dimensions=1)
    y = check.finite_floats("absent", absent, dimensions=1)
    scores, category = np.unique(np.concatenate([y, x]), return_inverse=True)
    parts = np.split(category, [len(y)])
    return scores, np.array([np.bincount(part, minlength=len(scores)) for part in parts])


def _batches(present: ArrayLike, absent: ArrayLike) -> tuple[Array, Array, tuple[int, ...]]:
    x, y = check.real_array("present", present), check.real_array("absent", absent)
    if x.ndim == 0 or y.ndim == 0:
        raise InputError("present and absent must be arrays of scores, not single numbers")
    if x.shape[:-1] == y.shape[:-1]:
        return x, y, x.shape[:-1]
    try:
        return x, y, np.broadcast_shapes(x.shape[:-1], y.shape[:-1])
    except ValueError:
        raise InputError(
            f"present has shape {x.shape} and absent {y.shape}; all axes but the last must match"
        ) from None


def _rows(scores: Array, batch: tuple[int, ...]) -> Array:
    if scores.shape[:-1] != batch:
        scores = np.broadcast_to(scores, (*batch, scores.shape[-1]))
    return scores.reshape(-1, scores.shape[-1])
