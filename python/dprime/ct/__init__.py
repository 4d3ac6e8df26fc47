"""Parallel-beam CT: projection, reconstruction, and the images of Judy and Swensson (1987)."""

from dprime._support.exports import exported
from dprime.ct.pedestals import PedestalImages as PedestalImages
from dprime.ct.pedestals import PedestalPhantom as PedestalPhantom
from dprime.ct.pedestals import draw_truth as draw_truth
from dprime.ct.projection import Disk as Disk
from dprime.ct.projection import Geometry as Geometry
from dprime.ct.projection import project as project
from dprime.ct.reconstruction import FILTERS as FILTERS
from dprime.ct.reconstruction import filter_kernel as filter_kernel
from dprime.ct.reconstruction import reconstruct as reconstruct

__all__ = exported(globals())
