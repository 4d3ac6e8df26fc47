"""Where the classes differ beside or far from a target, and a volume's planes through it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from dprime._support.arguments import Array, Floats, Point
from dprime.cases import Cases
from dprime.evaluation.placing import strongest_difference
from dprime.pixels.geometry import middle
from dprime.pixels.stacks import correlate
from dprime.sources.targets import Site

# A better centre stands out by so many standard errors, and leads the stated one by so many.
_STANDS_OUT, _LEADS = 6, 3
_MOST_KEPT = 0.8  # of the response there; a smaller loss is not worth a remark


@dataclass(frozen=True, eq=False)
class MeanImage:
    """A mean image or volume, whose first pixel lies at `origin` in a case."""

    values: Array
    origin: Point

    def index(self, place: Point) -> tuple[int, ...]:
        at = np.floor(np.subtract(place, self.origin) + 1 / 2)
        return tuple(at.clip(0, np.subtract(self.values.shape, 1)).astype(int).tolist())

    def holds(self, place: Point) -> bool:
        at = np.subtract(place, self.origin)
        return bool(((at > -1) & (at < self.values.shape)).all())

    def strongest(self, site: Site, others: Sequence[Site]) -> Point | None:
        """Where a spot of the site's size stands out most, apart from the other targets."""
        taken = [(self.index(center_of(each)), each.target.diameter) for each in others]
        at = strongest_difference(self.values, site.target.diameter, taken, site.target.spacing)
        return at and tuple(np.add(at, self.origin).tolist())

    def planes(self, place: Point) -> list[Array]:
        """Of a volume: its slice, its row and its column at that place."""
        return [self.values.take(at, axis) for axis, at in enumerate(self.index(place))]


def center_of(site: Site) -> Point:
    """In the first case, with its slice if that is a volume."""
    return tuple(site.cuts[-1].centers[0].tolist())


def better_center(site: Site, cases: Cases, difference: MeanImage) -> Point | None:
    """A place nearby at which the classes' difference is clearly more like the target."""
    target, profile = site.target, site.profile
    voxel = np.broadcast_to(target.spacing, profile.ndim)
    # Without its coarse part, the template is as sharp in anatomy as in fine noise.
    template = profile - ndimage.gaussian_filter(profile, target.diameter / 2 / voxel)
    reach = np.ceil(target.diameter / voxel).astype(int) + 1
    first = (site.cuts[-1].corners[0] - difference.origin).astype(int) - reach
    sides = np.add(profile.shape, 2 * reach)
    spans = zip(first, sides, difference.values.shape, strict=True)
    near = difference.values[np.ix_(*(np.arange(a, a + n).clip(0, end - 1) for a, n, end in spans))]
    near = np.nan_to_num(near, posinf=0, neginf=0).astype(np.float64)
    shape = near.shape
    responses = fft.irfftn(fft.rfftn(near) * fft.rfftn(template, shape).conj(), shape)
    responses = responses[tuple(map(slice, 2 * reach + 1))] * (-1 if site.contrast < 0 else 1)
    error = math.sqrt(sum(_variance_of_mean(each.pixels, template) for each in cases.classes))
    best, stated = responses.max(), responses[tuple(reach)]
    if -stated > best:  # the lesion is there, with the other sign
        return None
    if best < _STANDS_OUT * error or stated > min(_MOST_KEPT * best, best - _LEADS * error):
        return None
    shift = np.subtract(np.unravel_index(responses.argmax(), responses.shape), reach)
    return tuple(np.add(center_of(site), shift).tolist())


def _variance_of_mean(regions: Array, template: Floats) -> float:
    return float(correlate(regions, template).var(ddof=1)) / len(regions)


def own_region(site: Site, picture: Array) -> tuple[MeanImage, Point]:
    """The mean region with the target's place, in the region's own pixels if each has its own."""
    if site.center is None:
        return MeanImage(picture, (0,) * picture.ndim), site.target.center or middle(picture.shape)
    return MeanImage(picture, tuple(site.cuts[-1].corners[0].tolist())), center_of(site)
