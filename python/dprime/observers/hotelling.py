"""The channelized Hotelling observer."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from dprime import limits
from dprime._support import arguments as check
from dprime._support.arguments import Floats, Shape
from dprime.errors import InputError
from dprime.observers.base import Combination, Observer, Target
from dprime.observers.internal_noise import InternalNoise
from dprime.pixels.geometry import support
from dprime.pixels.stacks import correlate, dot

# A channel with less than this share outside the earlier ones is rounding error.
_LEAST_NEW_PART = 1e-9


class Hotelling(Observer):
    """The channelized Hotelling observer, which is the best linear combination of channels.

    Its d'² is Δᵀ K⁻¹ Δ, where Δ is the mean difference of the channels' responses and K is their
    covariance. It works in an orthonormal basis of the channels, which gives the same d' and keeps
    channels that are nearly alike from magnifying rounding errors.

    Parameters
    ----------
    channels : array_like, shape (count, rows, columns)
        The channels, each of a region's shape. `dp.channels` makes the usual ones.
    internal_noise : InternalNoise, optional
        The noise within the observer. By default it has none.

    Examples
    --------
    >>> import dprime as dp
    >>> observer = dp.Hotelling(dp.channels.laguerre_gauss(32, width=6, count=4))
    >>> signal, noise = dp.signals.gaussian(32, diameter=6), dp.WhiteNoise(2, shape=32)
    >>> round(dp.predict(observer, signal=signal, noise=noise), 2)
    2.26
    """

    def __init__(self, channels: ArrayLike, internal_noise: InternalNoise | None = None) -> None:
        bank = check.as_regions("channels", check.finite_floats("channels", channels))
        limits.require_at_most(len(bank), limits.CHANNELS, "the number of channels")
        self.channels = check.frozen_floats("channels", bank)
        self.internal_noise = internal_noise
        self.basis, box = np.zeros(bank.shape), support(bank)
        self.basis[..., *box], self._mixing = _orthonormalise(bank[..., *box], bank.shape[1:])
        if type(self).templates is Hotelling.templates:
            self._shape, self._banks = bank.shape[1:], {}

    def __repr__(self) -> str:
        return f"Hotelling(channels of shape {self.channels.shape}, {self.internal_noise})"

    def templates(self, target: Target) -> Floats:
        check.require_same_shape("the regions", target.shape, "channels", self.basis.shape[1:])
        return self.basis

    def combination(self, count: int) -> Combination:
        return Combination(True, self.internal_noise, self._mixing)


def _orthonormalise(bank: Floats, region: Shape) -> tuple[Floats, Floats]:
    """Gram-Schmidt, twice over. The unit-energy channels are mixing @ basis."""
    basis, mixing = np.zeros(bank.shape), np.zeros((len(bank), len(bank)))
    for index, channel in enumerate(bank):
        rest = channel / (np.abs(channel).max() or 1)
        rest /= math.sqrt(dot(rest, rest)) or 1
        for _ in range(2 if index else 0):
            parts = correlate(rest, basis[:index])
            rest -= np.einsum("i,i...->...", parts, basis[:index])
            mixing[index, :index] += parts
        mixing[index, index] = length = math.sqrt(dot(rest, rest))
        if length < _LEAST_NEW_PART:
            raise InputError(
                f"channels is rank-deficient on a {' x '.join(map(str, region))} region: "
                f"channel {index} is zero or a mix of those before it; use a larger region or "
                "fewer channels"
            )
        basis[index] = rest / length
    return basis, mixing
