"""The convex multi-region active contour.

Each class k has a membership u_k >= 0, and the memberships of a cell add up to 1. The solver
minimises ``sum_k <u_k, cost_k> + sum_k weight_k <lengths, |grad u_k|> / 2``, which is the relaxed
Potts model [1]_, by the preconditioned primal-dual method [2]_.

References
----------
.. [1] Zach, Gallup, Frahm and Niethammer (2008). Fast global labeling for real-time stereo using
   multiple plane sweeps. Vision, Modeling and Visualization.
.. [2] Pock and Chambolle (2011). Diagonal preconditioning for first order primal-dual algorithms in
   convex optimization. International Conference on Computer Vision.
"""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.compiling import float_kernel, inline
from .._core.convolution import as_floats
from .._core.progress import Progress, silent
from .grids import Floats, Mask, enlarge, repeat, shrink

_SMALLEST_SIDE = 24  # cells; a grid no longer than this is solved from nothing
_BALANCE = 0.3  # between primal and dual steps; it changes the speed, not the solution
_ITERATIONS = 40  # on the finest grid; each coarser one gets twice as many, up to the next limit
_MOST_ITERATIONS = 160
_BETWEEN_REPORTS = 20
_RUN = 512  # cells that take a step together


def solve_potts(
    costs: Floats,
    lengths: Floats | float,
    spacing: Sequence[float] | NDArray[np.float64],
    valid: Mask | None = None,
    *,
    weights: ArrayLike = 1,
    iterations: int = _ITERATIONS,
    is_local: bool = False,
    progress: Progress = silent,
) -> Floats:
    """Return the memberships of least energy, solving from coarse to fine.

    Parameters
    ----------
    costs : ndarray, shape (n_classes, ...)
        The cost of giving each cell to each class.
    lengths : ndarray or float
        The positive cost of a unit of boundary in each cell.
    spacing : sequence of float
        The sides of a cell. Only their ratios count.
    valid : ndarray of bool, optional
        Boundaries cost nothing where it is false.
    weights : array_like, optional
        Multiplies the cost of each class's side of a boundary.
    iterations : int, optional
        The number of primal-dual steps on the finest grid.
    is_local : bool, optional
        Start from each cell's cheapest class rather than from a coarser grid, which would have
        lost the thin lines. That suits cheap boundaries, which move little.
    progress : callable, optional
        Receives the fraction done.

    Examples
    --------
    >>> costs = np.array([[0, 0, 1, 0, 0, 1, 1, 1], [1, 1, 0, 1, 1, 0, 0, 0]], np.float32)
    >>> solve_potts(costs, 1.0, (1,)).argmax(axis=0)
    array([0, 0, 0, 0, 0, 1, 1, 1])
    """
    factors = np.ones(len(costs), np.float32) * np.asarray(weights, np.float32)
    unit = np.float32(_BALANCE * (1 + is_local) * np.sqrt(np.mean(lengths) * factors.mean()))
    radii = np.divide(lengths, 2 * unit, out=np.empty(costs.shape[1:], np.float32))
    if valid is not None:
        radii *= valid
    reach = (min(spacing) / np.asarray(spacing)).astype(np.float32)
    costs = costs - costs.min(axis=0)
    costs /= unit
    return _solve(costs, radii, factors, reach, iterations, is_local, progress)[0]


