"""The convex multi-region active contour.

Each class k has a membership u_k >= 0, and the memberships of a cell add up to 1. The solver
minimises ``sum_k <u_k, cost_k> + sum_k <lengths, |grad u_k|> / 2``: the relaxed Potts model.
"""

from collections.abc import Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

from ..compiling import float_kernel, inline
from ..progress import Progress, silent
from .grids import Floats, Mask, enlarge, repeat, shrink

_SMALLEST_SIDE = 24  # cells; a grid no longer than this is solved from nothing
_BALANCE = 0.3  # between primal and dual steps; it changes the speed, not the solution
_ITERATIONS = 40  # on the finest grid; each coarser one gets twice as many, up to the next limit
_MOST_ITERATIONS = 160
_BETWEEN_REPORTS = 20


def solve_potts(
    costs: Floats,
    lengths: Floats | float,
    spacing: Sequence[float] | NDArray[np.float64],
    valid: Mask | None = None,
    *,
    iterations: int = _ITERATIONS,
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
    iterations : int, optional
        The number of primal-dual steps on the finest grid.
    progress : callable, optional
        Receives the fraction done.

    Examples
    --------
    >>> costs = np.array([[0, 0, 1, 0, 0, 1, 1, 1], [1, 1, 0, 1, 1, 0, 0, 0]], np.float32)
    >>> solve_potts(costs, 1.0, (1,)).argmax(axis=0)
    array([0, 0, 0, 0, 0, 1, 1, 1])
    """
    unit = np.float32(_BALANCE * np.sqrt(np.mean(lengths)))
    radii = np.ones(costs.shape[1:], np.float32) * lengths / (2 * unit)
    if valid is not None:
        radii *= valid
    reach = (min(spacing) / np.asarray(spacing)).astype(np.float32)
    return _solve((costs - costs.min(axis=0)) / unit, radii, reach, iterations, progress)[0]


def _solve(
    costs: Floats, radii: Floats, reach: Floats, iterations: int, progress: Progress
) -> tuple[Floats, Floats, Floats]:
    count, *shape = costs.shape
    if max(shape) > _SMALLEST_SIDE:
        steps = tuple(2 if weight > 0.6 else 1 for weight in reach)
        coarse = _solve(
            2 * shrink(costs, steps),
            shrink(radii, steps),
            (reach * 2 / steps).astype(np.float32),
            max(iterations, min(2 * iterations, _MOST_ITERATIONS)),
            lambda _: progress(0.0),
        )
        members = repeat(coarse[0], steps, shape)
        flows = enlarge(coarse[1], steps, shape)
        price = repeat(coarse[2], steps, shape) / 2
    else:
        members = np.full(costs.shape, 1 / count, np.float32)
        flows = np.zeros((count, len(shape), *shape), np.float32)
        price = np.zeros(shape, np.float32)
        iterations = max(iterations, _MOST_ITERATIONS)

    links = np.empty((len(shape), *shape), np.float32)
    for axis, weight in enumerate(reach):
        links[axis] = weight
        np.moveaxis(links[axis], axis, 0)[-1] = 0
    flows *= links > 0
    strides = np.array([prod(shape[axis + 1 :]) for axis in range(len(shape))])
    costs, radii, members, flows, price = (
        np.require(array, np.float32, ["C", "W"]) for array in (costs, radii, members, flows, price)
    )
    views = [
        array.reshape(*array.shape[: -len(shape)], -1)
        for array in (costs, radii, members, members.copy(), flows, links, price, price.copy())
    ]
    step = np.float32(1 / (2 * reach.sum() + 1))
    for done in range(0, iterations, _BETWEEN_REPORTS):
        progress(done / iterations)
        _iterate(strides, step, min(_BETWEEN_REPORTS, iterations - done), *views)
    return members, flows, price


@float_kernel
def _iterate(
    strides: NDArray[np.intp],
    step: np.float32,
    iterations: int,
    costs: Floats,
    radii: Floats,
    members: Floats,
    ahead: Floats,
    flows: Floats,
    links: Floats,
    price: Floats,
    scratch: Floats,
) -> None:
    """Take preconditioned primal-dual steps (Pock and Chambolle, 2011) on flattened grids.

    `flows` are dual to the gradients and stay within `radii`; `price` is dual to the memberships'
    sum; `ahead` is the extrapolated membership. `links` is 0 where a cell has no next neighbour.
    """
    count, size = costs.shape
    zero, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    share = one / np.float32(count)
    for _ in range(iterations):
        for k in range(count):
            for i in range(size):
                price[i] += share * (ahead[k, i] - share)
        for k in range(count):
            for i in range(size):
                scratch[i] = 1e-12
            for axis in range(len(strides)):
                flow, link = flows[k, axis], links[axis]
                here, there = ahead[k], ahead[k, strides[axis] :]
                for i in range(len(there)):
                    value = flow[i] + half * link[i] * (there[i] - here[i])
                    flow[i] = value
                    scratch[i] += value * value
            for i in range(size):
                scratch[i] = min(one, radii[i] / np.sqrt(scratch[i]))
            for axis in range(len(strides)):
                for i in range(size):
                    flows[k, axis, i] *= scratch[i]
            for i in range(size):
                scratch[i] = costs[k, i] + price[i]
            for axis in range(len(strides)):
                flow, weight = flows[k, axis], links[axis, 0]  # a flow is 0 where its link is
                _push(scratch, flow, -weight)
                _push(scratch[strides[axis] :], flow, weight)
            for i in range(size):
                value = max(zero, members[k, i] - step * scratch[i])
                ahead[k, i] = value + value - members[k, i]
                members[k, i] = value


@inline
def _push(slopes: Floats, flow: Floats, weight: np.float32) -> None:
    for i in range(len(slopes)):
        slopes[i] += weight * flow[i]
