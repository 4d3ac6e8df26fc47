"""Builds the observer of a spec for a target."""

from dataclasses import replace

import numpy as np

from dprime import channels
from dprime._support.arguments import Array
from dprime.errors import InputError
from dprime.noise import Noise
from dprime.observers import NPW, CrossCorrelator, Hotelling, Ideal, Observer, Target
from dprime.observers.base import with_internal_noise
from dprime.observers.own import as_observer, told
from dprime.pixels.geometry import middle, offsets
from dprime.sources.pictures import file_stack
from dprime.specs.observers import ObserverSpec, templates
from dprime.specs.observers.channels import (
    ChannelFile,
    ChannelFunction,
    Family,
    HotellingSpec,
    LaguerreGauss,
)

_SLICE_REACH = 0.375  # diameters; a ball is small in the slices beyond


def build_observer(spec: ObserverSpec, target: Target, zoom: float = 1) -> Observer:
    """For images that have `zoom` pixels along each of those in which the spec is given."""
    spec = spec if zoom == 1 else spec.zoomed(zoom)
    noise = spec.internal_noise
    match spec:
        case HotellingSpec():
            by_slice = len(target.shape) == 3 and spec.view != "volumetric"
            return Hotelling((_in_slices if by_slice else _bank)(spec, target), noise)
        case templates.NpwSpec():
            return NPW(None, noise)
        case templates.NpweSpec():
            return NPW(spec.eye.build(), noise)
        case templates.CrossCorrelatorSpec():
            return CrossCorrelator(internal_noise=noise)
        case templates.IdealSpec() if isinstance(target.background, Noise):
            return Ideal(target.background, noise)
        case templates.IdealSpec():
            raise InputError("the ideal observer needs noise of known spectrum; use 'hotelling'")
    assert isinstance(spec, templates.OwnObserver)
    observer = as_observer(spec.observer.value)
    return with_internal_noise(observer, noise or observer.internal_noise)


def _bank(spec: HotellingSpec, target: Target) -> Array:
    match spec:
        case ChannelFile():
            return file_stack(spec)
        case ChannelFunction():
            return np.asarray(spec.function.value(**told(spec.function.value, target)))
        case LaguerreGauss():
            diameters = spec.width_diameters or (spec.width_radii or 0) / 2
            width = spec.width_pixels or diameters * target.diameter
            return channels.laguerre_gauss(
                target.shape, width, spec.count, center=target.center, spacing=target.spacing
            )
    assert isinstance(spec, Family)
    if len(target.shape) == 3:
        raise InputError('these channels are 2-D; give view = "multi-slice" or "single-slice"')
    return type(spec).make(target.shape, **spec.settings(), center=target.center)


def _in_slices(spec: HotellingSpec, target: Target) -> Array:
    """The slice nearest to the centre, and perhaps all within three quarters of the radius."""
    center = target.center or middle(target.shape)
    away = np.abs(offsets(target.shape, center, target.spacing)[0].ravel())
    nearest = int(away.argmin())
    near = np.flatnonzero(away <= max(away[nearest], _SLICE_REACH * target.diameter)).tolist()
    signal = None if target.signal is None else target.signal[nearest]
    plane = replace(target, shape=target.shape[1:], signal=signal, center=center[1:], spacing=1)
    chosen = near if spec.view == "multi-slice" else nearest
    return channels.multi_slice(_bank(spec, plane), target.shape[0], chosen)