def _solve(
    costs: Floats,
    radii: Floats,
    weights: Floats,
    reach: Floats,
    iterations: int,
    is_local: bool,
    progress: Progress,
) -> tuple[Floats, Floats, Floats]:
    count, *shape = costs.shape
    if max(shape) > _SMALLEST_SIDE and not is_local:
        steps = tuple(2 if weight > 0.6 else 1 for weight in reach)
        coarse = _solve(
            2 * shrink(costs, steps),
            shrink(radii, steps),
            weights,
            (reach * 2 / steps).astype(np.float32),
            max(iterations, min(2 * iterations, _MOST_ITERATIONS)),
            is_local,
            lambda _: progress(0.0),
        )
        memberships = repeat(coarse[0], steps, shape)
        duals = enlarge(coarse[1], steps, shape)
        multiplier = repeat(coarse[2], steps, shape) / 2
    else:
        memberships = (costs == costs.min(axis=0)).astype(np.float32)
        memberships /= memberships.sum(axis=0)
        duals = np.zeros((count, len(shape), *shape), np.float32)
        multiplier = np.zeros(shape, np.float32)
        iterations = iterations if is_local else max(iterations, _MOST_ITERATIONS)

    links = np.empty((len(shape), *shape), np.float32)
    for axis, weight in enumerate(reach):
        links[axis] = weight
        links[axis].swapaxes(0, axis)[-1] = duals[:, axis].swapaxes(0, axis + 1)[-1] = 0
    strides = np.array([prod(shape[axis + 1 :]) for axis in range(len(shape))])
    costs, radii, memberships, duals, multiplier = map(
        as_floats, (costs, radii, memberships, duals, multiplier)
    )
    grids = costs, radii, memberships, memberships.copy(), duals, links, multiplier
    views = [array.reshape(*array.shape[: -len(shape)], -1) for array in grids]
    views.append(np.empty(_RUN, np.float32))
    step = np.float32(1 / (2 * reach.sum() + 1))
    for done in range(0, iterations, _BETWEEN_REPORTS):
        progress(done / iterations)
        _iterate(strides, step, min(_BETWEEN_REPORTS, iterations - done), weights, *views)
    return memberships, duals, multiplier


@float_kernel
def _iterate(
    strides: NDArray[np.intp],
    step: np.float32,
    iterations: int,
    weights: Floats,
    costs: Floats,
    radii: Floats,
    memberships: Floats,
    ahead: Floats,
    duals: Floats,
    links: Floats,
    multiplier: Floats,
    scratch: Floats,
) -> None:
    """Take primal-dual steps on flattened grids.

    The `duals` of the gradients stay within `weights` times `radii`, and the memberships at or
    above 0; the `multiplier` draws their sum to 1. `ahead` is the extrapolated membership, and
    `links` is 0 where a cell has no next neighbour.

    A step sweeps over the grid in runs, and the next one follows as soon as the neighbours that it
    needs are done. The result is that of whole steps in turn, but the cells are still in the cache.
    """
    count, size = costs.shape
    zero, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    share, lag = one / np.float32(count), (strides[0] + _RUN - 1) // _RUN * _RUN
    for front in range(0, size + lag * (iterations - 1), _RUN):
        for behind in range(iterations):
            at = front - lag * behind
            if not 0 <= at < size:
                continue
            pull, radius = multiplier[at : at + _RUN], radii[at:]
            length = len(pull)
            for k in range(count):
                here = ahead[k, at:]
                for i in range(length):
                    pull[i] += share * (here[i] - share)
            for k in range(count):
                here, own, cost = ahead[k, at:], memberships[k, at:], costs[k, at:]
                for i in range(length):
                    scratch[i] = 1e-12
                for axis in range(len(strides)):
                    dual, link, there = duals[k, axis, at:], links[axis, at:], here[strides[axis] :]
                    for i in range(min(length, len(there))):
                        value = dual[i] + half * link[i] * (there[i] - here[i])
                        dual[i] = value
                        scratch[i] += value * value
                weight = weights[k]
                for i in range(length):
                    scratch[i] = min(one, weight * radius[i] / np.sqrt(scratch[i]))
                for axis in range(len(strides)):
                    dual = duals[k, axis, at:]
                    for i in range(length):
                        dual[i] *= scratch[i]
                for i in range(length):
                    scratch[i] = cost[i] + pull[i]
                for axis in range(len(strides)):
                    weight = links[axis, 0]  # a dual is 0 where its link is
                    _push(scratch[:length], duals[k, axis], at, strides[axis], weight)
                for i in range(length):
                    value = max(zero, own[i] - step * scratch[i])
                    here[i], own[i] = value + value - own[i], value


@inline
def _push(slopes: Floats, duals: Floats, at: int, stride: int, weight: np.float32) -> None:
    """Subtract the divergence of `duals` along one axis from the `slopes` of the run `at`."""
    first = min(max(stride - at, 0), len(slopes))  # the cells before it have no previous one
    own = duals[at:]
    for i in range(first):
        slopes[i] -= weight * own[i]
    rest, own, previous = slopes[first:], own[first:], duals[max(at - stride, 0) :]
    for i in range(len(rest)):
        rest[i] += weight * (previous[i] - own[i])
