"""Checks of arguments, with errors that name them."""

import math
import operator
from collections.abc import Collection
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dprime import limits
from dprime.errors import InputError, InputTypeError

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]  # float64 throughout; NumPy's own types do not keep the width
#: (rows, columns) or (slices, rows, columns), and a place or a spacing in the same order.
Shape = tuple[int, ...]
Point = tuple[float, ...]

_AXES = {2: "(row, column)", 3: "(slice, row, column)"}
_KERNEL_TYPES = frozenset(map(np.dtype, ("uint8", "int16", "uint16", "float32", "float64")))


def integer(name: str, value: Any, *, least: int = 0, most: int | None = None) -> int:
    try:
        whole = operator.index(value)
    except TypeError:
        raise InputTypeError(f"{name} is {value!r}; give a whole number") from None
    if whole < least or (most is not None and whole > most):
        allowed = f"at least {least}" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} is {whole}; it must be {allowed}")
    return whole


def number(name: str, value: Any, *, least: float = -math.inf, most: float = math.inf) -> float:
    try:
        finite = math.isfinite(value)
    except TypeError:
        raise InputTypeError(f"{name} is {value!r}; give a number") from None
    if not finite:
        raise InputError(f"{name} is {value}; it must be finite")
    if not least <= value <= most:
        allowed = f"at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise InputError(f"{name} is {value}; it must be {allowed}")
    return float(value)


def positive(name: str, value: Any) -> float:
    if number(name, value) <= 0:
        raise InputError(f"{name} is {value}; it must be above 0")
    return float(value)


def fraction(name: str, value: Any) -> float:
    if not 0 < number(name, value) < 1:
        raise InputError(f"{name} is {value}; it must lie between 0 and 1, such as 0.95")
    return float(value)


def choice(name: str, value: Any, allowed: Collection[Any]) -> None:
    if value not in list(allowed):
        raise InputError(f"{name} is {value!r}; choose from {', '.join(map(repr, allowed))}")


def each_axis(name: str, value: Any, axes: int = 2) -> tuple[Any, ...]:
    """A value for each axis, from as many or from one for all."""
    if np.ndim(value) == 0:
        return (value,) * axes
    if len(value) != axes:
        raise InputError(f"{name} is {value!r}; give one value, or {_AXES[axes]}")
    return tuple(value)


def image_shape(name: str, value: Any, axes: int = 2) -> Shape:
    sides = tuple(integer(name, side, least=1) for side in each_axis(name, value, axes))
    limits.require_at_most(max(sides), limits.IMAGE_SIDE, f"the longer side of {name}")
    return sides


def region_shape(name: str, value: Any) -> Shape:
    """That of an image or, if there are three values, of a volume."""
    return image_shape(name, value, 3 if np.shape(value) == (3,) else 2)


def point(name: str, value: Any, axes: int = 2) -> Point:
    if np.shape(value) != (axes,):
        raise InputError(f"{name} is {value!r}; give {_AXES[axes]}")
    return tuple(number(name, each) for each in value)


def pixel_spacing(name: str, value: Any, axes: int = 2) -> Point:
    return tuple(positive(name, each) for each in each_axis(name, value, axes))


def seed_value(seed: Any) -> int:
    return integer("seed", seed, most=2**64 - 1)


def _has_mask(values: Any) -> bool:
    """NumPy drops the masks of arrays in a list."""
    if isinstance(values, list | tuple) and values and np.iterable(values[0]):
        return not isinstance(values[0], str) and any(map(_has_mask, values))
    return bool(np.ma.is_masked(values))


def real_array(name: str, values: ArrayLike) -> Array:
    """A non-empty array of real numbers, in whatever layout it came."""
    if type(values) is np.ndarray:
        array = values
    elif _has_mask(values):
        raise InputError(f"{name} has masked values; fill or remove them first")
    else:
        try:
            array = np.asarray(values)
        except ValueError:
            raise InputError(f"{name} is ragged; give an array of one shape") from None
        except (RuntimeError, TypeError) as error:  # a tensor that NumPy cannot take as it is
            raise InputTypeError(
                f"{name} cannot be read as an array ({error}); for a tensor, give "
                "tensor.detach().float().cpu()"
            ) from None
    if array.dtype.kind not in "biuf":
        raise InputTypeError(f"{name} has dtype {array.dtype}; give real numbers")
    if array.size == 0:
        raise InputError(f"{name} is empty (shape {array.shape}); give at least one value")
    return array


