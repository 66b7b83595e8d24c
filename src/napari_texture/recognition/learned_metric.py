"""The metric of the default descriptor, learned from the examples themselves.

It is a Mahalanobis distance under the within-class covariance, as in linear discriminant analysis.
A few examples cannot give so large a matrix, so it is estimated from their augmentations too,
factored into scales, octaves and features, and shrunk towards the identity.

An example's halves show how its texture varies from place to place, and the step between octaves
what a zoom would do. A grey image among colour examples borrows the colour of the most similar
texture. Above 1500 examples, the metric is learned from a sample and keeps 256 principal
components.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from .layout import COLUMNS, OCTAVES, WIDTH, Singles, unpack
from .metrics import Floats, Indices, euclidean

# Chosen on the UIUC, Brodatz, Outex and Prague textures.
KIND_WEIGHTS = {"shapes": 0.4, "granules": 0.4, "patterns": 1.0}
_ZOOM_SCATTER = 0.2  # of an octave, and
_HALF_SCATTER = 0.75  # of the way to one half: the changes that the metric discounts
_SHRINKAGE = 0.5  # of the mean variance, added to each
_OWN_SHARE = 0.8  # of an octave's own covariance, against that of all octaves
_COLOUR_TOLERANCE = 0.07  # the least deviation of a colour feature within a class
_FLATTENING = 0.5  # the power of a point's length by which it is divided
_MOST_EXAMPLES = 1500  # more would hardly improve the estimates
_COMPONENTS = 256  # kept in libraries larger than that, so that a query stays cheap
_TINY = 1e-6


class LearnedMetric:
    """Euclidean distance after the ways in which one texture varies have been made equally small.

    Three things show how a texture varies: the difference between the halves of an example, the
    step from each of its octaves to the next, which is what a zoom would do, and the spread of the
    examples of a class. The first two need only one example. These changes are whitened in turn:
    feature by feature, across the octaves, and across the features of each octave.

    Parameters
    ----------
    reference : ndarray, shape (n, length)
        Default descriptors.
    classes : ndarray of int, shape (n,), optional
    """

    def __init__(self, reference: Floats, classes: Indices | None = None) -> None:
        classes = np.arange(len(reference)) if classes is None else classes
        large = len(reference) > _MOST_EXAMPLES
        if large:
            chosen = np.random.default_rng(0).permutation(len(reference))[:_MOST_EXAMPLES]
            reference, classes = reference[chosen], classes[chosen]
        tables, errors, colours = unpack(reference)
        self._centre = tables.mean(axis=0)
        zooms = _ZOOM_SCATTER * np.concatenate(_octave_steps(tables))
        self._fit_texture(zooms, _HALF_SCATTER * errors, _residuals(tables, classes))

        self._colour_centre = colours.mean(axis=0)
        spread = (_residuals(colours, classes) ** 2).sum(axis=0) / len(colours)
        self._colour_scale = colours.any() / np.sqrt(spread + _COLOUR_TOLERANCE**2)
        # Among examples that all have colour, a grey image is one whose colour was not recorded.
        self._coloured_examples = (
            (self._whiten(tables), colours.copy()) if colours.any(axis=1).all() else None
        )

        self._axes: Singles | None = None
        if large:
            from sklearn.utils.extmath import randomized_svd  # slow to import

            points = self.embed(reference)
            self._axes = randomized_svd(points, _COMPONENTS, n_iter=2, random_state=0)[2]

    def embed(self, vectors: Floats) -> Singles:
        """Return a point for each descriptor."""
        tables, _, colours = unpack(vectors)
        return self._embed(tables, colours)

    def augmentations(self, vectors: Floats) -> list[Singles]:
        """Return the points of each descriptor an octave finer, an octave coarser, and halved."""
        tables, errors, colours = unpack(vectors)
        changes = [*_octave_steps(tables), errors, -errors]
        return [self._embed(tables + change, colours) for change in changes]

    between = staticmethod(euclidean)

    def _fit_texture(self, zooms: Singles, errors: Singles, residuals: Singles) -> None:
        groups = [zooms, errors, residuals]
        first_scale = _inverse_deviation(np.concatenate(groups))
        changes = np.concatenate(
            [_with_median_length(group, first_scale) for group in groups if len(group)]
        )
        self._scale = _inverse_deviation(changes)
        changes *= self._scale

        self._octave_mixing = {}
        for kind, columns in COLUMNS.items():
            part = changes[..., columns]
            observed = part[len(zooms) :]  # zooms would hide which octaves are the steady ones
            values, vectors = np.linalg.eigh((observed @ observed.swapaxes(1, 2)).mean(axis=0))
            mixing = (vectors / np.sqrt(values + 0.05 * values.mean() + _TINY)) @ vectors.T
            mixed = mixing @ part
            gain = KIND_WEIGHTS[kind] / np.sqrt((mixed**2).mean() + _TINY)
            self._octave_mixing[kind], changes[..., columns] = gain * mixing, gain * mixed

        own = np.stack([rows.T @ rows for rows in np.ascontiguousarray(changes.swapaxes(0, 1))])
        own *= 1 / len(errors)
        sizes = np.einsum("kii->k", own) / WIDTH + _TINY
        common = (1 - _OWN_SHARE) * own.mean(axis=0)
        common[np.diag_indices(WIDTH)] += _SHRINKAGE * sizes.mean() + 1e-3
        self._whitening = np.empty_like(own)
        for octave, size in enumerate(sizes):
            covariance = common + own[octave] * (_OWN_SHARE * sizes.mean() / size)
            inverse, _ = lapack.strtri(lapack.spotrf(covariance.T)[0])
            # A change of the usual size then has a length of about 1, or less.
            self._whitening[octave] = inverse / (OCTAVES * WIDTH / 4) ** 0.5

    def _whiten(self, tables: Singles) -> Singles:
        tables = (tables - self._centre) * self._scale
        for kind, mixing in self._octave_mixing.items():
            tables[..., COLUMNS[kind]] = mixing @ tables[..., COLUMNS[kind]]
        return np.hstack(list(tables.swapaxes(0, 1) @ self._whitening))

    def _embed(self, tables: Singles, colours: Singles) -> Singles:
        texture, grey = self._whiten(tables), ~colours.any(axis=1)
        if (
            self._coloured_examples is not None and grey.any()
        ):  # borrow that of the most similar texture
            textures, their_colours = self._coloured_examples
            colours = colours.copy()
            colours[grey] = their_colours[euclidean(texture[grey], textures).argmin(axis=1)]
        points = np.hstack([texture, (colours - self._colour_centre) * self._colour_scale])
        # Far points are drawn in, because an unusual texture also varies more than a usual one.
        points /= (np.vecdot(points, points)[:, np.newaxis] + 0.1) ** (_FLATTENING / 2)
        return points if self._axes is None else points @ self._axes.T


def class_means(values: Floats, classes: Indices) -> Floats:
    """Return the mean of the values of each class from 0 up; 0 for a class without any."""
    shares = (1 / np.bincount(classes)[classes]).astype(values.dtype)
    averaging = csr_array((shares, (classes, np.arange(len(classes)))))
    return (averaging @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def _residuals(values: Singles, classes: Indices) -> Singles:
    """Return the differences from their class's mean of the values that are not alone in it."""
    residuals = np.subtract(values, class_means(values, classes)[classes], dtype=np.float32)
    return residuals[np.bincount(classes)[classes] > 1]


def _octave_steps(tables: Singles) -> list[Singles]:
    """Return how the tables change when each row takes the next finer, and the next coarser."""
    return [
        tables.take(np.arange(OCTAVES) + shift, axis=1, mode="clip") - tables for shift in (-1, 1)
    ]


def _inverse_deviation(changes: Singles) -> Singles:
    variance = (changes**2).mean(axis=(0, 1))
    return 1 / np.sqrt(variance + 0.03 * variance.mean() + _TINY**2)


def _with_median_length(changes: Singles, scale: Singles) -> Singles:
    """Give every change the median length, so that a few uneven examples do not decide."""
    lengths = np.linalg.norm(changes * scale, axis=(1, 2), keepdims=True) + _TINY
    return changes * (float(np.median(lengths)) / lengths)
