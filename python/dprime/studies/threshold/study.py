"""A threshold for each reader and condition."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dprime._support.arguments import Floats
from dprime._support.messages import concerning
from dprime.errors import InputError
from dprime.files.trials import read_trials
from dprime.forced_choice import Threshold as Fit
from dprime.forced_choice import fit_threshold
from dprime.report import words
from dprime.roc import proportion_correct
from dprime.specs.inputs import opened
from dprime.specs.kinds.threshold import ThresholdSpec
from dprime.studies.study import Findings, Row, Study, tables_of

_MOST_POINTS, _CURVE_POINTS = 15, 200
#: What each unit is, and the factor on the amplitude of one step in it.
_BASES = {
    "log10": ("log₁₀ of the amplitude", 10),
    "log2": ("log₂ of the amplitude", 2),
    "ln": ("the natural logarithm of the amplitude", math.e),
    "db": ("decibels, or 20 log₁₀ of the amplitude", 10**0.05),
}
_MOST_SENTENCES = 4
_EXTRAPOLATED = " It is extrapolated beyond the highest level that was tested."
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
        unit = spec.unit or trials.attrs["log_unit"] or "linear"
        trials = trials.assign(amplitude=_linear(trials["amplitude"], unit))
        curves, beyond = [], []
        for (condition, reader), own in trials.groupby(["condition", "reader"], sort=False):
            keys: Row = {"condition": condition, "reader": reader}
            with concerning(_name_of(keys)):
                fit = fit_threshold(
                    own["amplitude"],
                    own["correct"],
                    trials=own["trials"],
                    alternatives=spec.alternatives,
                    criterion=spec.criterion,
                    intercept=spec.intercept,
                    confidence=spec.confidence,
                )
            rows["thresholds"].append(keys | _row(fit, unit))
            rows["points"] += [keys | row for row in _points(own, unit)]
            curves.append(_curve(fit, own["amplitude"], unit))
            beyond.append(fit.threshold > own["amplitude"].max())
        share = proportion_correct(spec.criterion, alternatives=spec.alternatives)
        shape = "Its intercept, exponent and lapses are fitted too, and the limits allow for them."
        conventions = [
            f"The threshold is the amplitude at d' = {spec.criterion:g}, which is {share:.1%} "
            f"correct with {spec.alternatives} alternatives and no lapses.",
            "The curve is fitted by maximum likelihood, to trials that are taken as independent. "
            + (shape if spec.intercept is None else f"Its intercept is {spec.intercept:g}."),
        ]
        summary = list(_summary(rows["thresholds"], beyond, spec.alternatives))
        if unit in _BASES:
            summary.insert(
                1, f"Levels and thresholds are in the table's own unit, {_BASES[unit][0]}."
            )
        return Findings(tables_of(rows), summary, conventions, {"curves": np.array(curves)})


def _name_of(row: Row) -> str:
    reader = f"reader {row['reader']}" if row["reader"] else ""
    return ", ".join(filter(None, [reader, row["condition"]])) or "all the trials"


def _linear(levels: "pd.Series[float]", unit: str) -> "pd.Series[float]":
    if unit in _BASES:
        if levels.abs().max() * math.log10(_BASES[unit][1]) > 30:
            raise InputError(
                f"a level of {levels.abs().max():g} is no logarithm; give --unit linear"
            )
        return _BASES[unit][1] ** levels
    if levels.min() < 0:
        raise InputError(
            "some amplitudes are negative. If they are logarithms, give --unit (unit) log10, ln or "
            "db. For a dark signal, give their magnitudes"
        )
    return levels


def _in_unit(amplitudes: ArrayLike, unit: str) -> Floats:
    values = np.asarray(amplitudes, float)
    with np.errstate(divide="ignore"):
        return np.log(values) / math.log(_BASES[unit][1]) if unit in _BASES else values


def _row(fit: Fit, unit: str) -> Row:
    row: Row = {
        key: float(_in_unit(getattr(fit, key), unit)) for key in ("threshold", "low", "high")
    }
    row |= {key: getattr(fit, key) for key in ("trials", "status", "fit_p")}
    return row | {
        key: getattr(fit.curve, key, math.nan) for key in ("intercept", "lapse", "exponent")
    }


def _points(trials: pd.DataFrame, unit: str) -> Iterator[Row]:
    ranks = np.unique(trials["amplitude"], return_inverse=True)[1]
    for _, own in trials.groupby(ranks * _MOST_POINTS // max(_MOST_POINTS, ranks.max() + 1)):
        yield {
            "amplitude": np.average(_in_unit(own["amplitude"], unit), weights=own["trials"]),
            "trials": int(own["trials"].sum()),
            "correct": own["correct"].sum() / own["trials"].sum(),
        }


def _curve(fit: Fit, tested: "pd.Series[float]", unit: str) -> Floats:
    """Levels over those tested and the interval, and the proportion correct at each."""
    if fit.curve is None or fit.status != "ok":
        return np.full((2, _CURVE_POINTS), math.nan)
    reach = max(tested.max(), min(fit.high, 3 * fit.threshold))
    amplitudes = np.linspace(0, reach, _CURVE_POINTS)
    if unit in _BASES:
        amplitudes = np.geomspace(
            min(tested.min(), max(fit.low, fit.threshold / 3)), reach, _CURVE_POINTS
        )
    return np.array([_in_unit(amplitudes, unit), fit.curve.at(amplitudes)])


def _summary(rows: Sequence[Row], beyond: Sequence[bool], alternatives: int) -> Iterator[str]:
    """Of many thresholds, only the ends and the doubtful ones have sentences."""
    fitted = sorted(
        (row for row in rows if row["status"] == "ok"), key=lambda row: row["threshold"]
    )
    if many := len(fitted) > _MOST_SENTENCES:
        lowest, highest = (
            f"{words.with_limits(row['threshold'], row['low'], row['high'])} for {_name_of(row)}"
            for row in (fitted[0], fitted[-1])
        )
        yield f"The thresholds run from {lowest}, up to {highest}."
    for row, outside in zip(rows, beyond, strict=True):
        if outside or not many or row["status"] != "ok":
            yield _sentence(row, alternatives) + (_EXTRAPOLATED if outside else "")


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
