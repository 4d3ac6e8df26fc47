"""From the scored batches to the windows that keep d_a, and the best one."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dprime import roc
from dprime._statistics import normal
from dprime._support.arguments import Array, Floats
from dprime.evaluation import BestWindow
from dprime.evaluation.judge import NOT_THE_SIGNAL
from dprime.evaluation.windows import ENOUGH_IMAGES, WindowChoice
from dprime.report import words
from dprime.roc.paper_indices import indices_of_batches
from dprime.specs.kinds.display_window import DisplayWindowSpec
from dprime.studies.premises import LOWER_BOUND
from dprime.studies.study import Findings, Row, records, tables_of


@dataclass(frozen=True, eq=False)
class Sample:
    """Example images, the lesion's expected minimum, and what was found without a window."""

    images: Array
    minimum: float
    inflation: float = 1.0
    status: str = "ok"
    premises: Sequence[str] = ()
    truth: Array | None = None
    #: For a lesion at threshold.
    choice: WindowChoice | None = None


@dataclass(frozen=True, eq=False)
class Batch:
    """Sums for the levels at the main width, and the area of every window of the map.

    Only the first batch has ROC `curves` and a `sample`.
    """

    summaries: Floats
    areas: Floats
    clipped: Floats
    moments: Floats
    curves: Floats
    sample: Sample | None


def findings(spec: DisplayWindowSpec, by_filter: Mapping[str, Sequence[Batch]]) -> Findings:
    curves, statistics, maps, choices = [], [], [], {}
    arrays: dict[str, Array] = {}
    for index, (name, pieces) in enumerate(by_filter.items()):
        sample = pieces[0].sample
        assert sample is not None
        confidence = normal.widened(spec.confidence, sample.inflation)
        summaries = np.stack([piece.summaries for piece in pieces], axis=1)
        rows = [_row(summary, confidence, sample.status) for summary in summaries]
        present, absent = summaries[0, :, :, 0].sum(axis=0).astype(int).tolist()
        for level, row, (low, high) in zip(
            spec.windows.levels, rows[1:], _mean(pieces, "clipped"), strict=True
        ):
            keys = {"filter": name, "level": float(level), "width": float(spec.windows.width)}
            curves.append(keys | row | {"clipped_low": low, "clipped_high": high})
        variance, covariance = _mean(pieces, "moments")
        statistics.append(
            {
                "filter": name,
                "pixel_sd": math.sqrt(variance),
                "adjacent_correlation": covariance / variance,
                "lesion_minimum": float(sample.minimum),
                "present": present,
                "absent": absent,
            }
            | {f"unwindowed_{k}": rows[0][k] for k in ("snr_a", "d_a", "d_a_low", "d_a_high")}
        )
        maps.append(_map(spec, name, _mean(pieces, "areas"), rows[0], sample.choice))
        if sample.choice and sample.status not in (*NOT_THE_SIGNAL, "lower bound"):
            choices[name] = sample.choice.among(spec.windows.settings)
        arrays |= {f"images_{index}": sample.images, f"roc_{index}": pieces[0].curves}
        if sample.truth is not None:
            arrays |= {"truth": sample.truth, "sites": spec.simulation.phantom().sites}
    grid = pd.concat(maps, ignore_index=True)
    tables, ranges = _at_threshold(choices), _ranges(grid)
    if "windows" in tables:
        tolerated = tables["windows"][["filter", "width", "tolerated_static"]].drop_duplicates()
        ranges = ranges.merge(tolerated, "left")
    tables |= {
        "ranges": ranges,
        "images": pd.DataFrame(statistics),
        "detectability": pd.DataFrame(curves),
        "map": grid,
    }
    checked = list(sample.premises) if sample else []
    return Findings(tables, _summary(spec, tables), _conventions(spec), arrays, checked)


def _at_threshold(choices: Mapping[str, BestWindow]) -> dict[str, pd.DataFrame]:
    rows, windows = [], []
    for name, best in choices.items():
        table = best.table.sort_values(["width", "level"])
        windows.append(pd.DataFrame({"filter": name, **table}))
        safe = table[table["safe"]]
        levels, widths = (
            safe["level"][safe["width"] == best.width],
            safe["width"][safe["level"] == best.level],
        )
        row: Row = {"filter": name, "level": best.level, "width": best.width, "d_a": best.d_a}
        row |= {"lowest_level": levels.min(), "highest_level": levels.max()}
        row |= {"narrowest": widths.min(), "widest": widths.max()}
        if best.status != "no static noise":
            rows.append(row | {"scale": best.scale, "status": best.status})
    joined = {"windows": pd.concat(windows, ignore_index=True)} if windows else {}
    return tables_of({"best_window": rows}) | joined


