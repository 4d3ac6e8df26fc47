"""The user's backgrounds beside Gaussian noise of the same spectrum.

Both come from the same patches, so the error of their ratio is found by leaving out blocks of them.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dprime._statistics.student import StandardError, log_error
from dprime._statistics.sums import sample_covariance
from dprime._support.arguments import Array, Floats
from dprime._support.shared import shared_property
from dprime.cases import Cases
from dprime.cases.backgrounds import Generated
from dprime.noise import Noise
from dprime.observers.linear import LinearModel
from dprime.quality.spectrum import fit_power_law, measured_spectrum
from dprime.quality.texture import Texture

_MOST_BLOCKS = 12
_FIT_ERROR = 0.01  # of a log threshold: what the spectrum's broken line leaves on stationary fields


@dataclass(frozen=True)
class PowerLaw:
    """The fit of k / f^β, with f in cycles per pixel."""

    beta: float
    beta_low: float
    beta_high: float
    k: float
    k_low: float
    k_high: float


@dataclass(frozen=True)
class Matched:
    """A threshold in matched noise, and the limits of the factor on its ratio's estimate."""

    threshold: float
    below: float
    above: float


class Matching:
    def __init__(self, cases: Cases, confidence: float) -> None:
        self._pixels, self._confidence = cases.absent.pixels, confidence
        groups, count = cases.dependence.structure.groups, len(self._pixels)
        labels = (
            np.arange(count) if groups is None else np.unique(groups[0], return_inverse=True)[1]
        )
        distinct = int(labels.max()) + 1
        blocks = labels * min(distinct, _MOST_BLOCKS) // distinct
        self._blocks = [np.flatnonzero(blocks == block) for block in range(blocks.max() + 1)]

    def power_law(self) -> PowerLaw:
        spectra = [
            measured_spectrum(self._pixels[rows], (1, 1), "plane", True) for rows in self._blocks
        ]
        sizes = np.array([len(rows) for rows in self._blocks])
        (beta, k), *without = (
            fit_power_law(
                replace(spectra[0], power=np.average([s.power for s in spectra], 0, weights))
            )
            for weights in (sizes, *(sizes * (1 - np.eye(len(sizes)))))
        )
        betas, ks = zip(*without, strict=True)
        return PowerLaw(
            beta,
            *StandardError.jackknife(betas).about(beta, self._confidence),
            k,
            *log_error(ks).about_log(k, self._confidence),
        )

    @shared_property
    def noise(self) -> Noise:
        return self._noise_of(self._textures)

    def thresholds(self, models: list[LinearModel], criterion: float) -> list[Matched]:
        """For linear observers, with a signal of unit amplitude."""
        responses = [model.respond(self._pixels) for model in models]
        ratios = [
            [
                model.response(source).d_prime / _d_prime(model, np.delete(own, rows, axis=0))
                for model, own in zip(models, responses, strict=True)
            ]
            for rows, source in self._without_each()
        ]
        found = []
        for model, without in zip(models, zip(*ratios, strict=True), strict=True):
            error = log_error(without).joined(StandardError(_FIT_ERROR, math.inf))
            threshold = criterion / model.response(Generated(self.noise)).d_prime
            found.append(Matched(threshold, *error.about_log(1, self._confidence)))
        return found

    def _without_each(self) -> Iterator[tuple[Array, Generated]]:
        for index, rows in enumerate(self._blocks):
            yield (
                rows,
                Generated(self._noise_of(self._textures[:index] + self._textures[index + 1 :])),
            )

    @shared_property
    def _textures(self) -> list[Texture]:
        shared = self._pixels.mean(axis=0, dtype=np.float64)
        return [Texture.of(self._pixels[rows], (1, 1), shared) for rows in self._blocks]

    def _noise_of(self, textures: list[Texture]) -> Noise:
        """The mean patch took its share of the noise."""
        return Texture.joined(textures, 1 + 1 / (len(self._pixels) - 1)).noise(
            self._pixels.shape[1:]
        )


def _d_prime(model: LinearModel, responses: Floats) -> float:
    return model.combination.response(model.signal_response, sample_covariance(responses)).d_prime
