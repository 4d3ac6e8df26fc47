"""The figures' common style, and the drawing that several studies share."""

import contextlib
import io
import re
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

from dprime._support.shared import lock_for

#: Keyword arguments for Matplotlib.
Look = dict[str, Any]

MOST_PANELS = 12

#: Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
_DPI = 170
_LEGEND_COLUMNS, _LEGEND_ROW = 5, 0.17  # a row's height is in inches
_MARKERS = "os^DvP<"
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titley": 1,  # finding a place for each title is slow
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "svg.fonttype": "none",  # the viewer's fonts then draw names in any script
    "svg.hashsalt": "dprime",  # the same figure then has the same bytes
    "text.parse_math": False,  # users' names are text, whatever signs they hold
}
# Matplotlib's own font has no Chinese, Japanese or Korean.
_EAST_ASIAN_FONTS = re.compile("Noto Sans CJK SC|WenQuanYi Micro Hei|PingFang SC|Arial Unicode MS")
_UNNAMED = re.compile(r"_(child\d+|container\d+|nolegend_)")


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    figure: Figure


@contextlib.contextmanager
def style(*, inverted: bool = False) -> Iterator[None]:
    """With `inverted`, an image that names no colour map has its low values white."""
    installed = sorted(filter(_EAST_ASIAN_FONTS.fullmatch, font_manager.get_font_names()))
    own = {
        "image.cmap": "gray_r" if inverted else "gray",
        "font.family": ["DejaVu Sans", *installed, "sans-serif"],
    }
    # Matplotlib's settings are global.
    with lock_for(mpl.rcParams), mpl.rc_context(_STYLE | own), warnings.catch_warnings():
        # Only the PNG lacks such a glyph, and the report shows the SVG.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def series(index: int, label: object) -> Look:
    """The look of one series among several."""
    return {"color": colour(index), "marker": marker(index), "label": label}


def panels(
    count: int, *, columns: int = 3, size: tuple[float, float] = (2.9, 2.7), share: bool = False
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = -(-count // columns)
    width = max(size[0] * columns, 4.4)
    figure = Figure(figsize=(width, size[1] * rows + 0.3), layout="constrained")
    axes: list[Axes] = []
    for index in range(count):
        first = axes[0] if share and axes else None
        axes.append(figure.add_subplot(rows, columns, index + 1, sharex=first, sharey=first))
    return figure, axes


def legend_below(figure: Figure) -> None:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        artists: list[Any] = [*axes.lines, *axes.patches, *axes.collections, *axes.containers]
        for artist in artists:
            if (label := artist.get_label()) and not _UNNAMED.fullmatch(str(label)):
                # A legend would drop a user's name that begins with an underscore.
                entries[re.sub("^_", " _", str(label))] = artist
    if entries:
        fitting = min(
            _LEGEND_COLUMNS, max(1, int(figure.get_figwidth() * 14 / (max(map(len, entries)) + 7)))
        )
        # Further rows must not take the panels' room.
        figure.set_figheight(figure.get_figheight() + _LEGEND_ROW * ((len(entries) - 1) // fitting))
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=fitting)


def error_bars(axes: Axes, x: ArrayLike, y: ArrayLike, *limits: ArrayLike, **look: Any) -> None:
    """Points with their low and high limits, if any. Whatever is infinite is left out."""
    middle, *ends = (np.where(np.isfinite(v), v, np.nan) for v in map(_floats, (y, *limits)))
    reach = np.nan_to_num(np.maximum(0, [middle - ends[0], ends[1] - middle])) if ends else None
    plain: Look = {"linestyle": "none", "marker": "o", "elinewidth": 0.8}
    axes.errorbar(_floats(x), middle, reach, **(plain | look))


def panel_each(
    table: pd.DataFrame, titles: "pd.Series[str]", **layout: Any
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """A panel for each title, with its rows."""
    groups = list(table.groupby(titles, sort=False))[:MOST_PANELS]
    figure, axes = panels(len(groups), **layout)
    for own, (title, _) in zip(axes, groups, strict=True):
        own.set_title(str(title))
    return figure, [(own, rows) for own, (_, rows) in zip(axes, groups, strict=True)]


def show_image(
    axes: Axes, image: ArrayLike, title: str, low: float, high: float, **look: Any
) -> Any:
    axes.set_title(title)
    axes.set_axis_off()
    return axes.imshow(np.asarray(image), vmin=low, vmax=high, interpolation="none", **look)


def roc_axes(axes: Axes, title: str) -> None:
    axes.plot([0, 1], [0, 1], color="0.8", linewidth=0.8, zorder=0)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal", title=title)
    axes.set(xlabel="False-positive fraction", ylabel="True-positive fraction")


def binormal_curve(axes: Axes, a: float, b: float, **look: Any) -> None:
    from scipy.special import ndtr

    z = np.linspace(-8, 8, 400)
    axes.plot(ndtr(z), ndtr(a + b * z), **look)


def drawn(figure: Figure) -> tuple[bytes, bytes]:
    """The figure as SVG, for the report and for a paper, and as PNG."""
    canvas: Any = FigureCanvasAgg(figure)  # the layout then measures text as the pixels show it
    svg, png = io.BytesIO(), io.BytesIO()
    figure.set_dpi(_DPI)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)  # with any engine, each format would be drawn twice
    rgba, size = canvas.print_to_buffer()
    pixels = Image.frombuffer("RGBA", size, rgba).convert("RGB")
    with ThreadPoolExecutor(1) as compressor:
        saved = compressor.submit(pixels.save, png, "png", dpi=(_DPI, _DPI), compress_level=3)
        figure.savefig(svg, format="svg", dpi=_DPI, metadata={"Date": None})
    saved.result()
    return svg.getvalue(), png.getvalue()


def _floats(values: ArrayLike) -> Any:
    return np.asarray(values, dtype=np.float64)
