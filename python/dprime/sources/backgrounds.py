"""Simulated backgrounds, as fields and as the images of a set."""

import functools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any

from dprime import limits
from dprime._support.arguments import Array
from dprime.cases.backgrounds import Generated
from dprime.files.cases import CaseSlices
from dprime.files.reading import in_slabs
from dprime.files.volume import Volume
from dprime.noise import Noise, PoissonCounts
from dprime.pixels.geometry import batch_size
from dprime.sources.kept import kept
from dprime.specs.inputs import FromPython
from dprime.specs.sets import ImageSet
from dprime.specs.textures import Texture

#: The slices, rows and columns of the smallest default region, and the bytes of a simulated pixel.
_SMALL_REGION, _PIXEL_BYTES = (3, 32, 32), 8


def background_of(given: Texture | FromPython) -> Any:
    return given.value if isinstance(given, FromPython) else _summed(given)


@kept
def _summed(texture: Texture) -> Noise:
    parts = (part.build(texture.shape, texture.spacing_mm) for part in texture.parts)
    total: Noise = functools.reduce(operator.add, parts)
    total = total + texture.level if texture.level else total
    return PoissonCounts(total, **texture.counts.model_dump()) if texture.counts else total


def seeded(images: ImageSet, seed: int) -> ImageSet:
    """A simulated set takes this seed, unless it has its own."""
    if images.background is None or images.seed is not None:
        return images
    return images.model_copy(update={"seed": seed})


def simulated_slices(images: ImageSet) -> CaseSlices:
    assert images.background is not None
    source, seed = Generated(background_of(images.background)), images.seed or 0
    *depth, rows, columns = source.shape
    step, total = math.prod(depth), images.images * math.prod(depth)
    # Regions are sized later, when the lists of their places have already taken much memory.
    region = math.prod(map(min, reversed(source.shape), reversed(_SMALL_REGION)))
    what = f"the regions of {images.images:,} simulated images"
    limits.require_memory(images.images * region * _PIXEL_BYTES, what, "give fewer images")

    def slab(start: int, stop: int) -> Array:
        first = start // step
        fields = source.sample(-(-stop // step) - first, seed, first)
        return fields.reshape(-1, rows, columns)[start - first * step :][: stop - start]

    def read(numbers: Sequence[int]) -> Iterator[tuple[int, Array]]:
        return in_slabs(numbers, step * batch_size(source.shape), slab)

    stated = getattr(images.background, "spacing_mm", None)
    sides = stated or getattr(source.background, "spacing", None)
    volume = Volume(
        files=(),
        total=total,
        shape=(rows, columns),
        spacing=images.spacing_mm or (sides and sides[-2:]),
        read=read,
        name="the background",
        simulated=True,
        slice_mm=sides[0] if sides and depth else None,
    )
    runs = [range(start, start + step) for start in range(0, total, step)] if depth else []
    return CaseSlices(volume, runs, runs)