def _mean(pieces: Sequence[Batch], key: str) -> Floats:
    """The pieces are equal to within one site."""
    return np.asarray(np.mean([getattr(piece, key) for piece in pieces], axis=0))


def _row(summaries: Floats, confidence: float, unwindowed: str) -> Row:
    indices = indices_of_batches(summaries, confidence)
    row: Row = {}
    for name in ("snr_a", "area", "d_a", "sd_ratio"):
        row |= dict(zip((name, f"{name}_low", f"{name}_high"), getattr(indices, name), strict=True))
    if unwindowed == "lower bound":
        return row | {
            "snr_a_high": math.inf,
            "area_high": 1.0,
            "d_a_high": math.inf,
            "status": unwindowed,
        }
    if unwindowed in NOT_THE_SIGNAL:
        # An observer that takes its direction from the images hides the wrong sign.
        hides = row["d_a"] > 0 and unwindowed != "dark target"
        return (dict.fromkeys(row, math.nan) if hides else row) | {"status": unwindowed}
    hidden = indices.status == "both classes constant" and indices.area.value == 0.5
    return row | {"status": "signal hidden" if hidden else indices.status}


def _map(
    spec: DisplayWindowSpec, name: str, areas: Floats, unwindowed: Row, choice: WindowChoice | None
) -> pd.DataFrame:
    reference, *values = roc.d_a_from_area(areas).tolist()
    d_a = np.array(values)
    status = "separated" if reference == math.inf else "ok"
    if unwindowed["status"] in NOT_THE_SIGNAL or not unwindowed["d_a_low"] > 0:
        status = unwindowed["status"] if unwindowed["status"] in NOT_THE_SIGNAL else "undetectable"
    elif unwindowed["status"] == "lower bound":
        status = "lower bound"
    measured = status in ("ok", "lower bound") and reference < math.inf
    keeps = (d_a >= spec.share * reference) & (measured or status == "separated")
    # Classes that separate, or that differ in level, lose nothing if one is clipped flat.
    if status == "separated" or (spec.images and spec.images.present):
        keeps &= choice is not None and choice.not_clipped
    table = pd.DataFrame(spec.windows.settings, columns=["width", "level"], dtype=float).assign(
        area=math.nan if math.isnan(unwindowed["d_a"]) else areas[1:],
        d_a=math.nan if math.isnan(unwindowed["d_a"]) else d_a,
        share=d_a / reference if measured else math.nan,
        keeps=keeps,
        status=status,
    )
    table.insert(0, "filter", name)
    return table.sort_values(["width", "level"])


def _ranges(grid: pd.DataFrame) -> pd.DataFrame:
    """For each width, the longest unbroken run of levels that keeps the share."""
    rows = []
    for (name, width), own in grid.groupby(["filter", "width"], sort=False):
        levels = zip(own["level"], own["keeps"], strict=True)
        runs = [
            [level for level, _ in run]
            for keeps, run in itertools.groupby(levels, lambda x: x[1])
            if keeps
        ]
        longest = max(runs, key=len, default=[math.nan])
        status = own["status"].iloc[0]
        rows.append(
            {
                "filter": name,
                "width": width,
                "lowest_level": longest[0],
                "highest_level": longest[-1],
                "best_share": own["share"].max(),
                "status": "none" if status == "ok" and not runs else status,
            }
        )
    return pd.DataFrame(rows)


def _summary(spec: DisplayWindowSpec, tables: dict[str, pd.DataFrame]) -> list[str]:
    best = [_best_text(spec, row) for row in records(tables, "best_window")]
    return best or list(_unclipped(spec, tables))


