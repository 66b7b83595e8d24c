"""Granulometry: the size distribution of an image's bright and dark particles."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._core.blas import serial_blas
from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing, check_labels
from .._core.memory import require_memory
from .._core.progress import Progress, silent
from .._core.specimen import prepare_specimen
from .denoising import Edges
from .object_table import Field, with_neighbours
from .particles import ParticleFinder
from .placement import Placement
from .statistics import PERCENTILES

POLARITIES = ("bright", "dark")
_BYTES_PER_PIXEL = 180


@dataclass(frozen=True, eq=False)
class Granulometry:
    """An image's particles.

    Attributes
    ----------
    particles : DataFrame
        A row a particle, indexed by its label, with the columns of `measure_objects`,
        ``contrast``, ``edge_strength`` and ``polarity``.
    labels : ndarray of int32
        Each pixel's particle, from 1.
    """

    particles: pd.DataFrame
    labels: NDArray[np.int32]

    @classmethod
    def of_whole(cls, table: pd.DataFrame, labels: NDArray[np.int32]) -> "Granulometry":
        """Keep those of the labelled particles that the border does not cut, as 1, 2, ..."""
        whole = np.append(False, ~table["touches_border"])
        index = pd.RangeIndex(1, whole.sum() + 1, name="particle")
        numbers = np.cumsum(whole, dtype=np.int32) * whole
        return cls(table[whole[1:]].set_axis(index), numbers.take(labels))

    def summary(self) -> pd.DataFrame:
        """Return for each polarity the ``count``, and D10, D50 and D90 by count and by area.

        D50 is the smallest equivalent diameter that half of the particles do not exceed, and
        ``d50_by_area`` the same for half of their area. Each counts by its ``weight``. They are
        NaN without a particle.
        """
        rows = (self.particles["polarity"] != POLARITIES[0]).to_numpy(np.intp)
        return pd.DataFrame({"polarity": POLARITIES} | _percentiles(self.particles, rows, 2))

    def distribution(self, bins: int | ArrayLike = 24) -> pd.DataFrame:
        """Return the histogram of equivalent diameters, for each polarity.

        Parameters
        ----------
        bins : int or array_like, optional
            The edges of the bins, or their number: they then span all particles in equal ratios.

        Returns
        -------
        DataFrame
            ``polarity``, ``from_diameter``, ``to_diameter``, ``count`` and ``area``, and their
            shares of that polarity's total, ``count_share`` and ``area_share``, by ``weight``.
        """
        diameters = self.particles["equivalent_diameter"]
        if np.ndim(bins) > 0:
            edges = np.asarray(bins, float)
        elif len(diameters):
            edges = np.geomspace(diameters.min() / 1.05, diameters.max() * 1.05, np.add(bins, 1))
        else:
            edges = np.ones(1)
        tables = []
        for polarity in POLARITIES:
            own = self.particles[self.particles["polarity"] == polarity]
            weights = own["weight"], own["weight"] * own["area"]
            count, area, weighted_count, weighted_area = (
                np.histogram(own["equivalent_diameter"], edges, weights=each)[0]
                for each in (None, own["area"], *weights)
            )
            columns = {
                "polarity": polarity,
                "from_diameter": edges[:-1],
                "to_diameter": edges[1:],
                "count": count,
                "area": area,
                "count_share": weighted_count / (weights[0].sum() or 1),
                "area_share": weighted_area / (weights[1].sum() or 1),
            }
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)

    def within(self, region: ArrayLike) -> "Granulometry":
        """Return the particles that lie mostly where `region` is not 0. They keep their labels."""
        inside = self.region_of_particles(check_labels(region, self.labels.shape, "region") > 0)
        particles = self.particles[inside > 0]
        return Granulometry(particles, self.labels * np.isin(self.labels, particles.index))

    def region_of_particles(self, regions: ArrayLike) -> NDArray[np.int64]:
        """Return for each particle the label in `regions` that most of its pixels have."""
        covered = self.labels > 0
        under = check_labels(regions, self.labels.shape)[covered].astype(np.int64)
        names, region = np.unique(under, return_inverse=True)
        pairs, votes = np.unique(
            self.labels[covered] * np.int64(len(names)) + region, return_counts=True
        )
        particle, region = np.divmod(pairs[np.argsort(-votes, kind="stable")], max(len(names), 1))
        _, commonest = np.unique(particle, return_index=True)
        return names[region[commonest]]


def granulometry(
    image: ArrayLike | Image,
    *,
    min_diameter: float | None = None,
    max_diameter: float = np.inf,
    sensitivity: float = 1.0,
    splitting: float = 0.0,
    edges: Edges | None = None,
    border_correction: bool = True,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    channel: int | str | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    progress: Progress = silent,
) -> Granulometry:
    """Find and measure the bright and the dark particles of an image.

    A particle stands out from the ground's noise, texture and shading, and is outlined at half its
    height. Those that touch are split as by `label_objects`. Those cut by the image's border or by
    missing pixels are left out, and the sizes are corrected for that (Miles-Lantuéjoul).

    Parameters
    ----------
    image : array_like
        Booleans, integers or floats, with up to three axes.
    min_diameter, max_diameter : float, optional
        The range of equivalent diameters, in the unit of `spacing`. By default, particles have
        at least 9 pixels; a `min_diameter` of 0 lifts that floor.
    sensitivity : float, optional
        2 accepts edges half as strong as the automatic threshold, 0.5 asks for twice as strong.
    splitting : float, optional
        As in `label_objects`.
    edges : Edges, optional
        The smoothing and threshold, if not ``Edges.of`` this image: for a series.
    border_correction : bool, optional
        Whether large particles weigh more in the sizes, as the border cuts more of them.
    channel_axis, rgb, channel, mask, spacing, progress : optional
        As in `measure_classes`.

    Returns
    -------
    Granulometry

    Examples
    --------
    >>> from skimage.filters import gaussian
    >>> disc = np.hypot(*np.indices((64, 64)) - 31.5) < 10
    >>> summary = granulometry(gaussian(disc, 2), spacing=0.5).summary()
    >>> summary[["polarity", "count", "d50"]].round()
      polarity  count   d50
    0   bright      1  10.0
    1     dark      0   NaN
    """
    if not 0 < sensitivity < np.inf:
        raise ValueError(f"The sensitivity must be above 0, not {sensitivity}.")
    if not 0 <= (min_diameter or 0) <= max_diameter:
        raise ValueError(
            f"The smallest diameter, {min_diameter}, must lie between 0 and the largest, "
            f"{max_diameter}."
        )
    checked = prepare_specimen(
        image, channel_axis=channel_axis, rgb=rgb, channel=channel, mask=mask, spacing=spacing
    )
    options = {"min_diameter": min_diameter, "max_diameter": max_diameter}
    table, labels = find_particles(
        checked, edges, sensitivity=sensitivity, splitting=splitting, progress=progress, **options
    )
    return Granulometry.of_whole(table if border_correction else table.assign(weight=1.0), labels)


@serial_blas()
def find_particles(
    image: Image, edges: Edges | None = None, progress: Progress = silent, **options: Any
) -> tuple[pd.DataFrame, NDArray[np.int32]]:
    """Return what `ParticleFinder.find` does with these `options`, for a whole image."""
    if len(image.shape) > 3:
        raise ValueError(f"Particles have at most 3 axes, not {len(image.shape)}. Pass one volume.")
    require_memory(_BYTES_PER_PIXEL * image.grey.size, "The granulometry")
    finder, surface = ParticleFinder.fit(image.crop, image.shape, edges)
    progress(0.4)
    surface = surface or finder.surface(image, Placement.whole(image.shape))
    field = Field.of(image.shape, surface.known, image.spacing)
    table, labels = finder.find(surface, field, progress=progress, **options)
    return with_neighbours(table, field, table["polarity"]), labels


def size_columns(particles: pd.DataFrame, rows: NDArray[Any], n_rows: int) -> dict[str, Any]:
    """Return the summaries of groups of particles, as columns from ``bright_count`` on."""
    columns = {}
    for polarity in POLARITIES:
        own = (particles["polarity"] == polarity).to_numpy()
        for name, values in _percentiles(particles[own], rows[own], n_rows).items():
            columns[f"{polarity}_{name}"] = values
    return columns


def _percentiles(particles: pd.DataFrame, rows: NDArray[Any], n_rows: int) -> dict[str, Any]:
    diameter, area = (particles[name].to_numpy() for name in ("equivalent_diameter", "area"))
    order = np.lexsort((diameter, rows))
    count, weight = np.bincount(rows, minlength=n_rows), particles["weight"].to_numpy()[order]
    stop = np.cumsum(count)
    diameter = np.append(diameter[order], np.nan)  # the last is that of a group with no particle
    columns: dict[str, Any] = {"count": count}
    for weights, suffix in ((weight, ""), (weight * area[order], "_by_area")):
        running = np.concatenate([[0], np.cumsum(weights)])
        before, total = running[stop - count], running[stop] - running[stop - count]
        for percentile in PERCENTILES:
            # A share that is reached exactly must not be missed by rounding.
            reached = np.searchsorted(running[1:], before + total * (percentile / 100 - 1e-12))
            columns[f"d{percentile}{suffix}"] = diameter[np.where(count > 0, reached, -1)]
    return columns
