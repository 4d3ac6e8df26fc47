"""The display transforms that the core runs."""

import abc
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from dprime import _arguments as check
from dprime import _core, limits
from dprime._arguments import Array, Floats
from dprime._frozen import Frozen
from dprime.display.greyscale import gsdf_table
from dprime.errors import InputError, InputTypeError
from dprime.machine import thread_count
from dprime.pixels import as_tall_images

WindowFunction = Literal["linear", "linear_exact", "sigmoid"]


class Display(Protocol):
    """Anything that turns images into what an observer sees."""

    def apply(self, images: Any, /) -> Any: ...


class Clipped(NamedTuple):
    """The fractions of pixels at or past each end of a display's input range."""

    low: float
    high: float


class Transform(Frozen, abc.ABC):
    """A display that the core runs, and can fuse with correlation."""

    @property
    @abc.abstractmethod
    def input_range(self) -> tuple[float, float]:
        """The pixel values at which the output stops changing."""

    @abc.abstractmethod
    def _build(self, luminance: Floats | None = None) -> _core.Display: ...

    @property
    @abc.abstractmethod
    def _output_bytes(self) -> int: ...

    @cached_property
    def _compiled(self) -> _core.Display:
        return self._build()

    def apply(self, images: ArrayLike, *, threads: int | None = None) -> Array:
        """The displayed values, in the shape of `images`."""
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
    """A DICOM window: `linear`, `linear_exact` (that of Judy and Swensson, 1987) or `sigmoid`.

    >>> Window(level=40, width=400).apply([0, 40, 239]).tolist()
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
    """Pixel value `first + i` shows entry i; values outside the table show its nearest end.

    Entries run from 0 to `maximum`, which defaults to the highest grey level.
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


@dataclass(frozen=True, eq=False)
class Luminance(Transform):
    """The luminance in cd/m² of `display`'s grey levels, on a monitor calibrated to DICOM."""

    display: GreyTransform
    minimum: float = 1.0
    maximum: float = 350.0

    def __post_init__(self) -> None:
        if not isinstance(self.display, GreyTransform) or self.display.continuous:
            raise InputTypeError("display must be a Window or LookupTable with whole grey levels")
        _ = self._compiled  # checks the luminances now

    @property
    def input_range(self) -> tuple[float, float]:
        return self.display.input_range

    @property
    def _output_bytes(self) -> int:
        return 8

    def _build(self, luminance: Floats | None = None) -> _core.Display:
        return self.display._build(gsdf_table(self.display.white + 1, self.minimum, self.maximum))


def correlate_displayed(
    images: ArrayLike,
    displays: Sequence[Transform],
    templates: ArrayLike,
    *,
    threads: int | None = None,
) -> Floats:
    """Template d's response to each image as display d shows it, as (images, displays).

    Each image is read once, whatever the number of displays.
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
