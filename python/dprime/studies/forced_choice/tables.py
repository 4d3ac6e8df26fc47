"""From the trials to thresholds, efficiencies and slopes."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dprime import contrast_detail
from dprime._statistics import normal
from dprime._statistics.ratios import ratio_factors
from dprime.evaluation.threshold import ModelThreshold
from dprime.experiments.forced_choice import ForcedChoiceDesign, Shown
from dprime.forced_choice import Threshold, threshold_ratio
from dprime.forced_choice.psychometric import fitted, steps_of
from dprime.report import words
from dprime.specs.kinds.forced_choice import ForcedChoiceSpec
from dprime.studies import experiment
from dprime.studies.study import Findings, Row, interval, tables_of

#: The data trials that a condition needs before it counts towards a reader's efficiency.
_FEWEST_TRIALS = 32
_LEFT_OUT = {
    "all_correct": "in which every answer was right, and so the efficiency has no upper limit",
    "unmeasured": "with no upper limit to the threshold, and so the efficiency has no lower one",
}


@dataclass(frozen=True, eq=False)
class Models:
    """The models' thresholds in one condition."""

    hotelling: ModelThreshold
    ideal: float
    shown: Shown
    #: Turns a trial's `model_lead` into one of the unit-energy template, in pixel values.
    per_lead: float


def findings_of(
    design: ForcedChoiceDesign, trials: pd.DataFrame, models: Mapping[int, Models]
) -> Findings:
    thresholds: list[Row] = []
    learning: list[Row] = []
    spec, data = design.spec, trials[~trials["practice"]]
    guessing = experiment.guessers(trials, 2)
    data = data.assign(
        pooled=~data["simulated"] & ~data.set_index(experiment.WHO).index.isin(guessing)
    )
    for index, model in sorted(models.items()):
        background, diameter = spec.conditions[index]
        beta = spec.betas[background]
        for keys, rows in _readers(spec, data[(data["beta"] == beta) | (beta is None)], diameter):
            where = keys | {"beta": math.nan if beta is None else beta, "diameter": diameter}
            thresholds.append(where | _threshold_row(spec, rows, model))
            blocks = [block for _, block in rows.groupby("block")]
            if not keys["pooled"] and len(blocks) > 1:
                ratio = threshold_ratio(
                    _fit(spec, blocks[0]), _fit(spec, blocks[-1]), spec.confidence
                )
                learning.append(where | vars(ratio))
    slopes = list(_slopes(spec, thresholds))
    tables = tables_of({"slopes": slopes, "thresholds": thresholds, "learning": learning})
    tables["progress"] = pd.DataFrame(
        row
        | {"correct": own["correct"].mean()}
        | _mean_efficiency(experiment.rows_of(tables.get("thresholds"), row))
        | _mean_learning(experiment.rows_of(tables.get("learning"), row))
        for row, own in experiment.progress(trials, design)
    )
    tables["trials"] = trials
    doubts = [f"{experiment.guessing_text(name)}, and are not pooled." for _, name in guessing]
    summary = list(_summary(tables, spec.presentation.twin))
    summary[1:1] = doubts
    return Findings(tables, summary, _conventions(design, trials))


def _readers(
    spec: ForcedChoiceSpec, data: pd.DataFrame, diameter: float
) -> Iterator[tuple[Row, pd.DataFrame]]:
    """Each reader of one background's `data`, and then the pool.

    People differ, so a pool that changed with the diameter would bend the slope.
    """
    own = data[data["diameter"] == diameter]
    for (simulated, reader), rows in own.groupby(experiment.WHO):
        yield {"reader": reader, "simulated": bool(simulated), "pooled": False}, rows
    counts = data[data["pooled"]]["reader"].value_counts()
    planned = len(spec.signal.diameters) * spec.procedure.data_blocks * spec.procedure.trials
    if len(finished := counts.index[counts == planned]) > 1:
        people = own[own["pooled"] & own["reader"].isin(finished)]
        yield {"reader": "all readers", "simulated": False, "pooled": True}, people


def _fit(spec: ForcedChoiceSpec, rows: pd.DataFrame) -> Threshold:
    return fitted(
        steps_of(rows["amplitude"], rows["correct"]),
        2,
        "regression" if spec.fit == "regression" else "likelihood",
        spec.procedure.criterion,
        None if spec.fit == "free" else spec.procedure.intercept,
        spec.confidence,
    )


def _threshold_row(spec: ForcedChoiceSpec, rows: pd.DataFrame, models: Models) -> Row:
    fit, hotelling, ideal = _fit(spec, rows), models.hotelling, models.ideal
    amplitude, lead = rows["amplitude"].to_numpy(), rows["model_lead"].to_numpy()
    same = math.nan
    if spec.presentation.twin:  # a model subtracts twin fields, and has no threshold
        hotelling, ideal = ModelThreshold(same, same, same), same
    elif len(rows) > 2 and (slope := (amplitude * lead).sum() / (amplitude**2).sum()) > 0:
        # The lead is a difference of two responses, with twice the variance of one.
        sd = math.sqrt(((lead - slope * amplitude) ** 2).sum() / (len(rows) - 1) / 2)
        same = hotelling.optimism * spec.procedure.criterion * sd / slope
    efficiency = contrast_detail.efficiency(fit.threshold, reference=hotelling.threshold)
    factors = ratio_factors(*((each.threshold, each.low, each.high) for each in (hotelling, fit)))
    low, high = (efficiency * factors**2).tolist()
    return {
        "threshold": fit.threshold,
        "low": fit.low,
        "high": fit.high,
        "log_se": fit.log_se,
        "trials": fit.trials,
        "status": fit.status,
        "hotelling_same_stimuli": same,
        "hotelling": hotelling.threshold,
        "hotelling_low": hotelling.low,
        "hotelling_high": hotelling.high,
        "ideal": ideal,
        "efficiency_hotelling": efficiency,
        "efficiency_low": low,
        "efficiency_high": high,
        "efficiency_ideal": contrast_detail.efficiency(fit.threshold, reference=ideal),
        "clipped": rows["clipped"].mean(),
    }


