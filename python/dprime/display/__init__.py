"""From pixel values to grey levels and luminance."""

from dprime._support.exports import exported
from dprime.display.greyscale import gsdf as gsdf
from dprime.display.greyscale import gsdf_table as gsdf_table
from dprime.display.monitors import Luminance as Luminance
from dprime.display.profile import expected_output as expected_output
from dprime.display.profile import expected_profile as expected_profile
from dprime.display.transforms import Clipped as Clipped
from dprime.display.transforms import Display as Display
from dprime.display.transforms import LookupTable as LookupTable
from dprime.display.transforms import Transform as Transform
from dprime.display.transforms import Window as Window
from dprime.display.transforms import correlate_displayed as correlate_displayed

__all__ = exported(globals())
