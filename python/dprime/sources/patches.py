"""The user's own backgrounds: whole images, regions of them, or the patches within a mask."""

import numpy as np

from dprime._support import arguments as check
from dprime._support.arguments import Array, Shape
from dprime._support.messages import concerning
from dprime.cases import Cases, Regions
from dprime.errors import InputError
from dprime.files.regions import Cut, read_pixels
from dprime.files.volume import Volume
from dprime.pixels.geometry import middle
from dprime.sources.pictures import file_volume
from dprime.sources.volumes import scan_volume
from dprime.specs.backgrounds import OwnBackgrounds

_FEWEST_REGIONS, _FEWEST_GROUPS = 16, 3


def own_backgrounds(images: OwnBackgrounds) -> Cases:
    volume = scan_volume(images)
    with concerning(volume.name):
        cuts = _cuts(images, volume)
        numbers = np.concatenate([cut.numbers for cut in cuts])
        if len(numbers) < _FEWEST_REGIONS:
            raise InputError(
                f"there are {len(numbers)} backgrounds; give {_FEWEST_REGIONS} or more"
            )
        pixels = np.concatenate(read_pixels(volume, cuts, with_mean=False)[0])
        check.require_finite("the background", pixels)
        places = np.concatenate([cut.centers for cut in cuts])
        groups = _groups(images, volume, numbers)
        return Cases(Regions("the background", pixels, numbers, places, groups, volume.padding))


def _cuts(images: OwnBackgrounds, volume: Volume) -> list[Cut]:
    if not images.size or images.whole:
        return [Cut.whole(volume)]
    if images.mask is None:
        return [Cut.at(volume, at, images.size) for at in images.centers or [middle(volume.shape)]]
    masks = file_volume(images.mask)
    check.require_same_shape("the mask", masks.shape, "the images", volume.shape)
    if masks.total not in (1, volume.total):
        raise InputError(
            f"there are {masks.total} masks for {volume.total} images; give one, or one each"
        )
    tiles = {number: _tiles(mask != 0, images.size) for number, mask in masks.images()}
    rows = [(n, at) for n in volume.numbers.tolist() for at in tiles.get(n % masks.total, ())]
    if not rows:
        raise InputError("no patch of that size fits within the mask, where it is not zero")
    numbers, corners = zip(*rows, strict=True)
    return [Cut.at(volume, np.add(corners, middle(images.size)), images.size, numbers)]


def _tiles(inside: Array, size: Shape) -> list[tuple[int, int]]:
    """The corners of patches that do not overlap, each as far up and to the left as it can be."""
    (rows, columns), found = size, []
    outside = np.pad(~inside, ((1, 0), (1, 0))).cumsum(0, np.int32).cumsum(1, np.int32)
    down = outside[rows:] - outside[:-rows]
    free = down[:, columns:] == down[:, :-columns]
    for top, line in enumerate(free):
        while line.any():
            found.append((top, left := int(line.argmax())))
            free[top : top + rows, max(0, left - columns + 1) : left + columns] = False
    return found


def _groups(images: OwnBackgrounds, volume: Volume, numbers: Array) -> Array | None:
    """The regions of one image share its strength, and can overlap."""
    if images.groups:
        if len(images.groups) != volume.total:
            raise InputError(f"groups has {len(images.groups)} labels for {volume.total} images")
        labels = np.unique(images.groups, return_inverse=True)[1][numbers]
    else:
        labels = numbers // (images.group_size or 1)
    distinct = len(np.unique(labels))
    if distinct < _FEWEST_GROUPS and (images.groups or images.group_size):
        raise InputError(f"there are {distinct} groups; give {_FEWEST_GROUPS} or more")
    # The patches of one or two images can only speak for those images.
    return labels if _FEWEST_GROUPS <= distinct < len(labels) else None
