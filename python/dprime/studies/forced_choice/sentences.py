"""The findings and conventions, in words."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from dprime.experiments.forced_choice import ForcedChoiceDesign
from dprime.report import words
from dprime.studies import experiment


def summary(tables: Mapping[str, pd.DataFrame], twin: bool) -> Iterator[str]:
    yield from experiment.caveats(tables["trials"])
    readers: list[Any] = tables["progress"].to_dict("records")
    modelled = "thresholds" not in tables or tables["thresholds"]["hotelling"].notna().any()
    for row in readers:
        text = (
            f"{experiment.answered_text(row)}, {words.percent(row['correct'])} of them correctly."
        )
        if row["conditions"]:
            found = (row[f"efficiency_{key}"] for key in ("hotelling", "low", "high"))
            text += (
                " The efficiency against the Hotelling observer is "
                f"{words.with_limits(*found, as_percent=True)}, over "
                f"{words.counted(row['conditions'], 'condition')}."
            )
        elif modelled and not twin:
            text += " No condition has enough data for an efficiency yet."
        if not math.isnan(row["ratio"]):
            ratio = words.with_limits(row["ratio"], row["ratio_low"], row["ratio_high"])
            text += f" Thresholds in the last data block are {ratio} times those in the first."
        yield text
    if not (modelled or twin):
        yield (
            "The backgrounds are too alike to give the Hotelling observer a threshold, so there is "
            "no efficiency."
        )
    if "thresholds" not in tables:
        yield "There are only practice trials so far, and so no thresholds."


def conventions(design: ForcedChoiceDesign, trials: pd.DataFrame) -> list[str]:
    spec = design.spec
    procedure, presentation = spec.procedure, spec.presentation
    free = "by likelihood, with the intercept from -0.6 to 0, and with lapses if there are any"
    fixed = f"by {spec.fit}, on a line through d' = {procedure.intercept:g} at zero"
    around = " around the signal" * spec.looks_around_signal
    level = (
        f"{presentation.level:g}"
        if presentation.level is not None
        else f"each field's mean{around}, {presentation.zero_mean.replace('-', ' the ')} is added"
    )
    return [
        f"The threshold is the amplitude at d' = {procedure.criterion:g}, fitted to the data "
        f"blocks {free if spec.fit == 'free' else fixed}.",
        f"Fields are shown as grey = 128 + (value - level) / {design.gain():.4g}, where the level "
        f"is {level}. Of the pixels{around}, {trials['clipped'].mean():.2%} were clipped.",
        "Backgrounds are twins, so the models have no threshold."
        if presentation.twin
        else "Efficiency is the squared ratio of a model's threshold to the reader's. The "
        "Hotelling observer has six Laguerre-Gauss channels with a = 0.8 R. Its threshold is given "
        "for the noise before display, and as measured on the very 8-bit stimuli that the reader "
        "saw.",
        "The pool joins the trials of the people who have finished every diameter of a background. "
        "Simulated readers are marked so, and never pooled.",
        *experiment.zoom_convention(trials),
    ]
