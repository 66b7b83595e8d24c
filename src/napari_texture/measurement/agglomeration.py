"""Merging fragments into objects, the likeliest pair first.

A small neural network gives the odds that two neighbouring regions are parts of one object. It sees
ratios only: how narrow their neck is, how strong the edge between them is beside their outlines and
their own texture, and how much rounder they are together than apart. It was fitted once, on
generated scenes alone, by ``tools/fit_agglomeration.py``.

References
----------
Nunez-Iglesias, Kennedy, Parag, Shi and Chklovskii (2013), Machine learning of hierarchical
clustering to segment 2D and 3D images. PLoS ONE 8, e71715.
"""

import json
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .._core.blas import serial_blas
from ..morphology.table import equivalent_diameter
from .fragments import Graph

Layers = list[tuple[NDArray[np.float32], NDArray[np.float32]]]

_SURE, _AS_GOOD = 4.0, 0.7  # log-odds at which, and within which of a better pair, none need wait
_FAINT = 0.02  # of a strong gradient; added before taking logarithms
_DEEPEST = 100.0  # pixels; a mask without any ground has no greater depth


@serial_blas()
def agglomerate(graph: Graph, log_odds: Callable[[Graph], NDArray[Any]]) -> NDArray[np.intp]:
    """Merge regions while `log_odds` make any likely to be a part. Return each one's object."""
    objects = np.arange(len(graph.depth))
    while graph.neck.size and (group := merge_round(graph, log_odds(graph))) is not None:
        graph, objects = graph.merged(group), group[objects]
    return objects


def merge_round(graph: Graph, odds: NDArray[Any]) -> NDArray[np.intp] | None:
    """Join regions to their likeliest neighbours, unless those have a better partner in sight."""
    area = graph.moments[0, 0]
    small, large = _by_size(graph)
    # A sliver between two objects is surely part of one, though the odds of each are even at best.
    chance = expit(odds)
    likely = np.flatnonzero(chance > 1 - np.bincount(small, chance, len(area))[small])
    if not likely.size:
        return None
    likely = likely[np.argsort(odds[likely], kind="stable")]
    small, large, odds = small[likely], large[likely], odds[likely]
    rank, best = np.arange(len(likely)), np.full(len(area), -1)
    np.maximum.at(best, np.r_[small, large], np.tile(rank, 2))
    joins = (best[small] == rank) & (odds >= np.minimum(odds[best[large]] - _AS_GOOD, _SURE))
    target = np.arange(len(area))
    target[small[joins]] = large[joins]
    target = np.where(target[target] == target, target, np.arange(len(area)))  # no chains
    return (np.cumsum(target == np.arange(len(area))) - 1)[target]


def free_share(graph: Graph) -> NDArray[np.float64]:
    """Return for each contact the share of its two regions' joint outline that faces the ground."""
    contacts = np.bincount(graph.ends.ravel(), np.tile(graph.along[0], 2), len(graph.depth))
    free = graph.outline[0][graph.ends].sum(axis=0)
    return free / np.maximum(free + contacts[graph.ends].sum(axis=0) - 2 * graph.along[0], 1)


def _by_size(graph: Graph) -> NDArray[np.intp]:
    """Return the smaller and the larger region of each contact."""
    first, second = graph.moments[0, 0][graph.ends]
    return np.where(first <= second, graph.ends, graph.ends[::-1])


def same_object(graph: Graph, layers: Layers | None = None) -> NDArray[np.float32]:
    """Return for each contact the log-odds that its two regions belong to one object."""
    values = contact_features(graph)
    *hidden, last = layers or _fitted_layers()
    for weights, bias in hidden:
        values = np.maximum(values @ weights + bias, 0)
    return (values @ last[0] + last[1])[:, 0]


@cache
def _fitted_layers() -> Layers:
    stored = json.loads(files(__package__).joinpath("agglomeration.json").read_text("utf-8"))
    return [(np.array(w, np.float32), np.array(bias, np.float32)) for w, bias in stored]


