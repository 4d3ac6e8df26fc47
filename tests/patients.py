"""Simulated images that are not normal, with their true d' and area.

The noise is like CT's. Backgrounds can differ in strength, and lesions in contrast.
"""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

import dprime as dp

SIDE = 24
CHANNELS = dp.channels.laguerre_gauss(SIDE, 6, 5)
HOTELLING = dp.Hotelling(CHANNELS)
DISK = dp.signals.disk(SIDE, 6)

_F = np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.fftfreq(SIDE))
_POWER = (0.02 + _F) * np.exp(-14 * _F**2)
_POWER /= _POWER.mean()


def _moments(templates):
    """The mean response to the disk and the covariance in the noise, with the mean ignored."""
    bank = templates - templates.mean(axis=(1, 2), keepdims=True)
    spectra = np.fft.fft2(bank)
    covariance = np.einsum("iyx,jyx,yx->ij", spectra, spectra.conj(), _POWER).real / SIDE**2
    return np.einsum("iyx,yx->i", bank, DISK), covariance


_RESPONSE, _COVARIANCE = _moments(CHANNELS)
#: A lesion whose Hotelling d' is 1.
UNIT = DISK / np.sqrt(_RESPONSE @ np.linalg.solve(_COVARIANCE, _RESPONSE))
_RESPONSE, _COVARIANCE = _moments(DISK[None])
NPW_SHARE = UNIT.max() * _RESPONSE.item() / np.sqrt(_COVARIANCE.item())


def noise(rng, count):
    white = rng.standard_normal((count, SIDE, SIDE), np.float32)
    return dp.filter_images(white, np.sqrt(_POWER[:, : SIDE // 2 + 1]), threads=1)


@dataclass(frozen=True)
class Patients:
    """`spread` is the SD of the backgrounds' log strength, and `contrasts` that of the lesions'."""

    d_prime: float = 2.2
    spread: float = 0
    contrasts: float = 0
    erased: float = 0
    sd: float = 1

    def strengths(self, rng, count):
        return self.sd * np.exp(self.spread * rng.standard_normal(count) - self.spread**2)

    def amplitudes(self, rng, count):
        kept = rng.random(count) >= self.erased
        return self.d_prime * np.exp(self.contrasts * rng.standard_normal(count)) * kept

    def backgrounds(self, rng, count, plain=None):
        plain = noise(rng, count) if plain is None else plain
        return plain * self.strengths(rng, count)[:, None, None].astype(np.float32)

    def lesions(self, rng, count):
        return np.float32(self.amplitudes(rng, count)[:, None, None] * UNIT)

    def images(self, rng, absent, present=None, plain=(None, None)):
        """The keys for `evaluate`. Sets that are made from the same `plain` noise are paired."""
        present = present or absent
        return {
            "absent": self.backgrounds(rng, absent, plain[0]),
            "present": self.backgrounds(rng, present, plain[1]) + self.lesions(rng, present),
            "signal": self.d_prime * UNIT,
        }

    def inserted(self, rng, count):
        keys = {"signal": self.d_prime * UNIT, "region_mean": "ignored"}
        return {"absent": self.backgrounds(rng, count)} | keys

    @functools.cache  # noqa: B019
    def truth(self, share=1.0):
        """The d' and the area. An observer gets `share` of the Hotelling observer's d'."""
        rng, count = np.random.default_rng(0), 1_000_000
        mean = self.d_prime * np.exp(self.contrasts**2 / 2) * (1 - self.erased)
        square = self.d_prime**2 * np.exp(2 * self.contrasts**2) * (1 - self.erased)
        d_prime = share * mean / np.sqrt(self.sd**2 + share**2 * (square - mean**2) / 2)
        sds = np.hypot(self.strengths(rng, count), self.strengths(rng, count))
        return d_prime, ndtr(share * self.amplitudes(rng, count) / sds).mean()
