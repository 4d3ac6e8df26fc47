"""The spec of an ROC analysis."""

from typing import Annotated, Literal

from pydantic import Field

from dprime.specs.sections import Section, Spec
from dprime.specs.sources import TableSource
from dprime.specs.values import Name


class Columns(Section):
    """The file's own names, where they differ."""

    reader: Name | None = None
    modality: Name | None = None
    case: Name | None = None
    truth: Name | None = None
    rating: Name | None = None


class RocSpec(Spec):
    ratings: TableSource
    margin: Annotated[float, Field(ge=0, le=1)] | None = None
    reference: Name | None = None
    covariance: Literal["jackknife", "delong"] = "jackknife"
    columns: Columns = Columns()
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8-sig"
