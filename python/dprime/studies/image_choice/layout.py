"""The tables as the report prints them."""

from collections.abc import Iterator
from dataclasses import replace

from dprime.report.sheets import INTERVAL, STATUS, Column, Label, Sheet, limits_of
from dprime.specs.kinds.image_choice import ImageChoiceSpec
from dprime.studies.experiment import PANEL_KIND, PROGRESS, READER, TRIALS
from dprime.studies.roc.layout import differences
from dprime.studies.study import Findings

_SET, _D_PRIME = Label("Set", "set"), Column("d'", "d_prime", limits_of("d_prime"))
_SHARE = Column("Proportion correct", "proportion_correct", INTERVAL)


def sheets(spec: ImageChoiceSpec, findings: Findings) -> Iterator[Sheet]:
    compared = differences("Set", "proportion correct", spec.margin, len(spec.sets))
    yield replace(compared, columns=[PANEL_KIND, *compared.columns])
    yield Sheet("sets", "Sets", [PANEL_KIND, _SET, Column("Readers", "readers"), _SHARE, _D_PRIME])
    yield Sheet("readers", "Each reader so far", [READER, _SET, Column("Trials", "trials"), _SHARE])
    yield Sheet("model", "The model observer", [_SET, _SHARE, _D_PRIME, STATUS])
    yield Sheet("progress", "Progress", PROGRESS)
    yield TRIALS
