from .binormal_fit import Binormal as Binormal
from .binormal_fit import binormal as binormal
from .conversions import area_from_d_a as area_from_d_a
from .conversions import binormal_d_a as binormal_d_a
from .conversions import d_a_from_area as d_a_from_area
from .conversions import (
    d_prime_from_proportion_correct as d_prime_from_proportion_correct,
)
from .conversions import proportion_correct as proportion_correct
from .empirical import Curve as Curve
from .empirical import area as area
from .empirical import curve as curve
from .empirical import placements as placements
from .localization import Localization as Localization
from .localization import efroc as efroc
from .localization import lroc as lroc
from .multireader import Mrmc as Mrmc
from .multireader import mrmc as mrmc
from .panels import FitAverage as FitAverage
from .panels import Panel as Panel
from .panels import consensus as consensus
from .panels import panel as panel
from .paper_indices import Indices as Indices
from .paper_indices import Interval as Interval
from .paper_indices import indices as indices
from .readings import Readings as Readings
from .sizing import study_size as study_size
from .variance import DeLong as DeLong
from .variance import PairedDeLong as PairedDeLong
from .variance import delong as delong
from .variance import delong_paired as delong_paired
