"""The self-contained HTML report."""

import base64
import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import jinja2
import pandas as pd

from dprime._support.forks import forked_map
from dprime.files.technique import Technique
from dprime.report import glossary, words
from dprime.report.charts import Chart, plot_of
from dprime.report.figures import Plot, drawn, style
from dprime.report.sheets import Sheet

_PIXELS_PER_INCH = 110  # on the page
_MOST_INPUTS = 6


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
    grid, explained = record["grid"], set[str]()
    cells = [_verdict_of(cell) for row in grid[1:] for cell in row[1:]]
    in_grid = glossary.statuses((word for cell in cells for word in cell), explained)
    for sheet in printed:
        sheet["statuses"] = glossary.statuses(sheet["statuses"], explained)
    pages = jinja2.Environment(loader=jinja2.PackageLoader("dprime.report", ""), autoescape=True)
    page = pages.get_template("report.html").render(
        title=title,
        record=record,
        confidence=words.percent(record["spec"]["confidence"]),
        inputs=words.some(names, _MOST_INPUTS) if (names := record["input_names"]) else "",
        in_grid=in_grid,
        verdict_of=_verdict_of,
        symbols=glossary.symbols(_text_of(record, printed, pictures)),
        figures=figures,
        techniques=_by_technique(record),
        tables=[sheet for sheet in printed if sheet["rows"]],
        further=[sheet for sheet in printed if not sheet["rows"]],
        spec=json.dumps(record["spec"], indent=2, ensure_ascii=False),
    )
    return files | {"report.html": page.encode()}


def _verdict_of(cell: str) -> list[str]:
    """With any status, which follows it in brackets."""
    return cell.removesuffix(")").split(" (")


def _text_of(
    record: Mapping[str, Any], sheets: Iterable[Mapping[str, Any]], pictures: Iterable[_Picture]
) -> str:
    texts = [*record["summary"], *record["further"], *(each.caption for each in pictures)]
    for sheet in sheets:
        texts += [sheet["title"], sheet["note"], *(column.heading for column in sheet["columns"])]
        texts += {text for row in sheet["rows"] for cell in row for text in cell}
    return " ".join(texts)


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
