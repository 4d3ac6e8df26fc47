"""The self-contained HTML report."""

import base64
import json
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jinja2
import pandas as pd

from dprime.files.technique import Technique
from dprime.report import words
from dprime.report.charts import Chart, plot_of
from dprime.report.figures import Plot, as_png, drawn, style
from dprime.report.sheets import Sheet


def render(
    title: str,
    record: Mapping[str, Any],
    tables: Mapping[str, pd.DataFrame],
    sheets: Iterable[Sheet],
    plots: Iterable[Plot | Chart],
) -> dict[str, bytes]:
    """report.html and the figures, by file name. `plots` is drawn here, in the report's style."""
    svgs, pngs, figures = {}, {}, []
    with style(inverted=record.get("inverted", False)), ThreadPoolExecutor(1) as compressor:
        for given in plots:
            plot = plot_of(given) if isinstance(given, Chart) else given
            pixels, svg = drawn(plot.figure)
            svgs[f"{plot.name}.svg"] = svg
            pngs[f"{plot.name}.png"] = compressor.submit(as_png, pixels)
            figures.append(
                {
                    "caption": plot.caption,
                    "svg": base64.b64encode(svg).decode(),
                    "width": round(plot.figure.get_figwidth() * 110),
                }
            )
    files = svgs | {name: png.result() for name, png in pngs.items()}
    printed = [sheet.printed(tables[sheet.name]) for sheet in sheets if sheet.name in tables]
    pages = jinja2.Environment(loader=jinja2.PackageLoader("dprime.report", ""), autoescape=True)
    page = pages.get_template("report.html").render(
        title=title,
        record=record,
        confidence=words.percent(record["spec"]["confidence"]),
        figures=figures,
        techniques=_by_technique(record),
        tables=[sheet for sheet in printed if sheet["rows"]],
        further=[sheet for sheet in printed if not sheet["rows"]],
        spec=json.dumps(record["spec"], indent=2, ensure_ascii=False),
    )
    return files | {"report.html": page.encode()}


def _by_technique(record: Mapping[str, Any]) -> dict[str, dict[str, None]]:
    """Whose images each technique is. A set or a scan goes by its name, and the rest by its key."""
    inputs: dict[str, dict[str, None]] = {}
    for key, values in record.get("technique", {}).items():
        listing, place, *_ = key.split(".")
        name = record["spec"][listing][int(place)]["name"] if place.isdecimal() else key
        inputs.setdefault(str(Technique(**values)), {})[name] = None
    return inputs
