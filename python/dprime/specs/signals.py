"""A signal's form."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from dprime import signals
from dprime._support.arguments import Floats, Point, Shape
from dprime.errors import InputError
from dprime.specs.images import WithFile
from dprime.specs.values import NonNegative

ProfileName = Literal["nodule", "disk", "gaussian", "array"]


class Profile(WithFile):
    """At unit amplitude."""

    profile: ProfileName = "nodule"
    nu: NonNegative = 2

    @model_validator(mode="after")
    def _file_goes_with_array(self) -> Self:
        if (self.profile == "array") != (self.file is not None):
            raise ValueError("profile = 'array' and file go together")
        return self

    def image(
        self, shape: Shape, diameter: float, center: Point | None = None, spacing: float | Point = 1
    ) -> Floats:
        if self.profile == "array":
            array = (self.one_image() if len(shape) == 2 else self.stack()).astype(np.float64)
            if len(shape) == 3 and len(array) == 1:
                raise InputError(f"{self.file} holds one image; give the lesion as a volume")
            unit = array / (np.abs(array).max() or 1)
            return signals.from_array(shape, unit, diameter, center=center, spacing=spacing)
        if self.profile == "gaussian":
            return signals.gaussian(shape, diameter, center=center, spacing=spacing)
        nu = 0 if self.profile == "disk" else self.nu
        return signals.nodule(shape, diameter, nu, center=center, spacing=spacing)
