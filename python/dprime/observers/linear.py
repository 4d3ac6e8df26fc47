"""A linear observer's templates for one target, and their exact response in a background."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats
from dprime.observers.base import Observer, Response, Target
from dprime.observers.level import RegionMean, blind_to_mean
from dprime.pixels.geometry import support
from dprime.pixels.stacks import correlate

if TYPE_CHECKING:  # the checks of cases load SciPy, which d_prime does without
    from dprime.cases.backgrounds import HasCovariance


def checked_templates(observer: Observer, target: Target) -> Floats:
    bank = check.finite_floats("templates", observer.templates(target.lent()))
    bank = bank[None] if bank.ndim == len(target.shape) else check.as_regions("templates", bank)
    check.require_same_shape("the templates", bank.shape[1:], "the regions", target.shape)
    return bank


def with_unit_energy(bank: Floats) -> tuple[Floats, Floats]:
    """The templates at the scale that static noise is measured in, and their lengths before."""
    unit, lengths = np.empty(bank.shape), np.empty(len(bank))
    for index, template in enumerate(bank):  # one at a time stays in cache
        peak = max(np.abs(template).max(), 1e-300)
        lengths[index] = peak * math.sqrt(max(((template / peak) ** 2).sum(), 1))
        np.divide(template, lengths[index], out=unit[index])
    return unit, lengths


class LinearModel:
    """Keeps the templates only within the `box` outside which they vanish."""

    def __init__(
        self, observer: Observer, target: Target, region_mean: RegionMean = "seen"
    ) -> None:
        assert target.signal is not None
        bank = checked_templates(observer, target)
        self.shape, self.combination = target.shape, observer.combination(len(bank))
        if region_mean == "ignored":
            bank, self.combination = blind_to_mean(with_unit_energy(bank)[0], self.combination)
        self.box = support(bank)
        self.bank, self._lengths = with_unit_energy(bank[..., *self.box])
        self.signal_response = self.respond(target.signal)
        self._ideal = region_mean == "seen" and observer.is_ideal_in(target.background)

    def respond(self, images: Array) -> Floats:
        return correlate(images[..., *self.box], self.bank)

    def response(self, background: HasCovariance, k: float = 1, *, crop: bool = True) -> Response:
        """In the background with its power scaled by `k`.

        The ideal template reaches past the regions. Without `crop`, that part counts too.
        """
        if self._ideal and not crop:  # its variance is then its response to the signal
            covariance: Floats = k * (self.signal_response / self._lengths)[None]
        elif getattr(background, "stationary", False):
            covariance = k * background.covariance(self.bank)
        else:
            bank: Floats = np.zeros((len(self.bank), *self.shape))
            bank[..., *self.box] = self.bank
            covariance = k * background.covariance(bank)
        return self.combination.response(self.signal_response, covariance)