def _unclipped(spec: DisplayWindowSpec, tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    ranges = tables["ranges"][tables["ranges"]["width"] == spec.windows.width]
    for row, images in zip(
        ranges.to_dict("records"), tables["images"].to_dict("records"), strict=True
    ):
        levels = f"levels from {row['lowest_level']:g} to {row['highest_level']:g}"
        plain = words.with_limits(
            *(images[f"unwindowed_d_a{end}"] for end in ("", "_low", "_high"))
        )
        kept = f"{words.percent(spec.share)} of the unwindowed d_a, which is {plain}"
        best = words.percent(row["best_share"])
        outcome = {
            "ok": f"{levels} keep {kept}",
            "none": f"no level tried keeps {kept}; the best keeps {best}",
            "lower bound": f"{levels if row['lowest_level'] > -math.inf else 'none'} keep {kept}",
            "unlike the signal": "the classes differ mostly by something other than the signal",
            "inverted": "the classes differ against the signal's contrast, so nothing is measured",
            "dark target": "the signal is dark, and was taken to be bright; give its contrast",
            "undetectable": "nothing can be kept, for the signal is not detected without a window",
            "separated": "the share kept cannot be measured: without a window the classes separate "
            "fully, so d_a is infinite in this sample (at least "
            f"{words.number(images['unwindowed_d_a_low'])}). More sites are needed",
        }[row["status"]]
        yield _with_filter(spec, row, f"at a window width of {spec.windows.width:g}, {outcome}.")
    if "tolerated_static" in ranges:
        unit = "JNDs" if spec.windows.luminance else "greys"
        yield (
            "Without static noise, the study shows only where the lesion is not clipped. This "
            f"width tolerates {ranges['tolerated_static'].min():.3g} {unit}; give "
            "observer.static_noise to find the best window."
        )
    if (ranges["status"] == "lower bound").any():
        yield LOWER_BOUND
    if np.isinf(tables["detectability"]["d_a"]).any():
        yield (
            "In some windows the classes separate fully, so d_a is infinite; the table gives its "
            "finite lower limit."
        )


def _with_filter(spec: DisplayWindowSpec, row: Any, text: str) -> str:
    return words.capital(text if spec.images else f"with the filter “{row['filter']}”, {text}")


def _best_text(spec: DisplayWindowSpec, row: Row) -> str:
    if row["status"] == "clipped":
        return _with_filter(spec, row, "every window hides the lesion; try other levels.")
    levels, widths = (
        words.span(f"{row[low]:g}", f"{row[high]:g}")
        for low, high in (("lowest_level", "highest_level"), ("narrowest", "widest"))
    )
    text = (
        f"the best window has level {row['level']:g} and width {row['width']:g}, where a lesion at "
        f"threshold has a d_a of {row['d_a']:.2f}. At that width, the safe levels are {levels}; at "
        f"that level, the safe widths are {widths}."
    )
    tried = spec.windows.levels
    if len(tried) > 1 and row["level"] in (min(tried), max(tried)):
        text += " That level is the last one tried, so try further ones."
    if row["status"] == "few images":
        text += f" With fewer than {ENOUGH_IMAGES} absent sites, that is uncertain."
    return _with_filter(spec, row, text)


def _conventions(spec: DisplayWindowSpec) -> list[str]:
    windows = spec.windows
    output = "continuous values" if windows.continuous else f"{1 << windows.bits} grey levels"
    seen = ""
    if windows.luminance:
        kind = (
            f"of gamma {windows.monitor_gamma:g}"
            if windows.monitor_gamma
            else "calibrated to DICOM"
        )
        seen = (
            f", seen as just-noticeable differences (JNDs) on a monitor {kind}, from "
            + "{:g} to {:g} cd/m²".format(*windows.luminance)
            + f" with {windows.ambient:g} of ambient light"
        )
    learnt = spec.images is not None and spec.images.signal is None
    sentences = [
        f"Windows are DICOM's {windows.function.upper()}, with gamma {windows.gamma:g} and "
        f"{output}{seen}.",
        spec.observer.describe(),
    ]
    if spec.images and not spec.images.present:
        sentences.append("The signal was inserted into finished images.")
    sentences += [
        "A template comes from the mean displayed difference, cross-validated."
        if learnt
        else "A template comes from the expected displayed profile, and is shared by all sites.",
        "SNR_a is the mean difference over the root mean variance. Its peaks near a window's ends "
        "come from skew, so windows are judged by d_a = √2 Φ⁻¹(trapezoidal area), with ties as "
        "one half. The SD ratio is absent over present.",
        "The best, the safe and the unclipped windows are for the lesion at d' = 2, inserted into "
        "the absent sites. Static noise is never added to the images without a window.",
        "The clipped fractions in detectability.csv are of the pixels in the regions.",
    ]
    if spec.images is None:
        sentences.append(
            "The images are simulated. The default geometry is not from the paper: it was fitted "
            "to the paper's six image statistics, and others fit as well. Areas are averaged over "
            "batches of up to 2,048 sites, and the ROC curves drawn are those of the first."
        )
    return sentences
