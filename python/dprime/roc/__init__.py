"""ROC statistics, for the scores of a model and the ratings of a person alike.

A higher score means "present", and a tie between the classes counts one half.
"""

from dprime._support.exports import exported
from dprime.roc.binormal_fit import Binormal as Binormal
from dprime.roc.binormal_fit import binormal as binormal
from dprime.roc.conversions import area_from_d_a as area_from_d_a
from dprime.roc.conversions import binormal_d_a as binormal_d_a
from dprime.roc.conversions import d_a_from_area as d_a_from_area
from dprime.roc.conversions import (
    d_prime_from_proportion_correct as d_prime_from_proportion_correct,
)
from dprime.roc.conversions import proportion_correct as proportion_correct
from dprime.roc.empirical import Curve as Curve
from dprime.roc.empirical import area as area
from dprime.roc.empirical import curve as curve
from dprime.roc.empirical import placements as placements
from dprime.roc.indices import Indices as Indices
from dprime.roc.indices import Interval as Interval
from dprime.roc.indices import indices as indices
from dprime.roc.localization import Localization as Localization
from dprime.roc.localization import efroc as efroc
from dprime.roc.localization import lroc as lroc
from dprime.roc.multireader import Mrmc as Mrmc
from dprime.roc.multireader import mrmc as mrmc
from dprime.roc.panel import FitAverage as FitAverage
from dprime.roc.panel import Panel as Panel
from dprime.roc.panel import consensus as consensus
from dprime.roc.panel import panel as panel
from dprime.roc.readings import Readings as Readings
from dprime.roc.sizing import study_size as study_size
from dprime.roc.variance import DeLong as DeLong
from dprime.roc.variance import PairedDeLong as PairedDeLong
from dprime.roc.variance import delong as delong
from dprime.roc.variance import delong_paired as delong_paired

__all__ = exported(globals())
