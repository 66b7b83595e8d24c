"""The metric of the default descriptor: its two `embedding`s, and colour.

Distances are chords of the unit sphere, since the direction of an embedded texture says what it is,
and the length mostly how pronounced. Colour is scaled by its spread within the examples' classes.
A grey image among colour examples borrows the colour of the most similar texture.
"""

from typing import NamedTuple

import numpy as np

from .embedding import invariant_points, project, specific_points
from .layout import COLOUR_LENGTH, Singles, unpack
from .metrics import Floats, Indices, class_residuals, euclidean

# Chosen on the KTH-TIPS, NEU, UIUC, Outex and Prague textures.
_SPECIFIC_SHARE = 0.15  # of a squared distance
_COLOUR_TOLERANCE = 0.07  # the least deviation of a colour feature within a class
_COLOUR_WEIGHT = 0.2  # of one such deviation, against a whole texture


class Embedded(NamedTuple):
    """Descriptors in both embeddings, and their colours in deviations within a class."""

    invariant: Singles
    specific: Singles
    colours: Singles

    def on_sphere(self, specific_share: float = _SPECIFIC_SHARE) -> Singles:
        """Return points of unit length that weigh the embeddings, and hold the colour too."""
        parts = [(1 - specific_share, self.invariant), (specific_share, self.specific)]
        textures = [share**0.5 * _unit(points) for share, points in parts if share]
        return _unit(np.hstack([*textures, _COLOUR_WEIGHT * self.colours]))


class DefaultMetric:
    """Euclidean distance after zoom, pose and light have been discounted.

    Parameters
    ----------
    reference : ndarray, shape (n, length)
        Default descriptors.
    classes : ndarray of int, shape (n,), optional
    """

    def __init__(self, reference: Floats, classes: Indices | None = None) -> None:
        classes = np.arange(len(reference)) if classes is None else classes
        colours = reference[:, -COLOUR_LENGTH:].astype(np.float32)
        self._colour_centre = colours.mean(axis=0)
        spread = (class_residuals(colours, classes) ** 2).sum(axis=0) / len(colours)
        self._colour_scale = colours.any() / np.sqrt(spread + _COLOUR_TOLERANCE**2)
        # Among examples that all have colour, a grey image is one whose colour was not recorded.
        self._coloured_examples = None
        if colours.any(axis=1).all():
            self._coloured_examples = self.embed_tables(unpack(reference)[0], colours), colours

    def embed(self, vectors: Floats) -> Singles:
        """Return a point for each descriptor."""
        tables, _, colours = unpack(vectors)
        return self.embed_tables(tables, colours).on_sphere()

    def embed_tables(self, tables: Singles, colours: Singles) -> Embedded:
        """Embed the parts of descriptors that `layout.unpack` gives."""
        coordinates, grey = project(tables), ~colours.any(axis=1)
        invariant, specific = invariant_points(coordinates), specific_points(coordinates)
        if self._coloured_examples is not None and grey.any():
            examples, their_colours = self._coloured_examples
            likeness = invariant[grey] @ _unit(examples.invariant).T
            colours = colours.copy()
            colours[grey] = their_colours[likeness.argmax(axis=1)]
        return Embedded(invariant, specific, (colours - self._colour_centre) * self._colour_scale)

    between = staticmethod(euclidean)


def _unit(points: Singles) -> Singles:
    return points / np.linalg.norm(points, axis=1, keepdims=True)
