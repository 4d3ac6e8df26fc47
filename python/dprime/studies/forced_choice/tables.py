"""From trials to thresholds, efficiencies, slopes and the learning check."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from dprime import contrast_detail
from dprime._statistics import normal
from dprime.evaluation.threshold import ModelThreshold
from dprime.experiments.forced_choice import ForcedChoiceDesign
from dprime.forced_choice import Threshold, fit_threshold, threshold_ratio
from dprime.specs.kinds.forced_choice import ForcedChoiceSpec
from dprime.studies import experiment
from dprime.studies.forced_choice import sentences
from dprime.studies.study import Findings, Row, interval, tables_of

#: The data trials that a condition needs before it counts towards a reader's efficiency.
_FEWEST_TRIALS = 32


class Models(NamedTuple):
    """The models' thresholds in one condition."""

    hotelling: ModelThreshold
    ideal: float


def findings(
    design: ForcedChoiceDesign, trials: pd.DataFrame, models: Mapping[int, Models]
) -> Findings:
    thresholds: list[Row] = []
    learning: list[Row] = []
    spec, data = design.spec, trials[~trials["practice"]]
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
    summary = list(sentences.summary(tables, spec.presentation.twin))
    return Findings(tables, summary, sentences.conventions(design, trials))


def _readers(
    spec: ForcedChoiceSpec, data: pd.DataFrame, diameter: float
) -> Iterator[tuple[Row, pd.DataFrame]]:
    """Each reader of one background's `data`, and then the pool.

    People differ, so a pool that changed with the diameter would bend the slope.
    """
    own = data[data["diameter"] == diameter]
    for (simulated, reader), rows in own.groupby(experiment.WHO):
        yield {"reader": reader, "simulated": bool(simulated), "pooled": False}, rows
    counts = data[~data["simulated"]]["reader"].value_counts()
    planned = len(spec.signal.diameters) * spec.procedure.data_blocks * spec.procedure.trials
    if len(finished := counts.index[counts == planned]) > 1:
        people = own[~own["simulated"] & own["reader"].isin(finished)]
        yield {"reader": "all readers", "simulated": False, "pooled": True}, people


def _fit(spec: ForcedChoiceSpec, rows: pd.DataFrame) -> Threshold:
    return fit_threshold(
        rows["amplitude"].to_numpy(),
        rows["correct"].to_numpy(),
        method="regression" if spec.fit == "regression" else "likelihood",
        criterion=spec.procedure.criterion,
        intercept=None if spec.fit == "free" else spec.procedure.intercept,
        confidence=spec.confidence,
    )


def _threshold_row(spec: ForcedChoiceSpec, rows: pd.DataFrame, models: Models) -> Row:
    found, (hotelling, ideal) = _fit(spec, rows), models
    amplitude, lead = rows["amplitude"].to_numpy(), rows["model_lead"].to_numpy()
    same = math.nan
    if spec.presentation.twin:  # a model subtracts twin fields, and has no threshold
        hotelling, ideal = ModelThreshold(same, same, same), same
    elif len(rows) > 2 and (slope := (amplitude * lead).sum() / (amplitude**2).sum()) > 0:
        # The lead is a difference of two responses, with twice the variance of one.
        sd = math.sqrt(((lead - slope * amplitude) ** 2).sum() / (len(rows) - 1) / 2)
        same = hotelling.optimism * spec.procedure.criterion * sd / slope
    efficiency = contrast_detail.efficiency(found.threshold, reference=hotelling.threshold)
    with np.errstate(divide="ignore"):
        own = np.log(np.divide([found.high, found.low], found.threshold))
        of_model = np.log(np.divide([hotelling.low, hotelling.high], hotelling.threshold))
    low, high = (efficiency * np.exp([-2, 2] * np.hypot(own, of_model))).tolist()
    return {
        "threshold": found.threshold,
        "low": found.low,
        "high": found.high,
        "log_se": found.log_se,
        "trials": found.trials,
        "status": found.status,
        "hotelling_same_stimuli": same,
        "hotelling": hotelling.threshold,
        "hotelling_low": hotelling.low,
        "hotelling_high": hotelling.high,
        "ideal": ideal,
        "efficiency_hotelling": efficiency,
        "efficiency_low": low,
        "efficiency_high": high,
        "efficiency_ideal": contrast_detail.efficiency(found.threshold, reference=ideal),
        "clipped": rows["clipped"].mean(),
    }


def _mean_efficiency(thresholds: pd.DataFrame) -> Row:
    """The reader's errors are independent, and the model's share their backgrounds."""
    keys = "efficiency_hotelling", "efficiency_low", "efficiency_high"
    if len(thresholds):
        enough = f"trials >= {_FEWEST_TRIALS} and log_se > 0 and hotelling > 0 and not pooled"
        thresholds = thresholds.query(enough)
    if thresholds.empty:
        return {"conditions": 0} | dict.fromkeys(keys, math.nan)
    own, of_model = (
        np.log(thresholds[limits].to_numpy() / thresholds[[key]].to_numpy())
        for key, limits in (
            ("threshold", ["high", "low"]),
            ("hotelling", ["hotelling_low", "hotelling_high"]),
        )
    )
    reach = np.hypot(np.linalg.norm(own, axis=0) / len(own), of_model.mean(axis=0))
    values = np.exp(np.log(thresholds[keys[0]]).mean() + 2 * np.array([0, -reach[0], reach[1]]))
    return {"conditions": len(own)} | dict(zip(keys, values.tolist(), strict=True))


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
            found = {key: rows[key].iloc[0] for key in keys} | interval("slope", slope, reach)
            yield found | {"predicted": contrast_detail.predicted_slope(found["beta"])}
