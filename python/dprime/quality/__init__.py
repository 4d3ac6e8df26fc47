"""Noise, resolution and Fourier detectability from phantom scans (AAPM TG-233)."""

from dprime.cases.outliers import outlying_slices
from dprime.quality.fourier import fourier_d_prime
from dprime.quality.spectrum import NoisePowerSpectrum, nps, power_law_exponent
from dprime.quality.surveying import Survey, survey
from dprime.quality.transfer import TaskTransferFunction, ttf

__all__ = [
    "NoisePowerSpectrum",
    "Survey",
    "TaskTransferFunction",
    "fourier_d_prime",
    "nps",
    "outlying_slices",
    "power_law_exponent",
    "survey",
    "ttf",
]
