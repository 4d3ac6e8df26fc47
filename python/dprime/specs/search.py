"""The keys that turn a detectability study into a search."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from dprime._support import arguments as check
from dprime._support.arguments import Array, Shape
from dprime.evaluation.searching.task import Endpoint
from dprime.pixels.geometry import middle, region_box
from dprime.specs.images import WithFile
from dprime.specs.values import PerAxis, Positive, Side


class SearchKeys(WithFile):
    """The area to search is a rectangle, the pixels that are not zero in `file`, or both."""

    center: tuple[float, float] | None = None
    size: PerAxis[Side] | None = None
    radius: Positive | None = None
    signals: Annotated[int, Field(ge=1, le=100)] = 1
    endpoint: Endpoint | None = None

    @model_validator(mode="after")
    def _center_has_a_size(self) -> Self:
        if self.center and not self.size:
            raise ValueError("center goes with size")
        return self

    def area(self, shape: Shape) -> Array:
        inside = np.zeros(shape, bool)
        inside[region_box(shape, self.center or middle(shape), self.size or shape)] = True
        if self.file is not None:
            check.require_same_shape(str(self.file), self.one_image().shape, "the images", shape)
            inside &= self.one_image() != 0
        return inside
