"""Makes a linear observer blind to each region's mean."""

from dataclasses import replace
from typing import Literal

import numpy as np

from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats
from dprime.errors import InputError
from dprime.observers.base import Combination, Observer
from dprime.pixels.stacks import correlate, without_mean

RegionMean = Literal["ignored", "seen"]


def ignores_mean(observer: Observer, region_mean: RegionMean | None, *, inserted: bool) -> bool:
    """By default, wherever the classes could differ in level: real scans drift."""
    if region_mean is None:
        return not (inserted or observer.sees_mean)
    check.choice("region_mean", region_mean, ("ignored", "seen"))
    return region_mean == "ignored"


def blind_to_mean(
    bank: Floats, combination: Combination, inside: Array | None = None
) -> tuple[Floats, Combination]:
    """Orthonormal templates that span the unit templates less their means.

    Templates that could together give the mean itself become one fewer.
    """
    centred = without_mean(bank, inside)
    energies, axes = np.linalg.eigh(correlate(centred, centred))
    if not (kept := energies > 1e-12).any():
        raise InputError(
            "the template is flat, so nothing is left of it once the region's mean is ignored; use "
            "a region larger than the signal or, for simulated images, region_mean='seen'"
        )
    axes, lengths = axes[:, kept] * np.sign(axes[0, kept] + 1e-300), np.sqrt(energies[kept])
    mixing = combination.mixing @ axes * lengths if kept.all() else np.eye(len(lengths))
    return np.einsum("ij,i...->j...", axes / lengths, centred), replace(combination, mixing=mixing)