def _mean_efficiency(thresholds: pd.DataFrame) -> Row:
    """The reader's errors are independent, and the model's share their backgrounds.

    A condition with no threshold leaves the mean open on the side on which it would lie.
    """
    keys, left_out = ("efficiency_hotelling", "efficiency_low", "efficiency_high"), list[str]()
    if len(thresholds):
        enough = thresholds.query(f"trials >= {_FEWEST_TRIALS} and hotelling > 0 and not pooled")
        measured = enough["log_se"] > 0
        thresholds, left_out = enough[measured], enough["status"][~measured].tolist()
    easy = left_out.count("all correct")
    counts = {
        "conditions": len(thresholds),
        "all_correct": easy,
        "unmeasured": len(left_out) - easy,
    }
    if thresholds.empty:
        return counts | dict.fromkeys(keys, math.nan)
    own, of_model = (
        np.log(thresholds[limits].to_numpy() / thresholds[[key]].to_numpy())
        for key, limits in (
            ("threshold", ["high", "low"]),
            ("hotelling", ["hotelling_low", "hotelling_high"]),
        )
    )
    reach = np.hypot(np.linalg.norm(own, axis=0) / len(own), of_model.mean(axis=0))
    reach[[bool(counts["unmeasured"]), bool(easy)]] = math.inf
    values = np.exp(np.log(thresholds[keys[0]]).mean() + 2 * np.array([0, -reach[0], reach[1]]))
    return counts | dict(zip(keys, values.tolist(), strict=True))


def _mean_learning(learning: pd.DataFrame) -> Row:
    keys = "ratio", "ratio_low", "ratio_high"
    if (usable := learning.dropna(subset="low") if len(learning) else learning).empty:
        return dict.fromkeys(keys, math.nan)
    logs = np.log(usable["ratio"].to_numpy())
    reach = np.linalg.norm(np.log(usable["high"]) - logs) / len(logs)
    return dict(zip(keys, np.exp(logs.mean() + np.array([0, -reach, reach])).tolist(), strict=True))


def _slopes(spec: ForcedChoiceSpec, thresholds: list[Row]) -> Iterator[Row]:
    usable = pd.DataFrame([row for row in thresholds if not math.isnan(row["log_se"])])
    keys = ["reader", "simulated", "pooled", "beta"]
    for _, rows in usable.groupby(keys, dropna=False) if len(usable) else ():
        if len(rows) > 1:
            slope = contrast_detail.slope(rows["diameter"], rows["threshold"])
            errors = contrast_detail.slope_weights(rows["diameter"]) * rows["log_se"].to_numpy()
            reach = normal.two_sided(spec.confidence) * float(np.linalg.norm(errors))
            fit = {key: rows[key].iloc[0] for key in keys} | interval("slope", slope, reach)
            yield fit | {"predicted": contrast_detail.predicted_slope(fit["beta"])}


def _summary(tables: Mapping[str, pd.DataFrame], twin: bool) -> Iterator[str]:
    yield from experiment.caveats(tables["trials"])
    readers: list[Any] = tables["progress"].to_dict("records")
    modelled = "thresholds" not in tables or tables["thresholds"]["hotelling"].notna().any()
    for row in readers:
        text = (
            f"{experiment.answered_text(row)}, {words.percent(row['correct'])} of them correctly."
        )
        if row["conditions"]:
            efficiency = (row[f"efficiency_{key}"] for key in ("hotelling", "low", "high"))
            text += (
                " The efficiency against the Hotelling observer is "
                f"{words.with_limits(*efficiency, as_percent=True)}, over "
                f"{words.counted(row['conditions'], 'condition')}."
            )
        elif modelled and not twin:
            text += " No condition has enough data for an efficiency yet."
        for key, why in _LEFT_OUT.items():
            if row[key]:
                text += f" That leaves out {words.counted(row[key], 'condition')} {why}."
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


def _conventions(design: ForcedChoiceDesign, trials: pd.DataFrame) -> list[str]:
    spec = design.spec
    procedure, presentation = spec.procedure, spec.presentation
    free = "by likelihood, with the intercept, an exponent, and lapses if there are any"
    fixed = f"by {spec.fit}, on a line through d' = {procedure.intercept:g} at zero"
    around = " around the signal" if spec.looks_around_signal else ""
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
        "Backgrounds are twins, so only a model with the reader's internal noise has a threshold."
        if presentation.twin
        else "Efficiency is the squared ratio of a model's threshold to the reader's. The "
        "Hotelling observer has six Laguerre-Gauss channels with a = 0.8 R. Its threshold is given "
        "for the noise before display, and as measured on the very 8-bit stimuli that the reader "
        "saw.",
        "The pool joins the trials of the people who have finished every diameter of a background. "
        "Simulated readers are marked so, and never pooled.",
        *experiment.zoom_convention(trials),
    ]
