"""How strong the noise is in each image. Between patients, it differs widely."""

from typing import NamedTuple

import numpy as np

from dprime._support.arguments import Array, Floats

MEASURED_SIDE = 20  # of the middle part of an image
_FEWEST_STEPS, _FEWEST_IMAGES = 100, 8  # fewer would differ in strength by chance
_EVEN = 1.15  # the kurtosis below which the images need not be evened
_TURNS = 4  # by which the geometric median has settled
_WEAKEST = 1e-3  # of the mean strength, so that no image has all the weight


class Strengths(NamedTuple):
    """`sds` are in any unit, and are None if they are even.

    `kurtosis` is what they give any linear response, over that of a normal one.
    """

    sds: Floats | None
    kurtosis: float

    @classmethod
    def of(cls, steps: Array) -> "Strengths":
        """The steps between neighbouring pixels show the strength even of smooth noise."""
        if steps.shape[1] < _FEWEST_STEPS or len(steps) < _FEWEST_IMAGES:
            return cls(None, 1.0)
        sds = _distances(steps, np.ones(len(steps)))
        if _kurtosis(sds) < _EVEN:
            return cls(None, _kurtosis(sds))
        # The plain mean holds so much of the strongest images that it would swamp the weakest.
        for _ in range(_TURNS):
            sds = _distances(steps, 1 / sds)
        return cls(sds, _kurtosis(sds))

    def evened(self, images: Array) -> Array:
        """At one strength, and about their most precise mean, weak images no longer seem alike."""
        if self.sds is None:
            return images
        rows, weights = images.reshape(len(images), -1), self.sds.mean() / self.sds
        evened = (rows - _weighted_mean(rows, weights**2)) * weights[:, None].astype(images.dtype)
        return np.asarray(evened.reshape(images.shape))


def _weighted_mean(rows: Array, weights: Floats) -> Array:
    return np.asarray(np.einsum("n,ni->i", (weights / weights.sum()).astype(rows.dtype), rows))


def _distances(rows: Array, weights: Floats) -> Floats:
    """The rows are left about their weighted mean."""
    rows -= _weighted_mean(rows, weights)
    distances = np.sqrt(np.einsum("ni,ni->n", rows, rows).astype(np.float64))
    return np.asarray(np.maximum(distances, _WEAKEST * distances.mean() or 1))


def _kurtosis(sds: Floats) -> float:
    """Each image is set against the rest, since the strongest would otherwise hide itself."""
    ratios = sds**2 / (np.sum(sds**2) - sds**2)
    return float(np.mean(ratios**2) / np.mean(ratios) ** 2)
