"""From trials to thresholds, efficiencies, slopes and the learning check."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from dprime import _normal, contrast_detail
from dprime._arguments import Floats
from dprime.forced_choice import Threshold, fit_threshold, threshold_ratio
from dprime.specs.kinds.forced_choice import ForcedChoiceSpec
from dprime.studies.study import Findings, Row, interval, tables_of


def findings(
    spec: ForcedChoiceSpec, trials: pd.DataFrame, models: Mapping[int, list[float]], gain: float
) -> Findings:
    thresholds: list[Row] = []
    learning: list[Row] = []
    data = trials[~trials["practice"]]
    for index, (hotelling, ideal) in sorted(models.items()):
        background, diameter = spec.conditions[index]
        beta = spec.betas[background]
        own = data[(data["diameter"] == diameter) & ((data["beta"] == beta) | (beta is None))]
        for keys, rows in _readers(own, trials):
            where = keys | {"beta": math.nan if beta is None else beta, "diameter": diameter}
            thresholds.append(where | _threshold_row(spec, rows, hotelling, ideal))
            blocks = [block for _, block in rows.groupby("block")]
            if not keys["pooled"] and len(blocks) > 1:
                ratio = threshold_ratio(
                    _fit(spec, blocks[0]), _fit(spec, blocks[-1]), spec.confidence
                )
                learning.append(where | vars(ratio))
    slopes = list(_slopes(spec, thresholds))
    tables = tables_of({"slopes": slopes, "thresholds": thresholds, "learning": learning})
    tables["trials"] = trials
    return Findings(tables, list(_summary(spec, tables)), _conventions(spec, trials, gain))


def _readers(own: pd.DataFrame, trials: pd.DataFrame) -> Iterator[tuple[Row, pd.DataFrame]]:
    """Each reader, then all people together. A simulated reader is never pooled."""
    for (simulated, reader), rows in own.groupby(["simulated", "reader"]):
        yield {"reader": reader, "simulated": bool(simulated), "pooled": False}, rows
    people = own[~own["simulated"]]
    if len(people) and trials[~trials["simulated"]]["reader"].nunique() > 1:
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


def _threshold_row(
    spec: ForcedChoiceSpec, rows: pd.DataFrame, hotelling: float, ideal: float
) -> Row:
    found = _fit(spec, rows)
    amplitude, lead = rows["amplitude"].to_numpy(), rows["model_lead"].to_numpy()
    same = math.nan
    if spec.presentation.twin:
        hotelling = ideal = math.nan  # a model subtracts twin fields, and has no threshold
    elif len(rows) > 2 and (slope := (amplitude * lead).sum() / (amplitude**2).sum()) > 0:
        # The lead is a difference of two responses, with twice the variance of one.
        sd = math.sqrt(((lead - slope * amplitude) ** 2).sum() / (len(rows) - 1) / 2)
        same = spec.procedure.criterion * sd / slope
    return {
        "threshold": found.threshold,
        "low": found.low,
        "high": found.high,
        "log_se": found.log_se,
        "trials": found.trials,
        "status": found.status,
        "hotelling_same_stimuli": same,
        "hotelling": hotelling,
        "ideal": ideal,
        "efficiency_hotelling": contrast_detail.efficiency(found.threshold, reference=hotelling),
        "efficiency_ideal": contrast_detail.efficiency(found.threshold, reference=ideal),
        "clipped": rows["clipped"].mean(),
    }


def _slopes(spec: ForcedChoiceSpec, thresholds: list[Row]) -> Iterator[Row]:
    usable = pd.DataFrame([row for row in thresholds if not math.isnan(row["log_se"])])
    keys = ["reader", "simulated", "pooled", "beta"]
    for _, rows in usable.groupby(keys, dropna=False) if len(usable) else ():
        if len(rows) > 1:
            slope = contrast_detail.slope(rows["diameter"], rows["threshold"])
            errors = contrast_detail.slope_weights(rows["diameter"]) * rows["log_se"].to_numpy()
            reach = _normal.two_sided(spec.confidence) * float(np.linalg.norm(errors))
            found = {key: rows[key].iloc[0] for key in keys} | interval("slope", slope, reach)
            yield found | {"predicted": contrast_detail.predicted_slope(found["beta"])}


def _values(table: pd.DataFrame | None, trials: pd.DataFrame, column: str) -> Floats:
    """A column's values for the reader of `trials`."""
    if table is None:
        return np.zeros(0)
    own = table[~table["pooled"]].merge(trials[["reader", "simulated"]].head(1))
    return own[column].dropna().to_numpy(np.float64)


def _summary(spec: ForcedChoiceSpec, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    trials = tables["trials"]
    total = len(spec.conditions) * spec.procedure.blocks * spec.procedure.trials
    for (_, reader), own in trials.groupby(["simulated", "reader"]):
        share = own["correct"].mean()
        text = f"{reader} has answered {len(own):,} of {total:,} trials, {share:.0%} correctly."
        if len(efficiency := _values(tables.get("thresholds"), own, "efficiency_hotelling")):
            text += f" The median efficiency against Hotelling is {np.median(efficiency):.0%}."
        if len(ratios := _values(tables.get("learning"), own, "ratio")):
            mean = math.exp(np.log(ratios).mean())
            text += (
                f" Thresholds in the last data block average {mean:.2f} times those in the first."
            )
        yield text
    if "thresholds" not in tables:
        yield "There are only practice trials so far, and so no thresholds."


def _conventions(spec: ForcedChoiceSpec, trials: pd.DataFrame, gain: float) -> list[str]:
    procedure, presentation = spec.procedure, spec.presentation
    free = "by likelihood, with the intercept from -0.6 to 0, and with lapses if there are any"
    fixed = f"by {spec.fit}, on a line through d' = {procedure.intercept:g} at zero"
    return [
        f"The threshold is the amplitude at d' = {procedure.criterion:g}, fitted to the data "
        f"blocks {free if spec.fit == 'free' else fixed}.",
        f"Fields are shifted to zero mean {presentation.zero_mean.replace('-', ' the ')} is "
        f"added, and shown as grey = 128 + value / {gain:.4g}. The paper omits its gain; this is "
        f"our choice. {trials['clipped'].mean():.2%} of the pixels were clipped.",
        "Backgrounds are twins, so the models have no threshold."
        if presentation.twin
        else "Efficiency is the squared ratio of a model's threshold to the reader's. The "
        "Hotelling observer has six Laguerre-Gauss channels with a = 0.8 R. Its threshold is given "
        "for the noise before display, and as measured on the very 8-bit stimuli that the reader "
        "saw.",
        "People are pooled by joining their trials. Simulated readers are marked so, and never "
        "pooled.",
    ]
