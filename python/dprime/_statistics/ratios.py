"""The interval of a ratio of independent values, from their own intervals."""

from collections.abc import Sequence

import numpy as np

from dprime._support.arguments import Floats


def ratio_factors(above: Sequence[float], below: Sequence[float]) -> Floats:
    """From each value with its low and high limit, what the ratio's limits are times the ratio."""
    with np.errstate(divide="ignore", invalid="ignore"):
        first, second = (np.log(np.divide(limits, value)) for value, *limits in (above, below))
    return np.asarray(np.exp([-1, 1] * np.hypot(first, second[::-1])))
