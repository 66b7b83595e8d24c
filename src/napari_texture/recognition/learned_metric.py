"""A metric for the default descriptor that is learned from the examples themselves.

It is a Mahalanobis distance under the within-class covariance, as in linear discriminant analysis.
A few examples cannot give so large a matrix, so it is estimated from their augmentations too,
factored into scales, octaves and features, and shrunk towards the identity.

An example's halves show how its texture varies from place to place, and the step between octaves
what a zoom would do.
"""

import numpy as np
from scipy.linalg import lapack

from .layout import COLUMNS, OCTAVES, WIDTH, Singles, octave_steps
from .metrics import Indices, class_residuals

# Chosen on the UIUC, Outex and Prague textures.
_KIND_WEIGHTS = {"shapes": 0.7, "granules": 0.4, "patterns": 1.0, "spectrum": 0.7}
_ZOOM_SCATTER = 0.2  # of an octave, and
_HALF_SCATTER = 0.75  # of the way to one half: the changes that the metric discounts
_SHRINKAGE = 1.0  # of the mean variance, added to each
_OWN_SHARE = 0.8  # of an octave's own covariance, against that of all octaves
_TINY = 1e-6


class LearnedMetric:
    """Euclidean distance after the ways in which one texture varies have been made equally small.

    Three things show how a texture varies: the difference between the halves of an example, the
    step from each of its octaves to the next, which is what a zoom would do, and the spread of the
    examples of a class. The first two need only one example. These changes are whitened in turn:
    feature by feature, across the octaves, and across the features of each octave.

    Parameters
    ----------
    tables, errors : ndarray
        Of the examples, from `layout.unpack`.
    classes : ndarray of int, shape (n,)
    """

    def __init__(self, tables: Singles, errors: Singles, classes: Indices) -> None:
        self._centre = tables.mean(axis=0)
        zooms = _ZOOM_SCATTER * np.concatenate(octave_steps(tables))
        self._fit(zooms, _HALF_SCATTER * errors, class_residuals(tables, classes))

    def whiten(self, tables: Singles) -> Singles:
        """Return a point for each descriptor's table."""
        tables = (tables - self._centre) * self._scale
        for kind, mixing in self._octave_mixing.items():
            tables[..., COLUMNS[kind]] = mixing @ tables[..., COLUMNS[kind]]
        return np.hstack(list(tables.swapaxes(0, 1) @ self._whitening))

    def _fit(self, zooms: Singles, errors: Singles, residuals: Singles) -> None:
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
            gain = _KIND_WEIGHTS[kind] / np.sqrt((mixed**2).mean() + _TINY)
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


def _inverse_deviation(changes: Singles) -> Singles:
    variance = (changes**2).mean(axis=(0, 1))
    return 1 / np.sqrt(variance + 0.03 * variance.mean() + _TINY**2)


def _with_median_length(changes: Singles, scale: Singles) -> Singles:
    """Give every change the median length, so that a few uneven examples do not decide."""
    lengths = np.linalg.norm(changes * scale, axis=(1, 2), keepdims=True) + _TINY
    return changes * (float(np.median(lengths)) / lengths)
