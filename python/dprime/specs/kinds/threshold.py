"""The spec of an analysis of forced-choice trials from elsewhere."""

from typing import Annotated, Literal

from pydantic import Field

from dprime.contrast_detail import CRITERION
from dprime.specs.inputs import TableSource
from dprime.specs.sections import Section, Spec
from dprime.specs.tables import TableKeys
from dprime.specs.values import Name, Names, Positive


class TrialColumns(Section):
    """The file's own names, where they are not usual ones."""

    amplitude: Name | None = None
    correct: Name | None = None
    total: Name | None = None
    incorrect: Name | None = None
    reader: Name | None = None
    modality: Name | None = None


class ThresholdSpec(TableKeys, Spec):
    trials: TableSource
    alternatives: Annotated[int, Field(ge=2, le=1_000_000)] = 2
    criterion: Positive = CRITERION
    intercept: float | None = None
    unit: Literal["linear", "log10", "log2", "ln", "db"] | None = None
    columns: TrialColumns = TrialColumns()
    by: Names = ()
