"""A signal's form."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dprime.specs.images import WithFile
from dprime.specs.values import NonNegative

ProfileName = Literal["nodule", "disk", "gaussian", "array"]


class Profile(WithFile):
    """At unit amplitude."""

    profile: ProfileName = "nodule"
    nu: NonNegative = 2
    blur: Annotated[float, Field(ge=0, le=100)] = 0

    @model_validator(mode="after")
    def _file_goes_with_array(self) -> Self:
        if (self.profile == "array") != (self.file is not None):
            raise ValueError("profile = 'array' and file go together")
        return self
