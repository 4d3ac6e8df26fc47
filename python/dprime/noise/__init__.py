"""Stationary backgrounds: their fields, and their exact covariance."""

from dprime.noise.spectra import PowerLawNoise, RadialNoise, TabulatedNoise, WhiteNoise
from dprime.noise.stationary import Noise
from dprime.noise.textures import LumpyBackground, PoissonCounts, SumOfBackgrounds
from dprime.noise.white import white

__all__ = [
    "LumpyBackground",
    "Noise",
    "PoissonCounts",
    "PowerLawNoise",
    "RadialNoise",
    "SumOfBackgrounds",
    "TabulatedNoise",
    "WhiteNoise",
    "white",
]
