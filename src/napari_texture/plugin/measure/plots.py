"""The Measure widget's plots: size distributions and roses."""

from html import escape
from textwrap import wrap

import numpy as np
import pandas as pd
from napari import Viewer

from ...measurement.headers import degrees
from ...measurement.sizes import POLARITIES, Granulometry
from ..plots import BRIGHT, DARK, Plots

# isort: split
import pyqtgraph as pg

_HEIGHT, _BINS = 220, 30
_TIMES = {"h": 3600, "min": 60, "s": 1}
_NAME_LETTERS = 15  # in a line of the legend
MOST_ROSES = 12


class MeasurePlots(Plots):
    """Shows one kind of plot at a time."""

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer)
        self.setFixedHeight(_HEIGHT)

    def show_sizes(self, particles: pd.DataFrame, unit: str, ndim: int) -> None:
        """Plot the distribution of diameters by count and by area, with D50 as a dashed line."""
        self.clear()
        pooled = Granulometry(particles, np.zeros(0, np.int32))
        histogram, summary = pooled.distribution(), pooled.summary().set_index("polarity")
        amount = "area" if ndim == 2 else "volume"
        rows = (
            ("count_share", "d50", "% of count"),
            ("area_share", "d50_by_area", f"% of {amount}"),
        )
        for position, (share, median, title) in enumerate(rows):
            plot = self.add(position, 0, x=f"equivalent diameter ({unit})" * position, y=title)
            plot.getAxis("bottom").setHeight(33 if position else 18)
            plot.getAxis("left").setWidth(42)
            legend = self._legend(plot) if position == 0 else None
            for polarity, colour in zip(POLARITIES, (BRIGHT, DARK), strict=True):
                if not summary.loc[polarity, "count"]:
                    continue
                bins = histogram[histogram["polarity"] == polarity]
                edges = np.log10([*bins["from_diameter"], bins["to_diameter"].iloc[-1]])
                fill = {"fillLevel": 0, "brush": f"{colour}50", "pen": colour, "fillOutline": True}
                plot.plot(edges, 100 * bins[share].to_numpy(), stepMode="center", **fill)
                dashes = pg.mkPen(colour, dash=(4, 4))
                plot.addLine(x=np.log10(summary.loc[polarity, median]), pen=dashes)
                plot.getAxis("bottom").setTicks([_round_numbers(edges[0], edges[-1])])
                if legend is not None:
                    legend.addItem(pg.PlotDataItem(pen=colour), polarity)

    def show_thickness(self, widths: pd.Series, unit: str) -> None:
        """Plot the distribution of the local thickness over a class's pixels."""
        self.clear()
        plot = self.add(0, 0, x=f"local thickness ({unit})", y="% of the class")
        counts, edges = np.histogram(widths, _BINS, (0, widths.max()))
        fill = {"fillLevel": 0, "brush": f"{BRIGHT}50", "pen": BRIGHT, "fillOutline": True}
        plot.plot(edges, 100 * counts / len(widths), stepMode="center", **fill)

    def show_series(self, table: pd.DataFrame, measure: str, colours: dict[int, str]) -> None:
        """Plot a column against the time, or else the first column; a line for each class."""
        self.clear()
        x, name = table.iloc[:, 0].astype(float), str(table.columns[0])
        if "time (s)" in table:
            unit = next(u for u in _TIMES if table["time (s)"].max() >= 2 * _TIMES[u] or u == "s")
            x, name = table["time (s)"] / _TIMES[unit], f"time ({unit})"
        plot = self.add(0, 0, x=name, y=measure.replace("_", " "))
        legend = self._legend(plot, offset=(1, 1))
        for label, own in table.groupby(table.get("label", 0 * x)):
            if own[measure].notna().any():
                colour = colours.get(label, BRIGHT)
                looks = {"symbol": "o", "symbolSize": 5, "symbolPen": None, "symbolBrush": colour}
                points = x[own.index].to_numpy(), own[measure].to_numpy(float)
                curve = plot.plot(*points, pen=pg.mkPen(colour, width=2), antialias=True, **looks)
                if "class" in own:
                    legend.addItem(curve, escape(own["class"].iloc[0]))

    def show_roses(
        self, roses: pd.DataFrame, names: dict[int, str], colours: dict[int, str]
    ) -> None:
        """Plot the named classes' directions. A wedge's area, not its length, is the share."""
        self.clear()
        plot = self.add(0, 0, title="Directions of the texture")
        plot.setAspectLocked(True)
        for side in ("left", "bottom"):
            plot.hideAxis(side)
        faint = pg.mkPen(f"{self.foreground}50")
        turn = np.linspace(0, 2 * np.pi, 121)
        plot.plot(np.cos(turn), np.sin(turn), pen=faint)
        for angle in range(0, 181, 45):
            x, y = np.cos(np.radians(angle)), np.sin(np.radians(angle))
            plot.plot([-x, x], [-y, y], pen=faint)
            text = pg.TextItem(f"{angle}°", self.foreground, anchor=(0.5, 0.5))
            text.setFont(self.small_font)
            text.setPos(1.2 * x, 1.12 * y)
            plot.addItem(text)
        legend = self._legend(plot, offset=(-1, -1))  # the upper half has the angles
        shares = roses[roses["label"].isin(names)].groupby(["label", "orientation"])["share"].mean()
        for label, name in names.items():
            share = shares[label]
            middles = np.radians(degrees(share.index, 2))
            half = np.pi / len(share) / 2
            angles = np.add.outer([*middles, *middles + np.pi], [-half, half]).ravel()
            radii = np.tile(np.sqrt(share.to_numpy() / (shares.max() or 1)), 2).repeat(2)
            x, y = (np.append(v, v[0]) for v in (radii * np.cos(angles), radii * np.sin(angles)))
            curve = plot.plot(x, y, pen=pg.mkPen(colours[label], width=2), antialias=True)
            legend.addItem(curve, "<br>".join(map(escape, wrap(name, _NAME_LETTERS))))
        plot.setRange(xRange=(-1.4, 3), yRange=(-1.02, 1.2), padding=0)

    def _legend(self, plot: pg.PlotItem, offset: tuple[int, int] = (-1, 1)) -> pg.LegendItem:
        looks = {"labelTextColor": self.foreground, "labelTextSize": "11px", "verSpacing": -8}
        legend = pg.LegendItem(offset=offset, **looks)
        legend.setParentItem(plot.vb)
        return legend


def _round_numbers(low: float, high: float) -> list[tuple[float, str]]:
    """Return readable ticks for a logarithmic axis between two logarithms."""
    if high - low < 0.5:
        span = 10**high - 10**low
        decade = 10 ** np.floor(np.log10(span / 6))
        step = min(d * decade for d in (2, 5, 10) if 6 * d * decade >= span)
        values = list(step * np.arange(10**low // step + 1, 10**high / step))
    else:
        digits = (1, 2, 3, 5, 7) if high - low < 1.2 else (1, 2, 5) if high - low < 3 else (1,)
        values = [d * 10.0**e for e in range(int(np.floor(low)), int(high) + 1) for d in digits]
    return [(np.log10(value), f"{value:g}") for value in values]
