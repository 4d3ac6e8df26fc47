"""Noise, resolution and Fourier detectability from phantom scans (AAPM TG-233)."""

from dprime._support.exports import exported
from dprime.cases.strays import outlying_slices as outlying_slices
from dprime.quality.fourier import fourier_d_prime as fourier_d_prime
from dprime.quality.spectrum import NoisePowerSpectrum as NoisePowerSpectrum
from dprime.quality.spectrum import nps as nps
from dprime.quality.spectrum import power_law_exponent as power_law_exponent
from dprime.quality.surveying import Survey as Survey
from dprime.quality.surveying import survey as survey
from dprime.quality.transfer import TaskTransferFunction as TaskTransferFunction
from dprime.quality.transfer import ttf as ttf

__all__ = exported(globals())
