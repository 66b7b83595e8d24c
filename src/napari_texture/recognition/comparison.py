"""`distances` between descriptors, by the metric of the method that made them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.blas import serial_blas
from .descriptors import find_descriptor
from .methods import DescriptorName
from .metrics import Floats
from .retrieval import geodesic_distances


@serial_blas()
def distances(
    vectors: ArrayLike,
    others: ArrayLike | None = None,
    method: DescriptorName = "default",
    *,
    weights: ArrayLike | None = None,
    n_components: int | None = None,
    geodesic: bool = False,
) -> NDArray[np.float64]:
    """Return the distance from each descriptor to each of the others.

    ``si`` and ``ai`` use the weighted mean of their histograms' Jeffrey divergences. The sieve
    methods use the Euclidean distance between z-scores. The default discounts the ways in which
    pictures of one texture vary, and lies from 0 to 2. Z-scores and the default's colours take
    their scale from `others`, so compare only distances to the same `others`.

    Parameters
    ----------
    vectors : array_like, shape (n, length) or (length,)
        From `describe`.
    others : array_like, shape (m, length) or (length,), optional
        By default `vectors` again.
    method : str, optional
        The method that made the descriptors.
    weights : array_like, optional
        For ``si`` and ``ai``: one weight a histogram, in the order of the vector. Equal by default.
    n_components : int, optional
        For ``sieve`` and ``sieve-1d``: keep this many principal components.
    geodesic : bool, optional
        Measure along the 10-nearest-neighbour graph of all the descriptors given.

    Returns
    -------
    ndarray, shape (n, m)

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> from napari_texture import describe
    >>> known = [describe(brick()[:256]), describe(grass()[:256])]
    >>> int(distances(describe(grass()[256:]), known).argmin())
    1
    """
    descriptor = find_descriptor(method, weights=weights, n_components=n_components)
    queries = _descriptors(vectors, method)
    reference = queries if others is None else _descriptors(others, method)
    if queries.shape[1] != reference.shape[1]:
        raise ValueError(
            f"Descriptors of {queries.shape[1]} and {reference.shape[1]} numbers cannot be "
            "compared. Make both with the same options."
        )
    metric = descriptor.fit_metric(reference, weights=weights, n_components=n_components)
    if not geodesic:
        return np.asarray(metric.between(metric.embed(queries), metric.embed(reference)), float)
    distinct, node = np.unique(np.vstack([queries, reference]), axis=0, return_inverse=True)
    points = metric.embed(distinct)
    paths = geodesic_distances(metric.between(points, points))
    return paths[np.ix_(node[: len(queries)], node[len(queries) :])]


def _descriptors(vectors: ArrayLike, method: DescriptorName) -> Floats:
    array = np.atleast_2d(vectors)
    if array.ndim != 2 or array.dtype.kind not in "iuf" or not np.isfinite(array).all():
        raise ValueError("Pass descriptors from describe(): rows of finite numbers.")
    if array.size == 0 or array.shape[1] not in find_descriptor(method).lengths:
        raise ValueError(
            f"An array of shape {array.shape} does not hold descriptors of the method {method!r}. "
            "Pass the method that was given to describe()."
        )
    return array.astype(np.promote_types(array.dtype, np.float32), copy=False)
