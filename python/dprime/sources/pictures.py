"""The small images of a spec: a section's own file, a signal, and an area to search."""

from collections.abc import Callable

import numpy as np

from dprime import signals
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Point, Shape
from dprime.errors import InputError
from dprime.files.images import loaded, open_images
from dprime.files.volume import Volume
from dprime.pixels.geometry import middle, region_box
from dprime.sources.kept import kept
from dprime.specs.images import WithFile
from dprime.specs.inputs import opened
from dprime.specs.search import SearchKeys
from dprime.specs.signals import Profile


@kept
def file_volume(section: WithFile) -> Volume:
    return open_images(opened(section.file), **section.options("file"))


@kept
def file_stack(section: WithFile) -> Array:
    return loaded(file_volume(section)).pixels


def file_image(section: WithFile) -> Array:
    if len(stack := file_stack(section)) != 1:
        raise InputError(f"{section.file} holds {len(stack)} images; give one")
    return np.asarray(stack[0])


def signal_image(
    signal: Profile,
    shape: Shape,
    diameter: float,
    center: Point | None = None,
    spacing: float | Point = 1,
    turned: Callable[[Array], Array] = np.asarray,
    zoom: float = 1,
) -> Floats:
    """For images that have `zoom` pixels along each of those in which the blur is given."""
    sharp = _sharp_signal(signal, shape, diameter, center, spacing, turned)
    if not signal.blur:
        return sharp
    from scipy.ndimage import gaussian_filter  # which most studies do without

    sds = signal.blur * zoom / np.broadcast_to(spacing, len(shape))[-2:]
    return np.asarray(gaussian_filter(sharp, sds, mode="constant", axes=(-2, -1)))


def _sharp_signal(
    signal: Profile,
    shape: Shape,
    diameter: float,
    center: Point | None,
    spacing: float | Point,
    turned: Callable[[Array], Array],
) -> Floats:
    if signal.profile == "array":
        array = (file_image(signal) if len(shape) == 2 else file_stack(signal)).astype(np.float64)
        if len(shape) == 3 and len(array) == 1:
            raise InputError(f"{signal.file} holds one image; give the lesion as a volume")
        unit = turned(array) / (np.abs(array).max() or 1)
        return signals.from_array(shape, unit, diameter, center=center, spacing=spacing)
    if signal.profile == "gaussian":
        return signals.gaussian(shape, diameter, center=center, spacing=spacing)
    nu = 0 if signal.profile == "disk" else signal.nu
    return signals.nodule(shape, diameter, nu, center=center, spacing=spacing)


def search_area(search: SearchKeys, shape: Shape) -> Array:
    inside = np.zeros(shape, bool)
    inside[region_box(shape, search.center or middle(shape), search.size or shape)] = True
    if search.file is not None:
        mask = file_image(search)
        check.require_same_shape(str(search.file), mask.shape, "the images", shape)
        inside &= mask != 0
    return inside
