"""A reader's mean ROC area beside the model's, on the sets that the reader has finished."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from dprime import roc
from dprime._support.arguments import Floats
from dprime.report import words
from dprime.studies.experiment import answered_text
from dprime.studies.study import Row

#: The model's (present, absent) scores in each set, by its filter and level.
ModelScores = Mapping[tuple[str, float], tuple[Floats, Floats]]


def against_model(trials: pd.DataFrame, model: ModelScores, confidence: float) -> Row:
    """Every set shows the same cases, so DeLong's placements are averaged over the sets."""
    of_present, of_absent = [], []
    for (name, level), (x, y) in model.items():
        own = trials[~trials["practice"] & (trials["filter"] == name) & (trials["level"] == level)]
        if len(own) == len(x) + len(y):
            ratings, truth = own.sort_values("case")[["response", "truth"]].to_numpy().T
            found = roc.placements(
                present=[ratings[truth == 1], x], absent=[ratings[truth == 0], y]
            )
            of_present.append(found[0])
            of_absent.append(found[1])
    if not of_present:
        return {"sets": 0} | dict.fromkeys(
            ("area", "model_area", "difference", "low", "high"), math.nan
        )
    classes = np.mean(of_present, axis=0), np.mean(of_absent, axis=0)
    area, model_area = classes[0].mean(axis=1).tolist()
    variance = sum(np.var(reader - of_model, ddof=1) / len(reader) for reader, of_model in classes)
    freedom = min(each.shape[1] for each in classes) - 1
    reach = math.sqrt(variance or math.nan) * float(stdtrit(freedom, (1 + confidence) / 2))
    row = {"sets": len(of_present), "area": area, "model_area": model_area}
    low, high = np.clip(area - model_area + np.array([-reach, reach]), -1, 1).tolist()
    return row | {"difference": area - model_area, "low": low, "high": high}


def sentence(row: Row, model: str) -> str:
    if not row["sets"]:
        return f"{answered_text(row)}, and has not finished a data set yet."
    outcome = f"cannot be told from {model}"
    if row["high"] < 0 or row["low"] > 0:
        outcome = f"does {'better' if row['low'] > 0 else 'worse'} than {model}"
    change = words.with_limits(row["difference"], row["low"], row["high"], sign="+")
    return (
        f"{row['reader']} {outcome}: over {words.counted(row['sets'], 'finished set')}, the mean "
        f"ROC area is {words.number(row['area'])} against {words.number(row['model_area'])}, a "
        f"difference of {change}."
    )
