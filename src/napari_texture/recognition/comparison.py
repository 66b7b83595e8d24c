"""`distances`, and which metric goes with which method."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..blas import serial_blas
from .layout import LENGTH
from .learned_metric import LearnedMetric
from .methods import (
    HISTOGRAM_LENGTH,
    HISTOGRAMS_OF,
    SIEVE_LENGTH,
    ZOOM_LENGTH,
    Method,
    check_method,
)
from .metrics import Floats, JeffreyMetric, Metric, StandardisedMetric, ZoomMetric
from .retrieval import geodesic_distances


@serial_blas()
def distances(
    vectors: ArrayLike,
    others: ArrayLike | None = None,
    method: Method = "default",
    *,
    weights: ArrayLike | None = None,
    n_components: int | None = None,
    geodesic: bool = False,
) -> NDArray[np.float64]:
    """Return the distance from each descriptor to each of the others.

    ``si`` and ``ai`` use the weighted mean of their histograms' Jeffrey divergences. The sieve
    methods use the Euclidean distance between z-scores, and the default a metric that discounts the
    ways in which a texture varies. Both take their scale from `others`, so compare only distances
    to the same `others`.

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
    queries = _descriptors(vectors, method)
    reference = queries if others is None else _descriptors(others, method)
    if queries.shape[1] != reference.shape[1]:
        raise ValueError(
            f"Descriptors of {queries.shape[1]} and {reference.shape[1]} numbers cannot be "
            "compared. Make both with the same options."
        )
    if n_components is not None and method not in ("sieve", "sieve-1d"):
        raise ValueError(f"n_components is for sieve and sieve-1d; not {method!r}.")
    metric = fit_metric(method, reference, None, weights, n_components)
    if not geodesic:
        return np.asarray(metric.between(metric.embed(queries), metric.embed(reference)), float)
    distinct, node = np.unique(np.vstack([queries, reference]), axis=0, return_inverse=True)
    points = metric.embed(distinct)
    paths = geodesic_distances(metric.between(points, points))
    return paths[np.ix_(node[: len(queries)], node[len(queries) :])]


def fit_metric(
    method: Method,
    reference: Floats,
    classes: NDArray[np.intp] | None,
    weights: ArrayLike | None,
    n_components: int | None,
) -> Metric:
    """Return the method's metric. Vectors that `describe` did not make count as plain features."""
    check_method(method)
    if weights is not None and method not in HISTOGRAMS_OF:
        raise ValueError(f"weights are for {', '.join(HISTOGRAMS_OF)}; not {method!r}.")
    if method in HISTOGRAMS_OF:
        return JeffreyMetric(reference.shape[1], weights)
    if method == "default" and reference.shape[1] == LENGTH:
        return LearnedMetric(reference, classes)
    if method == "sieve-zoom" and reference.shape[1] == ZOOM_LENGTH:
        return ZoomMetric(reference)
    return StandardisedMetric(reference, n_components)


def _descriptors(vectors: ArrayLike, method: Method) -> Floats:
    check_method(method)
    array = np.atleast_2d(vectors)
    if array.ndim != 2 or array.dtype.kind not in "iuf" or not np.isfinite(array).all():
        raise ValueError("Pass descriptors from describe(): rows of finite numbers.")
    length = array.shape[1]
    if method in HISTOGRAMS_OF:
        extra = length / HISTOGRAM_LENGTH - len(HISTOGRAMS_OF[method])
        fits = extra in (0, 1, 2)
    elif method == "sieve-1d":
        fits = length % SIEVE_LENGTH == 0
    else:
        fits = (
            length == {"default": LENGTH, "sieve": SIEVE_LENGTH, "sieve-zoom": ZOOM_LENGTH}[method]
        )
    if array.size == 0 or not fits:
        raise ValueError(
            f"An array of shape {array.shape} does not hold descriptors of the method {method!r}. "
            "Pass the method that was given to describe()."
        )
    return array.astype(np.promote_types(array.dtype, np.float32), copy=False)
