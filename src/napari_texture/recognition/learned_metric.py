"""The metric of the default descriptor, learned from the examples themselves."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from .layout import COLUMNS, WIDTH, Singles, unpack
from .metrics import Floats, euclidean

KIND_WEIGHTS = {"shapes": 0.5, "granules": 1.0, "patterns": 1.0}
_ZOOM = 0.5  # how much of the step from one octave to the next is put down to chance
_SHRINKAGE = 0.2
_COLOUR_TOLERANCE = 0.05
_MOST_EXAMPLES = 1500  # more would hardly improve the estimates
_COMPONENTS = 256  # kept in libraries larger than that, so that a query stays cheap
_FLATTENING = 0.75


class LearnedMetric:
    """Euclidean distance after the ways in which one texture varies have been made equally small.

    Three things show how a texture varies: the difference between the halves of an example, the
    step from each of its octaves to the next, which is what a zoom would do, and the spread of the
    examples of a class. The first two need only one example. Their covariance is modelled as the
    product of one between octaves and one between features.

    Parameters
    ----------
    reference : ndarray, shape (n, length)
        Default descriptors.
    classes : ndarray of int, shape (n,), optional
    """

    def __init__(self, reference: Floats, classes: NDArray[np.intp] | None = None) -> None:
        classes = np.arange(len(reference)) if classes is None else classes
        large = len(reference) > _MOST_EXAMPLES
        if large:
            chosen = np.random.default_rng(0).permutation(len(reference))[:_MOST_EXAMPLES]
            reference, classes = reference[chosen], classes[chosen]
        tables, errors, colours = unpack(reference.astype(np.float32, copy=False))
        self._centre = tables.mean(axis=0)
        self._fit_texture(tables, np.concatenate([errors, _residuals(tables, classes)]))

        self._colour_centre = colours.mean(axis=0)
        self._always_coloured = colours.any(axis=1).all()
        spread = (_residuals(colours, classes) ** 2).sum(axis=0) / len(colours)
        self._colour_scale = colours.any() / np.sqrt(spread + _COLOUR_TOLERANCE**2)

        self._axes = None
        if large:
            self._axes = randomized_svd(
                self.embed(reference), _COMPONENTS, n_iter=2, random_state=0
            )[2]

    def _fit_texture(self, tables: Singles, changes: Singles) -> None:
        steps = np.diff(tables, axis=1)
        still = np.zeros_like(steps[:, :1])
        zooms = np.concatenate([np.hstack([steps, still]), np.hstack([still, steps])])
        zooms *= _ZOOM / 2**0.5
        variance = ((changes**2).sum(axis=(0, 1)) + (zooms**2).sum(axis=(0, 1))) / len(tables)
        self._scale = 1 / np.sqrt(variance + 0.03 * variance.mean() + 1e-6)

        changes = np.concatenate([zooms, changes]) * self._scale
        self._octave_mixing = {}
        for kind, columns in COLUMNS.items():
            part = changes[..., columns]
            products = part @ part.swapaxes(1, 2)
            products[: len(zooms)] /= 4  # or the fine octaves, which zoom changes most, would fade
            values, vectors = np.linalg.eigh(products.mean(axis=0))
            mixing = (vectors / np.sqrt(values + 0.05 * values.mean() + 1e-6)) @ vectors.T
            mixed = mixing @ part
            gain = KIND_WEIGHTS[kind] / np.sqrt((mixed**2).mean() + 1e-6)
            self._octave_mixing[kind], changes[..., columns] = gain * mixing, gain * mixed

        rows = changes.reshape(-1, WIDTH)
        covariance = rows.T @ rows / len(tables)
        ridge = _SHRINKAGE * covariance.diagonal().mean() + 1e-3
        identity = np.eye(WIDTH, dtype=np.float32)
        lower = np.linalg.cholesky(covariance + ridge * identity)
        # A change of the usual size then has a length of about 1, or less.
        self._whitening = solve_triangular(lower, identity, lower=True).T / WIDTH**0.5

    def whiten(self, vectors: Floats) -> Singles:
        """Return each descriptor's difference from the mean, in units of a texture's variation."""
        tables, _, colours = unpack(vectors.astype(np.float32, copy=False))
        tables = (tables - self._centre) * self._scale
        for kind, mixing in self._octave_mixing.items():
            tables[..., COLUMNS[kind]] = mixing @ tables[..., COLUMNS[kind]]
        texture = (tables.reshape(-1, WIDTH) @ self._whitening).reshape(len(tables), -1)
        colour = (colours - self._colour_centre) * self._colour_scale
        if self._always_coloured:  # then a grey image is one whose colour was not recorded
            colour[~colours.any(axis=1)] = 0
        return np.hstack([texture, colour])

    def embed(self, vectors: Floats) -> Singles:
        """Whiten, and draw far points in: an unusual texture also varies more than a usual one."""
        points = self.whiten(vectors)
        points /= (np.vecdot(points, points)[:, np.newaxis] + 1) ** (_FLATTENING / 2)
        return points if self._axes is None else points @ self._axes.T

    def between(self, points: Floats, others: Floats) -> Floats:
        """Return the Euclidean distances."""
        return euclidean(points, others)


def class_means(values: Floats, classes: NDArray[np.intp]) -> Floats:
    """Return the mean of the values of each class from 0 up; 0 for a class without any."""
    shares = (1 / np.bincount(classes)[classes]).astype(values.dtype)
    averaging = csr_array((shares, (classes, np.arange(len(classes)))))
    return (averaging @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def _residuals(values: Singles, classes: NDArray[np.intp]) -> Singles:
    """Return the differences from their class's mean of the values that are not alone in it."""
    return (values - class_means(values, classes)[classes])[np.bincount(classes)[classes] > 1]
