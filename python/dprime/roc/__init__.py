"""ROC statistics, for the scores of a model and the ratings of a person alike.

A higher score means "present", and a tie between the classes counts one half.
"""

from dprime.roc.binormal_fit import Binormal, binormal
from dprime.roc.conversions import (
    area_from_d_a,
    binormal_d_a,
    d_a_from_area,
    d_prime_from_proportion_correct,
    proportion_correct,
)
from dprime.roc.empirical import Curve, area, curve, placements
from dprime.roc.indices import Indices, Interval, indices
from dprime.roc.localization import Localization, efroc, lroc
from dprime.roc.multireader import Mrmc, mrmc
from dprime.roc.panel import FitAverage, Panel, consensus, panel
from dprime.roc.readings import Readings
from dprime.roc.sizing import study_size
from dprime.roc.variance import DeLong, PairedDeLong, delong, delong_paired

__all__ = [
    "Binormal",
    "Curve",
    "DeLong",
    "FitAverage",
    "Indices",
    "Interval",
    "Localization",
    "Mrmc",
    "PairedDeLong",
    "Panel",
    "Readings",
    "area",
    "area_from_d_a",
    "binormal",
    "binormal_d_a",
    "consensus",
    "curve",
    "d_a_from_area",
    "d_prime_from_proportion_correct",
    "delong",
    "delong_paired",
    "efroc",
    "indices",
    "lroc",
    "mrmc",
    "panel",
    "placements",
    "proportion_correct",
    "study_size",
]
