"""A panel of readers as table rows, for rating tables and rating experiments alike."""

from collections.abc import Iterable, Iterator, Sequence

from dprime import roc
from dprime._support.arguments import Floats
from dprime.studies.study import Row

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


def design_row(found: roc.Mrmc) -> Row:
    cases = found.layout.table.case
    return {"readings": len(cases), "cases": int(cases.max()) + 1, "design": found.design}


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


def point_rows(keys: Row, present: Floats, absent: Floats, most: int = 500) -> Iterator[Row]:
    """The operating points, thinned evenly if there are many."""
    curve = roc.curve(present=present, absent=absent)
    last = len(curve.fpf) - 1
    for index in sorted({last * step // most for step in range(most + 1)}):
        yield keys | {"fpf": curve.fpf[index], "tpf": curve.tpf[index]}
