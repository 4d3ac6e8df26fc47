"""Whether the classes differ beside the target about as much as on it, as where an edge has moved.

A lesion of another size, or a blurred one, still differs most at its centre.
"""

import math

import numpy as np

from dprime._statistics.student import StandardError
from dprime._statistics.sums import unit_of
from dprime._support.arguments import Floats
from dprime.cases import Cases
from dprime.pixels.stacks import correlate, without_mean

_ANGLES, _DIAMETERS_AWAY = 16, 1.5
_FEWEST_PIXELS = 9  # a smaller signal is blurred to at least this by any smoothing
_RIVAL = 2 / 3  # of the mean difference, and of the d', at the centre
_OWN_REACH = 1 / 2  # a long signal gives this share of its central response beside itself
_FALSE_ALARMS = 0.001
_MOST_IMAGES = 256  # of a class, which give a probe's SD well enough


def differs_beside(cases: Cases, signal: Floats, template: Floats, scale: float) -> bool:
    """The mean difference has `scale` times the variance of one image."""
    absent, present = (regions.summary.mean_image for regions in cases.classes)
    size = np.abs(signal).reshape(-1, *signal.shape[-2:]).max(axis=0)
    diameter = 2 * math.sqrt(max(size.sum() / size.max(), _FEWEST_PIXELS) / math.pi)
    angles = np.arange(_ANGLES) * 2 * math.pi / _ANGLES
    steps = np.rint(_DIAMETERS_AWAY * diameter * np.transpose([np.sin(angles), np.cos(angles)]))
    shifts = [(0, 0), *steps.astype(int).tolist()]
    # With their means taken off, these give the responses of probes that have lost their own.
    images = without_mean(np.array([present - absent, signal]), cases.inside)
    for probe in (template, signal / unit_of(signal)):
        probes = _shifted(probe, shifts)
        differences, expected = np.abs(correlate(probes, images)).T
        rivals = (differences > _RIVAL * differences[0]) & (expected < _OWN_REACH * expected[0])
        if rivals.any():
            kept = [0, *np.flatnonzero(rivals)]
            if _stand_out(cases, probes[kept], differences[kept], scale):
                return True
    return False


def _shifted(probe: Floats, shifts: list[tuple[int, int]]) -> Floats:
    """By rows and columns, and filled with zeros."""
    rows, columns = probe.shape[-2:]
    probes = np.zeros((len(shifts), *probe.shape))
    for moved, (down, right) in zip(probes, shifts, strict=True):
        if abs(down) < rows and abs(right) < columns:
            moved[..., max(down, 0) : rows + down, max(right, 0) : columns + right] = probe[
                ..., max(-down, 0) : rows - down, max(-right, 0) : columns - right
            ]
    return probes


def _stand_out(cases: Cases, probes: Floats, differences: Floats, scale: float) -> bool:
    """The first probe is the central one. Their SDs are all that takes a return to the pixels."""
    bank = without_mean(probes, cases.inside)
    stacks = [own.pixels[:: -(-len(own) // _MOST_IMAGES)] for own in cases.classes]
    responses = [correlate(stack, bank) for stack in stacks]
    unit = unit_of(*responses)
    sds = unit * np.sqrt(sum((values / unit).var(axis=0, ddof=1) for values in responses) / 2)
    d_primes = np.divide(differences, sds, out=np.zeros(len(sds)), where=sds > 0)
    df = 2 * (min(map(len, stacks)) - 1)
    chance = StandardError(math.sqrt(scale), df).reach(1 - _FALSE_ALARMS / (2 * _ANGLES))
    return bool(d_primes[1:].max() > max(_RIVAL * d_primes[0], chance))
