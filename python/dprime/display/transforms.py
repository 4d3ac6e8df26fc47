"""The display transforms that the core runs."""

from __future__ import annotations

import abc
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from dprime import _core, limits
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats
from dprime._support.frozen import Frozen
from dprime._support.machine import thread_count
from dprime._support.shared import shared_property
from dprime.errors import InputError
from dprime.pixels.stacks import as_tall_images

WindowFunction = Literal["linear", "linear_exact", "sigmoid"]


class Display(Protocol):
    """The protocol of a display: any object with a method `apply` is one.

    Examples
    --------
    >>> import dprime as dp
    >>> class Negative:
    ...     def apply(self, images):
    ...         return -images
    >>> images, disk = dp.noise.white(100, 16, seed=1), dp.signals.disk(16, 4)
    >>> dp.evaluate(dp.NPW(), absent=images, signal=disk, display=Negative()).status
    'ok'
    """

    def apply(self, images: Any, /) -> Any:
        """Returns what an observer sees of the images, in the same shape.

        Parameters
        ----------
        images : ndarray, shape (images, rows, columns)
            A copy of the images, which may be changed in place.
        """


class Clipped(NamedTuple):
    """What a display clips, as `Window.clipped` returns it.

    Attributes
    ----------
    low, high : float
        The fractions of the pixels that are at or past each end of its input range.
    """

    low: float
    high: float


class Transform(Frozen, abc.ABC):
    """The base of the displays that the core runs: `Window`, `LookupTable` and `Luminance`.

    Attributes
    ----------
    input_range : tuple of float
        The pixel values at which the output stops changing.
    """

    @property
    @abc.abstractmethod
    def input_range(self) -> tuple[float, float]:
        """The pixel values at which the output stops changing."""

    @abc.abstractmethod
    def _build(self, luminance: Floats | None = None) -> _core.Display: ...

    @property
    @abc.abstractmethod
    def _output_bytes(self) -> int: ...

    @shared_property
    def _compiled(self) -> _core.Display:
        return self._build()

    def apply(self, images: ArrayLike, *, threads: int | None = None) -> Array:
        """Returns the displayed values, in the shape of `images`.

        Parameters
        ----------
        images : array_like
            Pixel values, in any shape.
        threads : int, optional
            The number of threads. The default is all the cores that the process may use.
        """
        pixels = check.kernel_array("images", images)
        limits.require_memory(pixels.size * self._output_bytes, "the displayed images")
        try:
            shown = _core.apply_display(
                pixels.reshape(1, 1, -1), self._compiled, thread_count(threads)
            )
        except _core.NonFiniteError:
            check.explain_non_finite(images=pixels)
        return shown.reshape(pixels.shape)

    def clipped(self, images: ArrayLike, *, threads: int | None = None) -> Clipped:
        """Returns the fractions of the pixels that are shown as black and as white, as `Clipped`.

        Parameters
        ----------
        images : array_like
            Pixel values, in any shape.
        threads : int, optional
            The number of threads. The default is all the cores that the process may use.
        """
        pixels = check.kernel_array("images", images)
        try:
            low, high = _core.count_clipped(
                pixels.reshape(1, 1, -1), *self.input_range, thread_count(threads)
            )
        except _core.NonFiniteError:
            check.explain_non_finite(images=pixels)
        return Clipped(low / pixels.size, high / pixels.size)


