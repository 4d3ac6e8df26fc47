"""The self-contained HTML report."""

import base64
import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import jinja2
import pandas as pd

from dprime._support.forks import forked_map
from dprime.files.technique import Technique
from dprime.report import words
from dprime.report.charts import Chart, plot_of
from dprime.report.figures import Plot, drawn, style
from dprime.report.sheets import Sheet

_PIXELS_PER_INCH = 110  # on the page


class _Picture(NamedTuple):
    name: str
    caption: str
    width: int
    svg: bytes
    png: bytes


def render(
    title: str,
    record: Mapping[str, Any],
    tables: Mapping[str, pd.DataFrame],
    sheets: Iterable[Sheet],
    plots: Iterable[Plot | Chart],
) -> dict[str, bytes]:
    """report.html and the figures, by file name. `plots` is drawn here, in the report's style."""
    with style(inverted=record.get("inverted", False)):
        pictures = forked_map(_picture, list(plots))
    files = {f"{each.name}.svg": each.svg for each in pictures}
    files |= {f"{each.name}.png": each.png for each in pictures}
    figures = [
        {"caption": each.caption, "svg": base64.b64encode(each.svg).decode(), "width": each.width}
        for each in pictures
    ]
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


def _picture(given: Plot | Chart) -> _Picture:
    plot = plot_of(given) if isinstance(given, Chart) else given
    width = round(plot.figure.get_figwidth() * _PIXELS_PER_INCH)
    return _Picture(plot.name, plot.caption, width, *drawn(plot.figure))


def _by_technique(record: Mapping[str, Any]) -> dict[str, dict[str, None]]:
    """Whose images each technique is. A set or a scan goes by its name, and the rest by its key."""
    inputs: dict[str, dict[str, None]] = {}
    for key, values in record.get("technique", {}).items():
        listing, place, *_ = key.split(".")
        name = record["spec"][listing][int(place)]["name"] if place.isdecimal() else key
        inputs.setdefault(str(Technique(**values)), {})[name] = None
    return inputs
