"""The measurements of regions as a summary of each tile, and a merge of summaries.

A summary holds sums over pixels, a row for each connected component. Merging joins the components
that tiles share and adds their rows up, and only then are ratios taken. So areas, counts, boundary
lengths and moments do not depend on the tiling. A whole image is one tile.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations_with_replacement, product
from string import digits
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from .._core.inputs import Image
from .._core.threads import together
from .components import Components
from .orientation import Gradients, orientation_columns
from .placement import Placement
from .sizes import Granulometry, size_columns
from .thickness import local_thickness
from .wide_regions import WideRegions, mean_thickness

_WIDE = 0.9  # of a tile's sight; the ball of a greater thickness may reach out of the window


class Summary(NamedTuple):
    """What one tile adds to the table of an image's classes.

    Attributes
    ----------
    sums : DataFrame
        A row for each component that may go on in other tiles or cross the image, and one for all
        other components of each label, which are ``lumped``.
    seams : ndarray, shape (2, n)
        Pixels that a neighbouring tile has too: their flat index, and their row of `sums`.
    wide : WideRegions or None
        None for a whole image.
    particles : DataFrame or None
        Those centred in the core, with their ``label``. None without an image.
    """

    sums: pd.DataFrame
    seams: NDArray[np.int64]
    wide: WideRegions | None
    particles: pd.DataFrame | None

    @classmethod
    def of(
        cls,
        components: Components,
        placement: Placement,
        image: Image | None = None,
        find_particles: Callable[[], Granulometry | None] = lambda: None,
    ) -> Self:
        """Summarise the labels of a tile's window, and meanwhile find its image's particles."""
        found, (sums, wide) = together(
            find_particles,
            lambda: component_sums(components, placement, image),
        )
        seams = _seams(components, placement)
        is_apart = np.asarray(_spans(sums).any(axis=1))
        is_apart[seams[1]] = True
        sums["count"], sums["lumped"] = is_apart | (sums["pixels"] > 0), ~is_apart
        keys = np.where(
            is_apart, sums.index, -1 - np.unique(components.value, return_inverse=True)[1]
        )
        row = np.unique(keys, return_inverse=True)[1]
        seams[1] = row[seams[1]]
        return cls(_add_up(sums, row), seams, wide, found and _own(found, components, placement))


def merge_summaries(
    summaries: Sequence[Summary],
    shape: tuple[int, ...],
    spacing: tuple[float, ...],
    names: Mapping[int, str] | None,
) -> pd.DataFrame:
    """Return the table of `measure_classes` from the summaries of all tiles."""
    sums = with_crossings(_join(summaries), spacing)
    sums = sums.groupby("label").sum()
    named = [label for label in names or {} if label > 0]
    sums = sums.reindex(sorted({0, *sums.index, *named}), fill_value=0)
    if sums["wide"].any():
        means = mean_thickness([tile.wide for tile in summaries if tile.wide], shape, spacing)
        wide = sums["wide"] * means.reindex(sums.index)  # NaN where no cell fell in the regions
        sums["wide_thickness"] = wide.fillna(sums["wide_thickness"])
    table = naming(sums.index, names) | measured_columns(sums, spacing)
    if summaries[0].particles is not None:
        particles = pd.concat([tile.particles for tile in summaries])
        table |= size_columns(particles, sums.index.get_indexer(particles["label"]), len(sums))
    return pd.DataFrame(table).iloc[1:].reset_index(drop=True)


def component_sums(
    components: Components, placement: Placement, image: Image | None
) -> tuple[pd.DataFrame, WideRegions | None]:
    """Sum over each component's pixels in the core. Positions are those in the whole image."""
    counted = np.zeros(components.numbers.shape, bool)
    counted[placement.inner] = components.present[placement.inner]
    number = components.numbers[counted]
    # Adding up each run of one component first is several times as fast as counting by pixels.
    runs = np.flatnonzero(np.diff(number, prepend=-1))
    number = number[runs].astype(np.intp)

    def total(values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(number, np.add.reduceat(values, runs, dtype=float), len(components))

    labels, sight = components.value.take(components.numbers), placement.sight(components.spacing)
    thickness = local_thickness(labels, components.valid, components.spacing, components.offsets)
    is_wide = (thickness > _WIDE * sight) & (labels != 0)
    sums = {
        "label": components.value.astype(np.int64),
        "count": 1,
        "lumped": 0,
        "pixels": total(counted[counted]).astype(np.int64),
        "boundary": total(components.boundary_density[counted]),
        "thickness": total(np.where(is_wide, 0, thickness)[counted]),
        "wide": total(is_wide[counted]),
        "wide_thickness": total(np.where(is_wide, np.minimum(thickness, sight), 0)[counted]),
    }
    position = [
        at + float(start) for at, start in zip(counted.nonzero(), placement.corner, strict=True)
    ]
    for axis, at in enumerate(position):
        low, high = np.full((2, len(components)), [[np.inf], [-np.inf]])
        np.minimum.at(low, number, np.minimum.reduceat(at, runs))
        np.maximum.at(high, number, np.maximum.reduceat(at, runs))
        sums |= {f"low{axis}": low, f"high{axis}": high, f"position{axis}": total(at)}
    slope = [along[counted] for along in Gradients(image, components).components] if image else []
    for name, vector in (("moment", position), ("tensor", slope)):
        for i, j in combinations_with_replacement(range(len(vector)), 2):
            sums[f"{name}{i}{j}"] = total(vector[i] * vector[j])
    wide = WideRegions.of(components, is_wide, placement) if sight < math.inf else None
    return pd.DataFrame(sums), wide


def with_crossings(sums: pd.DataFrame, spacing: tuple[float, ...]) -> pd.DataFrame:
    """Add the area and the length of each whole component that crosses the image.

    It does so if it reaches from side to side along all axes but one.
    """
    spans, ndim = _spans(sums), len(spacing)
    crosses = (spans.sum(axis=1) >= max(ndim - 1, 1)) & (sums["label"] > 0) & (sums["lumped"] == 0)
    own = sums[crosses]
    pixels = own[["pixels"]].to_numpy()
    mean = _per_axis(own, "position") / pixels
    moments = _symmetric(own, "moment", ndim) / pixels[:, np.newaxis]
    covariance = moments - mean[:, np.newaxis] * mean[..., np.newaxis] + np.eye(ndim) / 12
    extent = (np.ptp(_bounds(sums), axis=0) + 1) * spacing
    length = np.zeros(len(sums))
    length[crosses] = [
        _crossing_length(matrix * np.outer(spacing, spacing), extent, axes)
        for matrix, axes in zip(covariance, spans[crosses], strict=True)
    ]
    area = crosses * sums["pixels"] * math.prod(spacing)
    return sums.assign(crossing_area=area, crossing_length=length)


def _crossing_length(
    covariance: NDArray[Any], extent: NDArray[Any], spans: NDArray[np.bool_]
) -> float:
    """Return the length of the line, or the area of the plane, that is fitted to a component.

    If it spans all axes, it lies across the one along which it is thinnest for the image's extent.
    """
    fits = []
    for along in ~np.eye(len(extent), dtype=bool):
        if spans[along].all():
            mixed = covariance[along, ~along]
            slope = np.linalg.solve(covariance[np.ix_(along, along)], mixed)
            misfit = (covariance[~along, ~along] - slope @ mixed) / extent[~along] ** 2
            fits.append((misfit.item(), extent[along].prod() * math.hypot(1, *slope)))
    return min(fits)[1]


def measured_columns(sums: pd.DataFrame, spacing: tuple[float, ...]) -> dict[str, Any]:
    """Turn the sums of all classes, or of all components, into their measurements."""
    thickness = (sums["thickness"] + sums["wide_thickness"]).replace(np.inf, np.nan)
    columns = {
        "area": sums["pixels"] * math.prod(spacing),
        "area_fraction": sums["pixels"] / max(sums["pixels"].sum(), 1),
        "count": sums["count"],
        "mean_width": thickness / sums["pixels"],
        "area_over_length": sums["crossing_area"] / sums["crossing_length"],
        "boundary_length": sums["boundary"],
    }
    if "tensor00" in sums:
        columns |= orientation_columns(_symmetric(sums, "tensor", len(spacing)))
    return {name: np.asarray(values) for name, values in columns.items()}


def naming(labels: Any, names: Mapping[int, str] | None) -> dict[str, Any]:
    """Return the columns ``label`` and ``class``."""
    classes = [(names or {}).get(label, str(label)) for label in labels.tolist()]
    return {"label": np.asarray(labels), "class": classes}


def _symmetric(sums: pd.DataFrame, name: str, ndim: int) -> NDArray[np.float64]:
    entries = [f"{name}{min(pair)}{max(pair)}" for pair in product(range(ndim), repeat=2)]
    return sums[entries].to_numpy(float).reshape(-1, ndim, ndim)


def _per_axis(sums: pd.DataFrame, name: str) -> NDArray[np.float64]:
    return np.column_stack([sums[key].to_numpy() for key in sums if str(key).startswith(name)])


def _bounds(sums: pd.DataFrame) -> NDArray[np.float64]:
    """Return the first and the last position, along each axis, of any pixel that counts."""
    low, high = _per_axis(sums, "low"), _per_axis(sums, "high")
    return np.nan_to_num([low.min(axis=0), high.max(axis=0)], posinf=0, neginf=0)


def _spans(sums: pd.DataFrame) -> NDArray[np.bool_]:
    """Tell for each row and axis whether it reaches from one of the `_bounds` to the other."""
    first, last = _bounds(sums)
    return (_per_axis(sums, "low") == first) & (_per_axis(sums, "high") == last)


def _add_up(sums: pd.DataFrame, groups: NDArray[Any]) -> pd.DataFrame:
    """Return a row for each of the `groups`, which are numbered from 0 without gaps."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    merging = {"low": np.minimum, "high": np.maximum, "label": np.maximum}
    return pd.DataFrame(
        {
            name: merging.get(name.rstrip(digits), np.add).reduceat(
                sums[name].to_numpy()[order], starts
            )
            for name in map(str, sums)
        }
    )


def _seams(components: Components, placement: Placement) -> NDArray[np.int64]:
    """Return the flat index and the component of pixels on the faces of the core.

    The core grows by a pixel at its far ends, so that any two neighbours meet in some tile, and
    the tiles on either side of a seam have the same face.
    """
    grown = components.numbers[tuple(slice(axis.start, axis.stop + 1) for axis in placement.inner)]
    seams = [np.empty((2, 0), np.int64)]
    for axis, core in enumerate(placement.core):
        for end, at in ((0, core.start), (-1, core.stop)):
            if 0 < at < placement.shape[axis]:
                face = np.moveaxis(grown, axis, 0)[end]
                labels = components.value[face].astype(np.int64)
                runs = np.nonzero(labels * (np.diff(labels, prepend=0) != 0))  # one pixel of each
                position = np.insert(np.transpose(runs), axis, at - core.start, axis=1)
                position += [core.start for core in placement.core]
                seams.append(
                    np.stack([np.ravel_multi_index(position.T, placement.shape), face[runs]])
                )
    return np.concatenate(seams, axis=1)


def _join(summaries: Sequence[Summary]) -> pd.DataFrame:
    """Add up the rows that share a pixel: they are one component."""
    sums = pd.concat([tile.sums for tile in summaries], ignore_index=True)
    firsts = np.cumsum([0, *(len(tile.sums) for tile in summaries)])
    pixel = np.concatenate([tile.seams[0] for tile in summaries])
    row = np.concatenate([tile.seams[1] + firsts[n] for n, tile in enumerate(summaries)])
    _, first_seen, same = np.unique(pixel, return_index=True, return_inverse=True)
    links = np.ones(len(row), bool), (row, row[first_seen[same]])
    graph = sparse.coo_array(links, shape=(len(sums), len(sums)))
    component = np.asarray(sparse.csgraph.connected_components(graph, directed=False)[1])
    joined = _add_up(sums, component)
    joined.loc[component[row], "count"] = 1
    return joined


def _own(found: Granulometry, components: Components, placement: Placement) -> pd.DataFrame:
    """Return the particles that are centred in the core, and the label that each mostly has."""
    particles = found.particles[["polarity", "equivalent_diameter", "area", "weight"]]
    particles = particles.assign(
        label=found.region_of_particles(components.value.take(components.numbers))
    )
    return particles[placement.holds(found.particles, components.spacing)]
