"""Stationary backgrounds: their fields, and their exact covariance."""

from dprime._support.exports import exported
from dprime.noise.spectra import PowerLawNoise as PowerLawNoise
from dprime.noise.spectra import RadialNoise as RadialNoise
from dprime.noise.spectra import TabulatedNoise as TabulatedNoise
from dprime.noise.spectra import WhiteNoise as WhiteNoise
from dprime.noise.stationary import Noise as Noise
from dprime.noise.stationary import SumOfBackgrounds as SumOfBackgrounds
from dprime.noise.textures import LumpyBackground as LumpyBackground
from dprime.noise.textures import PoissonCounts as PoissonCounts
from dprime.noise.white import white as white

__all__ = exported(globals())