def kernel_view(name: str, values: ArrayLike) -> Array:
    """The array for a kernel that follows strides."""
    array = real_array(name, values)
    usable = array.dtype in _KERNEL_TYPES and array.flags.aligned
    return array if usable else kernel_array(name, array)


def kernel_array(name: str, values: ArrayLike) -> Array:
    """A contiguous array for any kernel, which is the array itself wherever possible."""
    array = real_array(name, values)
    if array.dtype in _KERNEL_TYPES and (flags := array.flags).c_contiguous and flags.aligned:
        return array
    native = array.dtype.newbyteorder("=")
    dtype = native if native in _KERNEL_TYPES else np.dtype(np.float64)
    limits.require_memory(array.size * dtype.itemsize, f"a contiguous copy of {name}")
    with np.errstate(over="ignore"):  # it becomes infinity, which is then reported
        return np.array(array, dtype=dtype, order="C")


def as_stack(name: str, array: Array) -> Array:
    if array.ndim == 3:
        return array
    if array.ndim == 2:
        return array[None]
    if array.ndim == 4 and array.shape[1] == 1:  # a network's batch, with one channel
        return array[:, 0]
    raise InputError(
        f"{name} has shape {array.shape}; give (images, rows, columns) or (rows, columns)"
    )


def holds_volumes(array: Array) -> bool:
    return array.ndim == 4 and array.shape[1] > 1


def as_regions(name: str, array: Array) -> Array:
    """(images, rows, columns) or (cases, slices, rows, columns)."""
    return array if holds_volumes(array) else as_stack(name, array)


def is_padding(pixels: Array, padding: tuple[float, float]) -> Array:
    return np.asarray((pixels >= padding[0]) & (pixels <= padding[1]))


def require_finite(name: str, array: Array) -> None:
    if array.dtype.kind in "fc" and not (finite := np.isfinite(array)).all():
        place = tuple(int(i) for i in np.unravel_index(finite.argmin(), array.shape))
        value = "NaN" if np.isnan(array[place]) else "infinity"
        names = {2: "", 3: "image, ", 4: "case, slice, "}
        axes = f" ({names[array.ndim]}row, column)" if array.ndim in names else ""
        where = place[0] if array.ndim == 1 else f"{place}{axes}"
        raise InputError(f"{name} has {value} at index {where}; remove or replace such values")


def explain_non_finite(**arrays: Array) -> NoReturn:
    """Finds what made a kernel's result NaN or infinite."""
    for name, array in arrays.items():
        require_finite(name, array)
    raise InputError(f"the result overflows; scale down {' or '.join(arrays)}")


def finite_floats(name: str, values: ArrayLike, *, dimensions: int | None = None) -> Floats:
    array = kernel_array(name, values).astype(np.float64, copy=False)
    if dimensions is not None and array.ndim != dimensions:
        raise InputError(f"{name} has shape {array.shape}; give a {dimensions}-D array")
    require_finite(name, array)
    return array


def frozen_floats(name: str, values: ArrayLike, *, dimensions: int | None = None) -> Floats:
    """A read-only copy, for an object to keep."""
    array = finite_floats(name, values, dimensions=dimensions).copy()
    array.flags.writeable = False
    return array


def require_same_shape(name: str, shape: Shape, other: str, wanted: Shape) -> None:
    """Of one image or volume each."""
    if shape != wanted:
        axes = "slices, rows" if max(len(shape), len(wanted)) > 2 else "rows"
        raise InputError(
            f"{name} and {other} must have the same {axes} and columns, but have {shape} and "
            f"{wanted}"
        )
