"""Student's interval, from a standard error and its degrees of freedom."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


class StandardError(NamedTuple):
    """A standard error and its degrees of freedom."""

    size: float
    df: float

    @classmethod
    def jackknife(cls, without_each: Sequence[float], widened: float = 1) -> "StandardError":
        count = len(without_each)
        return cls(widened * math.sqrt((count - 1) * np.var(without_each)), count - 1)

    @classmethod
    def of_mean(cls, values: ArrayLike) -> "StandardError":
        count = np.size(values)
        return cls(math.sqrt(np.var(np.asarray(values), ddof=1) / count), count - 1)

    @classmethod
    def of_interval(cls, low: float, high: float, df: float, confidence: float) -> "StandardError":
        return cls((high - low) / 2 / cls(1, df).reach(confidence), df)

    def joined(self, other: "StandardError") -> "StandardError":
        """Of a sum or difference with an independent value, with Welch's degrees of freedom."""
        variance = self.size**2 + other.size**2
        spread = self.size**4 / self.df + other.size**4 / other.df
        return StandardError(
            math.sqrt(variance), variance**2 / spread if spread else self.df + other.df
        )

    def reach(self, confidence: float) -> float:
        return self.size * float(stdtrit(self.df, (1 + confidence) / 2))

    def about(self, value: float, confidence: float) -> tuple[float, float]:
        return value - self.reach(confidence), value + self.reach(confidence)

    def about_log(self, value: float, confidence: float) -> tuple[float, float]:
        """For the error of a logarithm."""
        factor = math.exp(min(self.reach(confidence), 700))
        return min(value / factor, value * factor), max(value / factor, value * factor)


def log_error(without_each: Sequence[float], widened: float = 1) -> StandardError:
    with np.errstate(divide="ignore", invalid="ignore"):
        return StandardError.jackknife(np.log(np.abs(without_each)).tolist(), widened)
