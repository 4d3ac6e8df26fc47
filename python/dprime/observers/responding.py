"""What `d_prime` and `evaluate` both do on the way from images to responses."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from dprime import _core
from dprime._statistics.sums import sample_covariance
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Shape
from dprime._support.machine import thread_count
from dprime._support.seeds import Stream
from dprime.display import Display
from dprime.display.transforms import Transform
from dprime.errors import InputError, NoVarianceError, PremiseError
from dprime.noise.white import normals
from dprime.observers.base import Combination, Observer, Target
from dprime.observers.level import blind_to_mean
from dprime.observers.linear import checked_templates, with_unit_energy
from dprime.pixels.geometry import in_batches
from dprime.pixels.stacks import as_tall_images, correlate, with_signal


def known_signal(signal: ArrayLike) -> Floats:
    known = check.finite_floats("signal", signal)
    if known.ndim == 3 and len(known) == 1:  # as a network takes an image
        known = known[0]
    if known.ndim not in (2, 3):
        raise InputError(f"signal has shape {known.shape}; give an image or a volume")
    if not known.any():
        raise InputError("signal is zero everywhere; give the lesion's expected profile")
    return known


def displayed(display: Display | None, images: Array) -> Array:
    if display is None:
        return images
    # A user's display may work in place.
    shown = check.kernel_array("the display's output", display.apply(images.copy()))
    if shown.shape != images.shape:
        raise InputError(f"the display turned shape {images.shape} into {shown.shape}")
    return shown


def shown_responses(
    images: Array, bank: Floats, display: Display | None, signal: Floats | None = None
) -> Floats:
    """The responses to the images with any `signal` added, behind any display."""
    if display is None:
        responses = correlate(images, bank)
        return responses if signal is None else responses + correlate(signal, bank)
    if isinstance(display, Transform) and type(display).apply is Transform.apply:
        view, templates = check.kernel_view("images", images), check.kernel_array("bank", bank)
        try:
            return _core.correlate_shown(
                as_tall_images(view),
                signal,
                display._compiled,
                as_tall_images(templates),
                thread_count(),
            )
        except _core.NonFiniteError:
            check.explain_non_finite(images=view)
    inserted = (
        part if signal is None else with_signal(part, signal) for part in in_batches(images)
    )
    return np.concatenate([correlate(displayed(display, part), bank) for part in inserted])


def linear_bank(
    observer: Observer, target: Target, levelled: bool, inside: Array | None = None
) -> tuple[Floats, Combination]:
    """Templates of unit energy. If `levelled`, they are blind to the mean `inside` any mask."""
    kept = observer._banks if inside is None and target.shape == observer._shape else None
    if kept is not None and levelled in kept:
        bank, combination = kept[levelled]
        if combination.internal_noise is not observer.internal_noise:
            combination = replace(combination, internal_noise=observer.internal_noise)
        return bank, combination
    bank, _ = with_unit_energy(checked_templates(observer, target))
    if not bank.any():
        raise NoVarianceError("the template is zero: the display hides the signal; move the window")
    combination = observer.combination(len(bank))
    if levelled:
        bank, combination = blind_to_mean(bank, combination, inside)
    if kept is not None:
        kept[levelled] = bank, combination
    return bank, combination


def decision_rule(combination: Combination) -> tuple[bool, float, float]:
    """As the core takes it."""
    if noise := combination.decision_noise:
        return combination.fitted, noise.static, noise.induced
    return combination.fitted, 0.0, 0.0


def refuse_blank(name: str, images: Array, shape: Shape, first: int = 0) -> None:
    """The images have `shape`, and are numbered from `first`."""
    within = tuple(range(-len(shape), 0))
    blank = images.max(axis=within) == images.min(axis=within)
    if blank.any() and math.prod(shape) >= _core.FEWEST_PIXELS:
        index = ", ".join(map(str, np.argwhere(blank)[0] + first))
        raise PremiseError(
            f"{name}[{index}] is blank; leave such images out, or move the region"
        ) from None


def with_channel_noise(
    responses: tuple[Floats, Floats], combination: Combination, seed: int, *, inserted: bool
) -> tuple[Floats, Floats]:
    """An image has the same internal noise with and without an inserted signal."""
    if not combination.has_channel_noise:
        return responses
    pooled = sum((len(values) - 1) * sample_covariance(values) for values in responses)
    added = combination.channel_noise(np.asarray(pooled) / (sum(map(len, responses)) - 2))
    if not added.any():
        return responses

    def noisy(values: Floats, start: int) -> Floats:
        unit = normals(values.size, seed=seed, stream=Stream.CHANNEL_NOISE, start=start)
        return values + unit.reshape(values.shape) @ added.T

    return noisy(responses[0], 0), noisy(responses[1], 0 if inserted else 1)
