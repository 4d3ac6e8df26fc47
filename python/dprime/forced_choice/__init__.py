"""Forced choice: choosing amplitudes, and fitting the threshold."""

from dprime.forced_choice.procedures import ConstantStimuli, Staircase, StaircaseRules
from dprime.forced_choice.psychometric import Ratio, Threshold, fit_threshold, threshold_ratio

__all__ = [
    "ConstantStimuli",
    "Ratio",
    "Staircase",
    "StaircaseRules",
    "Threshold",
    "fit_threshold",
    "threshold_ratio",
]
