"""The eye's contrast sensitivity, for the NPWE observer."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from dprime._support import arguments as check
from dprime._support.arguments import Floats

#: (n, c, gamma) of fⁿ exp(-c f^gamma), with f in cycles per degree.
EYE_FILTERS = {"gaussian": (1.3, 0.04, 2.0), "root-exponential": (1.9, 2.0, 0.5)}


@dataclass(frozen=True)
class EyeFilter:
    """The eye's contrast sensitivity, fⁿ exp(-c f^gamma), for the NPWE observer.

    Parameters
    ----------
    form : {"gaussian", "root-exponential"} or tuple of float
        A named filter, or (n, c, gamma) for f in cycles per degree.
    distance_mm : float
        The distance from the eye to the screen.
    pixel_mm : float
        The width of an image pixel on the screen.

    Attributes
    ----------
    peak : float
        The frequency of greatest sensitivity, in cycles per degree.

    Examples
    --------
    >>> import dprime as dp
    >>> round(dp.EyeFilter("gaussian").peak, 1)
    4.0
    """

    form: str | tuple[float, float, float] = "gaussian"
    distance_mm: float = 500.0
    pixel_mm: float = 0.3

    def __post_init__(self) -> None:
        if isinstance(self.form, str):
            check.choice("form", self.form, EYE_FILTERS)
        check.choice("the length of form", len(self.parameters), [3])
        for value in self.parameters:
            check.positive("each of form's n, c and gamma", value)
        check.positive("distance_mm", self.distance_mm)
        check.positive("pixel_mm", self.pixel_mm)

    @property
    def parameters(self) -> tuple[float, float, float]:
        return EYE_FILTERS[self.form] if isinstance(self.form, str) else self.form

    @property
    def peak(self) -> float:
        """The frequency of greatest sensitivity, in cycles per degree."""
        n, c, gamma = self.parameters
        return math.pow(n / (c * gamma), 1 / gamma)

    def gain(self, cycles_per_pixel: Floats) -> Floats:
        """Returns the sensitivity, as a share of that at the peak.

        Parameters
        ----------
        cycles_per_pixel : ndarray
            The frequencies in the image.
        """
        n, _, gamma = self.parameters
        pixels_per_degree = self.distance_mm * math.radians(1) / self.pixel_mm
        f = cycles_per_pixel * pixels_per_degree / self.peak
        return np.asarray(f**n * np.exp(n / gamma * (1 - f**gamma)))
