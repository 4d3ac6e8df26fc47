"""d' at every place of repeated scans."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from dprime import _core, limits
from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats, Shape
from dprime._support.machine import default_threads, thread_count
from dprime.errors import InputError, InputTypeError, NoVarianceError
from dprime.observers.base import Observer, Target
from dprime.observers.level import RegionMean, ignores_mean
from dprime.observers.own import ObserverLike, as_observer
from dprime.observers.responding import decision_rule, known_signal, linear_bank, refuse_blank
from dprime.pixels.geometry import in_batches
from dprime.pixels.stacks import correlate

_BYTES_PER_CHANNEL = 96  # at each place: the responses to the scans in hand, and the spectra


def detectability_map(
    observer: ObserverLike,
    *,
    absent: ArrayLike,
    signal: ArrayLike,
    region_mean: RegionMean | None = None,
    threads: int | None = None,
) -> Floats:
    """Measures the d' of an inserted signal at every place of a set of repeated scans.

    It shows where a reconstruction or a denoiser leaves more harmful noise. It cannot show that a
    method erases lesions, since the signal is added to the finished scans.

    Parameters
    ----------
    observer : Observer or array
        A linear observer, or a template.
    absent : array_like, shape (scans, rows, columns)
        Scans of one object, without the signal. There must be more than the observer has channels.
    signal : array_like, shape (height, width)
        A small image with the signal in its middle. Channels must have its shape.
    region_mean : {"seen", "ignored"}, optional
        Whether the observer sees each region's mean, as it does by default.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    ndarray, shape (rows, columns)
        At (r, c), the `d_prime` of the region whose first pixel is (r - height // 2, c - width //
        2). It is NaN at the margins, and where the scans have no noise.

    Examples
    --------
    >>> import dprime as dp
    >>> scans, disk = dp.noise.white(400, 48, seed=1), dp.signals.disk(9, 4)
    >>> scans[:, :, 24:] *= 2
    >>> found = dp.detectability_map(dp.NPW(), absent=scans, signal=disk)
    >>> round(float(found[24, 10] / found[24, 36]))
    2
    """
    scans, known = (
        check.as_stack("absent", check.real_array("absent", absent)),
        known_signal(signal),
    )
    try:
        with default_threads(thread_count(threads)):
            target = Target(known.shape, known)
            return map_of(
                as_observer(observer), target, in_batches(scans), scans.shape[1:], region_mean
            )
    except _core.NonFiniteError:
        check.explain_non_finite(absent=scans)


def map_of(
    observer: Observer,
    target: Target,
    batches: Iterable[Array],
    shape: Shape,
    region_mean: RegionMean | None,
) -> Floats:
    """The scans have `shape`, and come in `batches`."""
    if len(target.shape) != 2 or any(np.greater(target.shape, shape)):
        raise InputError(f"the signal has shape {target.shape}; give an image within {shape}")
    if not observer.linear:
        raise InputTypeError("a map needs a linear observer; give a template or channels")
    levelled = ignores_mean(observer, region_mean, inserted=True)
    bank, combination = linear_bank(observer, target, levelled)
    if combination.has_channel_noise:
        raise InputError('a map takes internal noise only in the decision; give where="decision"')
    each = len(bank) * (_BYTES_PER_CHANNEL + 4 * len(bank))
    limits.require_memory(each * shape[0] * shape[1], "the map", "use fewer channels")

    sums, count = None, 0
    for batch in batches:
        scans = check.kernel_array("absent", batch)
        refuse_blank("absent", scans, shape, first=count)
        sums = sums or _core.DetectabilityMap(shape, bank, scans.dtype == np.float64)
        sums.add(scans, thread_count())
        count += len(scans)
    if sums is None or count <= len(bank):
        raise InputError(
            f"the observer's channels need at least {len(bank) + 1} scans, and absent has {count}"
        )
    signal = correlate(np.asarray(target.signal), bank)
    inner = sums.d_primes(signal, decision_rule(combination), thread_count())
    if np.isnan(inner).all():
        raise NoVarianceError("the scans have no noise at any place; are they copies of one scan?")
    margins = [(side // 2, (side - 1) // 2) for side in target.shape]
    return np.pad(inner, margins, constant_values=np.nan)
