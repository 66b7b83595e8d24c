"""Figures for a paper: on white, with text that stays text."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from .._core.atomic import atomic_path
from .pictures import UNKNOWN_COLOUR, Picture, ScaleBar

FORMATS = ("svg", "pdf", "png")
DPI = 300
WIDTH = 6.5  # inches: the text of a page

_PANELS_ACROSS = 4
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
    "text.parse_math": False,  # a name may have dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "napari-texture",
    "pdf.fonttype": 42,
}
_drawing = RLock()


@contextmanager
def drawing() -> Iterator[None]:
    """Hold the style, whatever the user's. It is global, so one thread draws at a time."""
    with _drawing, style.context(["default", _STYLE]):
        yield


def check_format(suffix: str) -> str:
    """Return the format of a file's suffix, if figures are saved in it."""
    if (name := suffix.lower().lstrip(".")) not in FORMATS:
        raise ValueError(f"A figure is saved as SVG, PDF or PNG, not as {suffix!r}.")
    return name


def save(figure: Figure, path: Path) -> None:
    """Write a figure in the format of the path's suffix."""
    with drawing(), atomic_path(path) as temporary:
        figure.savefig(temporary, format=check_format(path.suffix), dpi=DPI)


def inline_svg(figure: Figure) -> str:
    """Return a figure as an element for a page."""
    stream, nothing = io.StringIO(), dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with drawing(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text
        figure.savefig(stream, format="svg", metadata=nothing)
    return stream.getvalue()[stream.getvalue().index("<svg") :]


@drawing()
def image_figure(picture: Picture, legend: Mapping[str, str], bar: ScaleBar) -> Figure:
    """Return a picture with a scale bar, and under it a legend of names and their colours."""
    rows, columns = picture.shape[:2]
    width, height = WIDTH * np.array([columns, rows]) / max(rows, columns)
    figure = Figure((max(width, WIDTH / 2), height + 0.2 + 0.2 * ceil(len(legend) / 3)))
    axes = figure.subplots()
    axes.imshow(picture, interpolation="none")
    axes.set_axis_off()
    thickness = max(rows, columns) / 150
    looks = {"size_vertical": thickness, "pad": 0.4, "borderpad": 0.8, "sep": 3}
    drawn = AnchoredSizeBar(axes.transData, bar.share * columns, bar.text, "lower right", **looks)
    for patch in (drawn.patch, *drawn.size_bar.get_children()):
        patch.set(linewidth=0)  # an edge would lengthen the bar
    axes.add_artist(drawn)
    patches = [Patch(color=colour) for colour in legend.values()]
    across = len(legend) if len(legend) == 4 and width == WIDTH else 3
    figure.legend(patches, map(_wrapped, legend), loc="outside lower center", ncols=across)
    return figure


@drawing()
def fraction_chart(
    images: pd.DataFrame, groups: pd.DataFrame, colours: Mapping[int, str]
) -> Figure:
    """Return a panel for each class, with each group's fields, mean and verified fraction."""
    names = dict(zip(groups["label"], groups["class"], strict=True))
    places = {group: place for place, group in enumerate(groups["group"].unique())}
    down = ceil(len(names) / _PANELS_ACROSS)
    figure = Figure((WIDTH, 0.4 + down * (0.8 + 0.42 * len(places))))
    panels = figure.subplots(down, ceil(len(names) / down), sharey=True, squeeze=False).ravel()
    is_verified = "verified" in groups
    mean = {"marker": "o", "color": "black", "markersize": 4, "linewidth": 1}
    verified = mean | {"marker": "D", "markerfacecolor": "white"}
    for axes, (label, name) in zip(panels, names.items(), strict=False):
        fields, own = images[images["label"] == label], groups[groups["label"] == label]
        axes.scatter(
            100 * fields["area_fraction"],
            fields["group"].map(places) - 0.22,
            s=14,
            color=colours.get(label, UNKNOWN_COLOUR),
            alpha=0.75,
            linewidths=0,
            clip_on=False,
        )
        marks = [(["mean", "low", "high"], 0.0, mean)]
        marks += [(["verified", "verified_low", "verified_high"], 0.24, verified)] * is_verified
        for columns, shift, looks in marks:
            middle, low, high = 100 * own[columns].to_numpy(float).T
            reach = np.abs([middle - low, high - middle])
            axes.errorbar(middle, own["group"].map(places) + shift, xerr=reach, ls="", **looks)
        axes.set_xlim(max(axes.get_xlim()[0], 0), min(axes.get_xlim()[1], 100))
        axes.set(
            title=_wrapped(name, 20), xlabel="area fraction (%)", ylim=(len(places) - 0.5, -0.5)
        )
        axes.set_yticks(list(places.values()), map(_wrapped, places))
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.grid(axis="x", color="0.92")
        axes.set_axisbelow(True)
    for axes in panels[len(names) :]:
        axes.set_axis_off()
    key = {"a field": {"marker": "o", "color": "0.6", "ls": "", "markersize": 3.5}}
    key |= {"mean, 95% interval": mean} | (
        {"verified, 95% interval": verified} if is_verified else {}
    )
    lines = [Line2D([], [], **looks) for looks in key.values()]  # type: ignore[arg-type]
    figure.legend(lines, key, loc="outside lower center", ncols=len(key))
    return figure


@drawing()
def count_chart(groups: pd.DataFrame, colours: Mapping[int, str]) -> Figure:
    """Return a bar for each group, divided by the number of its images of each class."""
    counts = groups.pivot_table("count", "group", "label", sort=False)
    names = dict(zip(groups["label"], groups["class"], strict=True))
    figure = Figure((WIDTH, 0.8 + 0.3 * len(counts) + 0.2 * ceil(len(names) / 4)))
    axes, starts = figure.subplots(), counts.cumsum(axis=1) - counts
    bars: list[Any] = [
        axes.barh(
            range(len(counts)), counts[k], left=starts[k], color=colours.get(k, UNKNOWN_COLOUR)
        )
        for k in names
    ]
    axes.set_yticks(range(len(counts)), map(_wrapped, counts.index))
    axes.set(xlabel="images", ylim=(len(counts) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(bars, map(_wrapped, names.values()), loc="outside lower center", ncols=4)
    return figure


def _wrapped(name: str, width: int = 28) -> str:
    return textwrap.fill(name, width, max_lines=3, placeholder="…")
