"""The images of one class, wherever they are kept."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from dprime._statistics.sums import median
from dprime._support.arguments import Array, Floats, Shape
from dprime.cases.strays import REFUSED_GAP, apart_either_way, refuse_images


class Source(Protocol):
    """Images that are read a batch at a time. `Regions`, which are in memory, are the simple case.

    Each image has its number in `numbers`. Those with the same label in `groups` share noise,
    whichever class they are in. `padding` is the range of values that their files declare to be no
    data. `simulated` images are sound, however rare their values.
    """

    @property
    def name(self) -> str: ...
    @property
    def numbers(self) -> Array: ...
    @property
    def shape(self) -> Shape: ...
    @property
    def groups(self) -> Array | None: ...
    @property
    def padding(self) -> tuple[float, float] | None: ...
    @property
    def simulated(self) -> bool: ...

    def batches(self) -> Iterator[tuple[Array, Array]]:
        """Each batch's places among the `numbers`, and its pixels."""


def require_noise(classes: Sequence[Source], sds: Sequence[Floats]) -> None:
    """No image is blank, or has an SD that lies apart from those of both classes."""
    if any(source.simulated for source in classes):
        return
    for source, own in zip(classes, sds, strict=True):
        if own.any():  # images that are all flat have their own message
            refuse_images(source.name, source.numbers[own == 0], "is blank")
    if all(own.all() for own in sds):
        apart = apart_either_way([np.log(own) for own in sds], REFUSED_GAP)
        for source, own, odd in zip(classes, sds, apart, strict=True):
            problem = f"has an SD far from the usual {median(own):.3g}"
            refuse_images(source.name, source.numbers[odd], problem)
