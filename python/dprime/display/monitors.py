"""Monitors, and what an observer sees behind one."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TypeVar, cast

import numpy as np

from dprime import _core
from dprime._support import arguments as check
from dprime._support.arguments import Floats
from dprime.display.greyscale import checked_range, gsdf_table, jnd_index
from dprime.display.transforms import Display, GreyTransform, Transform
from dprime.errors import InputError, InputTypeError

D = TypeVar("D")


@dataclass(frozen=True, eq=False)
class Luminance(Transform):
    """A display whose output is luminance in cd/m².

    An observer behind it sees just-noticeable differences (JNDs), which are then the unit of its
    static noise.

    Parameters
    ----------
    display : Window or LookupTable
        What turns pixel values into whole grey levels.
    minimum, maximum : float
        The monitor's black and white, in cd/m².
    monitor_gamma : float, optional
        The exponent of a monitor that is not calibrated. By default it is calibrated to DICOM.
    ambient : float
        The light in cd/m² that the screen reflects, beyond any for which it was calibrated.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.Luminance(dp.Window(level=40, width=400)).apply([-500, 500]).round(1).tolist()
    [1.0, 350.0]
    """

    display: GreyTransform
    minimum: float = 1.0
    maximum: float = 350.0
    monitor_gamma: float | None = None
    ambient: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.display, GreyTransform) or self.display.continuous:
            raise InputTypeError("display must be a Window or LookupTable with whole grey levels")
        checked_range(self.minimum, self.maximum, self.ambient)
        if self.monitor_gamma is not None:
            check.positive("monitor_gamma", self.monitor_gamma)

    @property
    def input_range(self) -> tuple[float, float]:
        return self.display.input_range

    @property
    def _output_bytes(self) -> int:
        return 8

    def _build(self, luminance: Floats | None = None) -> _core.Display:
        return self.display._build(self._table)

    @property
    def _table(self) -> Floats:
        levels = self.display.white + 1
        return _luminances(levels, self.minimum, self.maximum, self.monitor_gamma) + self.ambient


class Perceived(Luminance):
    """The same monitor, whose output is the JND index."""

    @property
    def straight_ends(self) -> tuple[float, float] | None:
        """Black and white, if the greys between are equal steps apart.

        That is what calibration gives, until ambient light is added.
        """
        if self.monitor_gamma is not None or self.ambient:
            return None
        black, white = jnd_index([self.minimum, self.maximum])
        return black, white

    @property
    def _table(self) -> Floats:
        if ends := self.straight_ends:
            return np.linspace(*ends, self.display.white + 1)
        return jnd_index(super()._table)


@functools.lru_cache(maxsize=4)
def _luminances(levels: int, minimum: float, maximum: float, gamma: float | None) -> Floats:
    if gamma is None:
        return gsdf_table(levels, minimum, maximum)
    return minimum + (maximum - minimum) * np.linspace(0, 1, levels) ** gamma


def on_monitor(
    window: GreyTransform,
    luminance: tuple[float, float] | None,
    gamma: float | None,
    ambient: float,
) -> Transform:
    if luminance is not None:
        minimum, maximum = check.point("luminance", luminance)
        return Luminance(window, minimum, maximum, gamma, ambient)
    if gamma is not None or ambient:
        raise InputError("monitor_gamma and ambient need the monitor's luminance")
    return window


def as_seen(display: D) -> D:
    """What an observer is given of a display."""
    if display is not None and not hasattr(display, "apply"):
        raise InputTypeError(f"display is {display!r}; give an object with a method apply")
    if isinstance(display, Luminance) and type(display) is Luminance:
        return cast("D", Perceived(**display.__getstate__()))
    return display


def seen_range(display: Transform) -> float:
    """From black to white, in greys or JNDs."""
    if isinstance(seen := as_seen(display), Luminance):
        return float(np.ptp(seen._table))
    return cast("GreyTransform", display).white


def seen_per_grey(display: Display) -> float:
    """What one of 256 greys is worth on average. A user's own display is taken to give those."""
    return seen_range(display) / 255 if isinstance(display, Transform) else 1.0
