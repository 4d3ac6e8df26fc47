"""A signal's form."""

from typing import Literal, Self

from pydantic import model_validator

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
