"""A threshold for each reader and condition."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from dprime._support.arguments import Floats
from dprime._support.messages import concerning
from dprime.files.trials import read_trials
from dprime.forced_choice import Threshold as Fit
from dprime.forced_choice import fit_threshold
from dprime.report import words
from dprime.roc import proportion_correct
from dprime.specs.inputs import opened
from dprime.specs.kinds.threshold import ThresholdSpec
from dprime.studies.study import Findings, Row, Study, tables_of

_MOST_POINTS, _CURVE_POINTS = 15, 200
_CAUSES = {
    "all correct": "every answer is right, so it is only known to be below {high:.3g}",
    "at chance": "the answers are at chance",
    "does not fit": "no psychometric curve fits the answers (p = {fit_p:.1g})",
}


class Threshold(Study[ThresholdSpec]):
    def combine(self, outputs: Sequence[None]) -> Findings:
        spec, rows = self.spec, {"thresholds": list[Row](), "points": list[Row]()}
        given = spec.columns.model_dump(exclude_none=True)
        trials = read_trials(
            opened(spec.trials), given, spec.by, spec.ignore, spec.saved, spec.decimal
        )
        curves = []
        for (condition, reader), own in trials.groupby(["condition", "reader"], sort=False):
            keys: Row = {"condition": condition, "reader": reader}
            with concerning(_name_of(keys)):
                fit = fit_threshold(
                    own["amplitude"],
                    own["correct"],
                    alternatives=spec.alternatives,
                    criterion=spec.criterion,
                    intercept=spec.intercept,
                    confidence=spec.confidence,
                )
            rows["thresholds"].append(keys | _row(fit))
            points = [keys | row for row in _points(own)]
            rows["points"] += points
            curves.append(_curve(fit, points[-1]["amplitude"]))
        share = proportion_correct(spec.criterion, alternatives=spec.alternatives)
        shape = "Its intercept is fitted from -0.6 to 0, with lapses and an exponent if need be."
        conventions = [
            f"The threshold is the amplitude at d' = {spec.criterion:g}, which is {share:.1%} "
            f"correct with {spec.alternatives} alternatives and no lapses.",
            "The curve is fitted by maximum likelihood, to trials that are taken as independent. "
            + (shape if spec.intercept is None else f"Its intercept is {spec.intercept:g}."),
        ]
        summary = [_sentence(row, spec.alternatives) for row in rows["thresholds"][:30]]
        return Findings(tables_of(rows), summary, conventions, {"curves": np.array(curves)})


def _name_of(row: Row) -> str:
    reader = f"reader {row['reader']}" if row["reader"] else ""
    return ", ".join(filter(None, [reader, row["condition"]])) or "all the trials"


def _row(fit: Fit) -> Row:
    row = {
        key: getattr(fit, key) for key in ("threshold", "low", "high", "trials", "status", "fit_p")
    }
    return row | {
        key: getattr(fit.curve, key, math.nan) for key in ("intercept", "lapse", "exponent")
    }


def _points(trials: pd.DataFrame) -> Iterator[Row]:
    ranks = np.unique(trials["amplitude"], return_inverse=True)[1]
    for _, own in trials.groupby(ranks * _MOST_POINTS // max(_MOST_POINTS, ranks.max() + 1)):
        yield {
            "amplitude": own["amplitude"].mean(),
            "trials": len(own),
            "correct": own["correct"].mean(),
        }


def _curve(fit: Fit, reach: float) -> Floats:
    """Amplitudes up to `reach`, and the fitted proportion correct at each."""
    amplitudes = np.linspace(0, reach, _CURVE_POINTS)
    if fit.curve is None or fit.status != "ok":
        return np.full((2, _CURVE_POINTS), math.nan)
    return np.array([amplitudes, fit.curve.at(amplitudes)])


def _sentence(row: Row, alternatives: int) -> str:
    if row["status"] != "ok":
        return (
            f"For {_name_of(row)}, there is no threshold: {_CAUSES[row['status']].format(**row)}."
        )
    threshold = words.with_limits(row["threshold"], row["low"], row["high"])
    lapses = f" About {words.percent(row['lapse'])} of the answers are lapses."
    return (
        f"For {_name_of(row)}, the threshold is {threshold}, from {row['trials']:,} trials with "
        f"{alternatives} alternatives.{lapses if row['lapse'] > 0 else ''}"
    )
