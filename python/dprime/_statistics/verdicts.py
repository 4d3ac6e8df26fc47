"""The verdict on a difference, from its interval and a non-inferiority margin."""

from typing import Literal

Verdict = Literal["superior", "non-inferior", "inferior", "inconclusive", "withheld"]


def verdict(low: float, high: float, margin: float) -> Verdict:
    if low > 0:
        return "superior"
    if low > -margin:
        return "non-inferior"
    return "inferior" if high < -margin else "inconclusive"
