"""The spec of an ROC analysis."""

from typing import Annotated, Literal

from pydantic import Field

from dprime.roc.endpoints import Endpoint
from dprime.specs.inputs import TableSource
from dprime.specs.sections import Section, Spec
from dprime.specs.tables import TableKeys
from dprime.specs.values import Label, Name, Names, Share


class Columns(Section):
    """The file's own names, where they are not usual ones."""

    reader: Name | None = None
    modality: Name | None = None
    case: Name | None = None
    cluster: Name | None = None
    truth: Name | None = None
    rating: Name | None = None
    correct: Name | None = None
    located: Name | None = None


class RocSpec(TableKeys, Spec):
    ratings: TableSource
    margin: Annotated[float, Field(ge=0, le=1)] | None = None
    reference: Label | None = None
    endpoint: Endpoint | None = None
    threshold: float | None = None
    algorithm: Label | None = None
    reverse: Annotated[bool, Field(strict=True)] | Names = False
    covariance: Literal["jackknife", "delong"] = "jackknife"
    size_for: Annotated[float, Field(ge=-1, le=1)] | None = None
    power: Share = 0.8
    columns: Columns = Columns()
    readers: Names = ()
    present: Label | None = None
