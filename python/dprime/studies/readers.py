"""A panel of readers in rows and in words, for rating tables and experiments alike."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dprime import roc
from dprime._support.arguments import Floats
from dprime.report import words
from dprime.studies.study import Row

#: With more, they are named by their verdicts, and ranked.
MOST_SENTENCES = 2

_MOST_POINTS = 500
_FIT = ("a", "b", "d_a", "se", "low", "high", "area", "chi_square", "df", "p", "status")
_RENAMED = {"se": "d_a_se", "low": "d_a_low", "high": "d_a_high", "area": "fitted_area"}


def reader_rows(
    names: Sequence[str],
    fits: Sequence[roc.Binormal],
    present: Iterable[Floats],
    absent: Iterable[Floats],
    confidence: float,
) -> Iterator[Row]:
    for name, fit, x, y in zip(names, fits, present, absent, strict=True):
        trapezoid = roc.delong(present=x, absent=y, confidence=confidence)
        row = {"reader": name} | {
            key: getattr(trapezoid, key) for key in ("area", "se", "low", "high")
        }
        yield row | {_RENAMED.get(key, key): getattr(fit, key) for key in _FIT}


def panel_row(names: Sequence[str], panel: roc.Panel) -> Row:
    return {
        "readers": len(names) - len(panel.readers.left_out),
        "d_a": panel.readers.d_a,
        "d_a_se": panel.readers.d_a_se,
        "slope": panel.readers.slope,
        "log_slope_se": panel.readers.log_slope_se,
        "consensus_d_a": panel.consensus.d_a,
        "consensus_slope": panel.consensus.slope,
        "gain": panel.gain,
        "left_out": "; ".join(names[index] for index in panel.readers.left_out),
    }


def point_rows(keys: Row, present: Floats, absent: Floats) -> Iterator[Row]:
    """The operating points, thinned evenly if there are many."""
    curve = roc.curve(present=present, absent=absent)
    last = len(curve.fpf) - 1
    for index in sorted({last * step // _MOST_POINTS for step in range(_MOST_POINTS + 1)}):
        yield keys | {"fpf": curve.fpf[index], "tpf": curve.tpf[index]}


def measure_name(endpoint: str) -> str:
    return endpoint.replace("_", " ").replace("lroc", "LROC")


def verdicts(analysis: roc.Mrmc, noun: str, margin: float | None) -> Iterator[str]:
    """`noun` is what a modality is called."""
    measure = f"the mean {measure_name(analysis.endpoint)}"
    at_margin = "" if margin is None else f", at a margin of {margin:g}"
    judged = [
        row
        for row in analysis.differences.to_dict("records")
        if row["status"] in ("ok", "no variance")
    ]
    if len(judged) > MOST_SENTENCES:
        yield _grouped(judged, noun, measure, at_margin)
        return
    for row in judged:
        pair = f"{noun} {row['second']} against {row['first']}"
        if row["status"] != "ok":
            yield (
                f"{pair} has no test: {measure} differs by {words.number(row['difference'])}, and "
                "nothing varies that could give an error."
            )
            continue
        change = words.with_limits(row["difference"], row["verdict_low"], row["verdict_high"])
        several = len(judged) > 1
        end = "allowing for the number of comparisons" if several else f"with p = {row['p']:.3g}"
        yield f"{pair} is {row['verdict']}{at_margin}: {measure} differs by {change}, {end}."


def _grouped(judged: Sequence[Any], noun: str, measure: str, at_margin: str) -> str:
    ranked = sorted(judged, key=lambda row: -row["difference"])
    by_verdict: dict[str, list[str]] = {}
    for row in ranked:
        by_verdict.setdefault(row["verdict"], []).append(str(row["second"]))
    best = ranked[0]
    change = words.with_limits(best["difference"], best["verdict_low"], best["verdict_high"])
    return (
        f"{noun} {words.verdict_groups(by_verdict)}, against {best['first']}{at_margin}. The best "
        f"is {best['second']}, in which {measure} differs by {change}."
    )
