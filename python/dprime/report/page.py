"""The self-contained HTML report."""

import base64
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jinja2
import pandas as pd

from dprime.files.technique import Technique
from dprime.report.figures import Plot, encode, style

_MOST_ROWS = 200


def render(
    title: str,
    record: Mapping[str, Any],
    tables: Mapping[str, pd.DataFrame],
    plots: Iterable[Plot],
) -> dict[str, bytes]:
    """report.html and the figures, by file name. `plots` is drawn here, in the report's style."""
    files: dict[str, bytes] = {}
    figures = []
    with style(inverted=record.get("inverted", False)):
        for plot in plots:
            encoded = encode(plot.figure)
            files |= {f"{plot.name}.{suffix}": data for suffix, data in encoded.items()}
            figures.append(
                {
                    "caption": plot.caption,
                    "png": base64.b64encode(encoded["png"]).decode(),
                    "width": round(plot.figure.get_figwidth() * 110),
                }
            )
            plot.figure.clear()
    pages = jinja2.Environment(loader=jinja2.PackageLoader("dprime.report", ""), autoescape=True)
    page = pages.get_template("report.html").render(
        title=title,
        record=record,
        figures=figures,
        techniques=_by_technique(record.get("technique", {})),
        tables=[_table(name, table) for name, table in tables.items()],
        spec=json.dumps(record["spec"], indent=2, ensure_ascii=False),
    )
    return files | {"report.html": page.encode()}


def _by_technique(techniques: Mapping[str, Mapping[str, Any]]) -> dict[str, list[str]]:
    inputs: dict[str, list[str]] = {}
    for name, values in techniques.items():
        inputs.setdefault(str(Technique(**values)), []).append(name)
    return inputs


def _table(name: str, table: pd.DataFrame) -> dict[str, Any]:
    rows: Sequence[Any] = table.head(_MOST_ROWS).to_numpy(object).tolist()
    return {
        "name": name,
        "count": len(table),
        "columns": [(column, table[column].dtype.kind in "iuf") for column in table],
        "rows": [[_cell(value) for value in row] for row in rows],
    }


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "\N{EN DASH}"
    if not isinstance(value, float):
        return str(value)
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