@dataclass(frozen=True, kw_only=True, eq=False)
class GreyTransform(Transform):
    """After its curve, a transform applies gamma, then inversion, then scales to 0 .. 2^bits - 1.

    Grey levels are rounded to the nearest, halves upwards, unless `continuous` asks for float64.
    """

    gamma: float = 1.0
    invert: bool = False
    bits: int = 8
    continuous: bool = False

    def __post_init__(self) -> None:
        self._set(
            gamma=check.positive("gamma", self.gamma),
            bits=check.integer("bits", self.bits, least=1, most=16),
        )

    @property
    def white(self) -> int:
        return (1 << self.bits) - 1

    @property
    def _output_bytes(self) -> int:
        return 8 if self.continuous else -(-self.bits // 8)

    def _with_curve(
        self, curve: str, ends: tuple[float, float], table: Floats | None, luminance: Floats | None
    ) -> _core.Display:
        rounded = not self.continuous
        return _core.Display(
            curve, *ends, table, self.gamma, bool(self.invert), self.white, rounded, luminance
        )


@dataclass(frozen=True)
class Window(GreyTransform):
    """A DICOM display window, which turns pixel values into grey levels.

    After the window come gamma, then inversion, and then rounding to the nearest grey level, with
    halves upwards.

    Parameters
    ----------
    level, width : float
        The window's centre and width, in pixel values.
    function : {"linear", "linear_exact", "sigmoid"}
        DICOM's name for the curve. Judy and Swensson (1987) used "linear_exact".
    gamma : float
        The power to which the curve's output, from 0 to 1, is raised.
    invert : bool
        Whether low values are shown white.
    bits : int
        The output has the grey levels from 0 to 2**bits - 1.
    continuous : bool
        Whether to give float64 values, which are not rounded to whole grey levels.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.Window(level=40, width=400).apply([0, 40, 239]).tolist()
    [102, 128, 255]
    """

    level: float
    width: float
    function: WindowFunction = "linear"

    def __post_init__(self) -> None:
        super().__post_init__()
        check.choice("function", self.function, ("linear", "linear_exact", "sigmoid"))
        self._set(
            level=check.number("level", self.level, least=-1e300, most=1e300),
            width=check.number("width", check.positive("width", self.width), most=1e300),
        )
        if self.function == "linear" and self.width < 1:
            raise InputError(
                f"width is {self.width}; DICOM's linear window needs at least 1, so use "
                "function='linear_exact'"
            )
        if self.level - self.width / 2 == self.level + self.width / 2:
            raise InputError(f"width is {self.width}, which vanishes beside level {self.level}")

    @property
    def _ends(self) -> tuple[float, float]:
        trim = 0.5 if self.function == "linear" else 0
        middle, half = self.level - trim, self.width / 2 - trim
        return middle - half, middle + half

    @property
    def input_range(self) -> tuple[float, float]:
        if self.function != "sigmoid":
            return self._ends
        # A sigmoid has no end; this is where it comes within half a grey level of one.
        reach = self.width / 4 * math.log(2 * self.white - 1)
        return self.level - reach, self.level + reach

    @property
    def is_ramp(self) -> bool:
        """Whether the grey level, before rounding, is linear in the pixel within the window."""
        return self.function != "sigmoid" and self.gamma == 1 and self._ends[0] < self._ends[1]

    def _build(self, luminance: Floats | None = None) -> _core.Display:
        curve = "sigmoid" if self.function == "sigmoid" else "ramp"
        return self._with_curve(curve, self._ends, None, luminance)


@dataclass(frozen=True, eq=False)
class LookupTable(GreyTransform):
    """A display that is given by a table. Values outside the table show its nearest end.

    Parameters
    ----------
    entries : array_like, shape (n,)
        The output for each pixel value in turn, from 0 to `maximum`.
    first : float
        The pixel value that shows the first entry.
    maximum : float, optional
        The entry that stands for white. The default is the highest grey level.
    gamma : float
        The power to which the curve's output, from 0 to 1, is raised.
    invert : bool
        Whether low values are shown white.
    bits : int
        The output has the grey levels from 0 to 2**bits - 1.
    continuous : bool
        Whether to give float64 values, which are not rounded to whole grey levels.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.LookupTable([0, 100, 255], first=10).apply([5, 11, 99]).tolist()
    [0, 100, 255]
    """

    entries: ArrayLike
    first: float = 0
    maximum: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        entries = check.frozen_floats("entries", self.entries, dimensions=1)
        maximum = self.white if self.maximum is None else check.positive("maximum", self.maximum)
        if entries.min() < 0 or entries.max() > maximum:
            raise InputError(
                f"entries run from {entries.min():g} to {entries.max():g}; they must lie from 0 to "
                f"maximum, {maximum:g}"
            )
        self._set(entries=entries, first=check.number("first", self.first), maximum=maximum)

    @property
    def input_range(self) -> tuple[float, float]:
        return self.first, self.first + np.size(self.entries) - 1

    def _build(self, luminance: Floats | None = None) -> _core.Display:
        table = np.asarray(self.entries) / self.maximum
        return self._with_curve("table", self.input_range, table, luminance)


def correlate_displayed(
    images: ArrayLike,
    displays: Sequence[Transform],
    templates: ArrayLike,
    *,
    threads: int | None = None,
) -> Floats:
    """Correlates images with templates behind several displays, reading each image once.

    Parameters
    ----------
    images : array_like, shape (images, rows, columns)
        The images before display.
    displays : sequence of Transform
        The displays.
    templates : array_like, shape (displays, rows, columns)
        One template for each display.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    ndarray of float64, shape (images, displays)
        Each template's response to each image, as that template's display shows it.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> images, windows = np.full((1, 2, 2), 40), [dp.Window(40, 400), dp.Window(900, 10)]
    >>> dp.display.correlate_displayed(images, windows, np.ones((2, 2, 2))).tolist()
    [[512.0, 0.0]]
    """
    stack = check.as_regions("images", check.kernel_array("images", images))
    bank = check.finite_floats("templates", templates, dimensions=stack.ndim)
    check.require_same_shape("images", stack.shape[1:], "templates", bank.shape[1:])
    stack, bank = as_tall_images(stack), as_tall_images(bank)
    if len(bank) != len(displays):
        raise InputError(f"there are {len(displays)} displays and {len(bank)} templates; pair them")
    limits.require_memory(8 * len(stack) * len(bank), "the responses")
    compiled = [display._compiled for display in displays]
    try:
        return _core.correlate_displayed(stack, compiled, bank, thread_count(threads))
    except _core.NonFiniteError:
        check.explain_non_finite(images=stack, templates=bank)
