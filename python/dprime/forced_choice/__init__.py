"""Forced choice: choosing amplitudes, and fitting the threshold."""

from dprime._support.exports import exported
from dprime.forced_choice.procedures import ConstantStimuli as ConstantStimuli
from dprime.forced_choice.procedures import Staircase as Staircase
from dprime.forced_choice.procedures import StaircaseRules as StaircaseRules
from dprime.forced_choice.psychometric import Ratio as Ratio
from dprime.forced_choice.psychometric import Threshold as Threshold
from dprime.forced_choice.psychometric import fit_threshold as fit_threshold
from dprime.forced_choice.psychometric import threshold_ratio as threshold_ratio

__all__ = exported(globals())
