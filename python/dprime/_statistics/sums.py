"""Sums and medians over responses, which are rows of channels."""

import math

import numpy as np

from dprime._support.arguments import Array, Floats

_SD_PER_MEDIAN_DEVIATION = 1.4826


def scatter(residuals: Floats) -> Floats:
    rows = residuals.reshape(-1, residuals.shape[-1])
    return np.asarray(np.einsum("ni,nj->ij", rows, rows))


def sample_covariance(responses: Floats) -> Floats:
    return scatter(responses - responses.mean(axis=0)) / (len(responses) - 1)


def mean_covariance(absent: Floats, present: Floats) -> Floats:
    """Both classes count equally."""
    return (sample_covariance(absent) + sample_covariance(present)) / 2


def group_sums(values: Floats, labels: Array) -> tuple[Floats, Array]:
    """The sum and the size of each group."""
    _, starts, sizes = np.unique(np.sort(labels), return_index=True, return_counts=True)
    return np.add.reduceat(values[np.argsort(labels, kind="stable")], starts), sizes


def median(values: Floats) -> Floats:
    """Of finite values, along the first axis. NumPy sorts far faster than it takes a median."""
    ordered = np.sort(values, axis=0)
    return np.asarray((ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2)


def robust_sd(deviations: Floats) -> Floats:
    """The SD that normal values would have, from their median deviation along the first axis."""
    return _SD_PER_MEDIAN_DEVIATION * median(np.abs(deviations))


def unit_of(*arrays: Array) -> float:
    """A power of two near the largest value. In this unit, no square underflows or overflows."""
    largest = max(max(float(values.max()), -float(values.min())) for values in arrays)
    return math.ldexp(1 / 2, math.frexp(largest)[1])
