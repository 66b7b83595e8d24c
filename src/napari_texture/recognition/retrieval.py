"""Retrieval: ranking samples by likeness, from a matrix of `distances`.

A ranking is judged by its recall (section 4.2.1). Unnamed samples can improve it, since the images
of one texture form a chain of near neighbours along which distances can be taken (section 4.3).

References
----------
Xia, Delon and Gousseau (2010), Shape-based invariant texture indexing. International Journal of
Computer Vision.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path


def retrieve(distances: ArrayLike, count: int | None = None) -> NDArray[np.intp]:
    """Return for each row of `distances` the columns of the `count` nearest, nearest first.

    Examples
    --------
    >>> retrieve([[0.7, 0.1, 0.4]], 2).tolist()
    [[1, 2]]
    """
    if count is not None and count < 1:
        raise ValueError(f"count must be at least 1, not {count}.")
    return np.argsort(distances, axis=-1, kind="stable")[..., :count]


def recall_curve(distances: ArrayLike, names: ArrayLike) -> NDArray[np.float64]:
    """Return the mean share of a sample's classmates that is among its 1, 2, 3, ... nearest.

    Parameters
    ----------
    distances : array_like, shape (n, n)
        Between all the samples.
    names : array_like, shape (n,)
        Their classes. A sample that is alone in its class is no query.

    Examples
    --------
    >>> recall_curve([[0, 2, 1], [2, 0, 3], [1, 3, 0]], ["a", "a", "b"]).tolist()
    [0.5, 1.0]
    """
    neighbours, names = _others_by_distance(_square(distances)), np.asarray(names)
    if names.shape != (len(neighbours),):
        raise ValueError(f"Pass one name for each of the {len(neighbours)} samples.")
    found = np.cumsum(names[neighbours] == names[:, np.newaxis], axis=1)
    if not found.any():
        raise ValueError("Recall needs a class with two samples or more.")
    found = found[found[:, -1] > 0]
    return (found / found[:, -1:]).mean(axis=0)


def geodesic_distances(distances: ArrayLike, n_neighbors: int = 10) -> NDArray[np.float64]:
    """Return the lengths of the shortest paths through a graph of near neighbours.

    Two samples are joined if one is among the `n_neighbors` nearest of the other. Samples that no
    path joins come after all that are joined, in the order of their direct distance.

    Parameters
    ----------
    distances : array_like, shape (n, n)
        Between all the samples, named or not: paths may lead through any of them.
    n_neighbors : int, optional

    Examples
    --------
    >>> geodesic_distances([[0, 1, 4], [1, 0, 1], [4, 1, 0]], n_neighbors=1)[0].tolist()
    [0.0, 1.0, 2.0]
    """
    direct = _square(distances)
    if n_neighbors < 1:
        raise ValueError(f"n_neighbors must be at least 1, not {n_neighbors}.")
    ends = _others_by_distance(direct)[:, :n_neighbors].astype(np.int32)
    starts = np.indices(ends.shape, np.int32)[0]
    edges = direct[starts, ends].ravel(), (starts.ravel(), ends.ravel())
    paths = shortest_path(csr_array(edges, direct.shape), method="D", directed=False)
    joined = np.isfinite(paths)
    return np.where(joined, paths, paths[joined].max() + direct)


def _square(distances: ArrayLike) -> NDArray[np.float64]:
    matrix = np.asarray(distances, float)
    if matrix.ndim != 2 or not 0 < len(matrix) == matrix.shape[1] or not np.all(matrix >= 0):
        raise ValueError(
            "Pass the square matrix of distances between all the samples, none negative or NaN; "
            f"this has the shape {matrix.shape}."
        )
    return matrix


def _others_by_distance(matrix: NDArray[np.float64]) -> NDArray[np.intp]:
    return retrieve(np.where(np.eye(len(matrix), dtype=bool), -1, matrix))[:, 1:]