def contact_features(graph: Graph) -> NDArray[np.float32]:
    """Describe each contact, its smaller and its larger region, and the two together."""
    area, ndim = graph.moments[0, 0], len(graph.moments) - 1
    ends, (small, large) = graph.ends, _by_size(graph)
    length = graph.along[0]
    step, step_squared, coarse, ridge, level, edge, depth, squared, *place = (
        graph.along[1:] / length
    )
    extent = np.sqrt(np.maximum(squared - sum(at**2 for at in place), 0) + 0.25)
    contacts = np.array(
        [np.bincount(ends.ravel(), np.tile(v, 2), len(area)) for v in graph.along[:2]]
    )
    perimeter = graph.outline[0] + graph.outline[2] + contacts[0]
    around = graph.outline[1] + contacts[1]
    sums = np.vstack([graph.inside, graph.outline, perimeter, around, graph.depth])

    both = sums[:, small] + sums[:, large]
    both[-3:-1] -= 2 * graph.along[:2]
    both[-1] = np.maximum(graph.depth[small], graph.depth[large])
    own = _region_features(graph.moments, sums)
    union = _region_features(graph.moments[..., small] + graph.moments[..., large], both)
    first, second = own[:, small], own[:, large]

    neck = np.minimum(graph.neck, _DEEPEST)
    peaks = np.minimum(graph.depth, _DEEPEST)
    lower = np.minimum(peaks[small], peaks[large])
    greys = graph.inside[0] / area
    centres = graph.moments[0, 1:] / area
    apart = np.linalg.norm(centres[:, small] - centres[:, large], axis=0)
    beside = np.bincount(ends.ravel(), (own[0][ends[::-1]] * length).ravel(), len(area))
    contact = [
        *(beside[end] / contacts[0, end] - own[0, end] for end in (small, large)),
        np.full(len(length), ndim - 2),
        np.log(length + 1) / max(ndim - 1, 1),
        np.log(length + 1) / max(ndim - 1, 1) - np.log(extent),  # winding
        length / perimeter[small],
        length / perimeter[large],
        np.log(apart + 1),
        np.log(step + _FAINT),
        np.sqrt(np.maximum(step_squared - step**2, 0)) / (step + _FAINT),
        np.log(coarse + _FAINT),
        np.arcsinh(ridge / 0.1),
        edge,
        np.arcsinh(2 * (level - np.minimum(greys[small], greys[large]))),
        np.arcsinh(2 * (greys[small] - greys[large])),
        np.log(np.abs(greys[small] - greys[large]) + 0.1),
        neck / lower,
        np.arcsinh(lower - neck),
        np.log(neck),
        np.minimum(depth, _DEEPEST) / neck,
    ]
    return np.vstack([contact, first, second, union], dtype=np.float32).T


def _region_features(moments: NDArray[Any], sums: NDArray[Any]) -> NDArray[np.float32]:
    grey, squared, gradient, outline, on_outline, border, perimeter, around, depth = sums
    area, ndim = moments[0, 0], len(moments) - 1
    mean = moments[0, 1:] / area
    covariance = moments[1:, 1:] / area - mean * mean[:, np.newaxis]
    spread = np.maximum(_determinant(covariance), 1e-9) ** (1 / ndim)
    radius = equivalent_diameter(area, ndim) / 2
    perimeter = np.maximum(perimeter, 1)
    return np.array(
        [
            np.log(radius),
            np.log(1.005 - np.minimum(radius**2 / ((ndim + 2) * spread), 1)),  # unlike an ellipse
            np.log(np.trace(covariance) / ndim / spread),  # long
            np.log(perimeter * radius / (ndim * area)),  # ragged
            np.log(np.minimum(depth, _DEEPEST) / radius),
            outline / perimeter,
            border / perimeter,
            np.arcsinh(grey / area),
            np.log(np.maximum(squared / area - (grey / area) ** 2, 0) + _FAINT) / 2,
            np.log(gradient / area + _FAINT),
            np.log((on_outline + 0.5) / (outline + 1) + _FAINT),
            np.log(np.maximum(around, 0) / np.maximum(perimeter - border, 1) + _FAINT),
        ],
        np.float32,
    )


def _determinant(matrices: NDArray[Any]) -> NDArray[Any]:
    """Expand along the first row, which for so few is far quicker than `numpy.linalg.det`."""
    if len(matrices) == 1:
        return matrices[0, 0]
    minors = (_determinant(np.delete(matrices[1:], i, axis=1)) for i in range(len(matrices)))
    return np.sum([(-1) ** i * matrices[0, i] * minor for i, minor in enumerate(minors)], axis=0)
