"""Second-order pooling: many measurements, of shapes or of pixels, become their mean products.

Like a joint histogram, that records how features go together, but it is short and has no empty
bins. The cube root of the matrix then makes the Euclidean distance suit it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .._core.inputs import Image
from .layout import Singles

_FEWEST_PIXELS, _MOST_PIXELS = 4096, 16384
_RUN = 3  # pixels: closer ones would tell much the same
_GOLDEN = (5**0.5 - 1) / 2
_ROOT = 1 / 3
_ROUNDING = 1e-5  # eigenvalues below this are rounding errors, which a root would magnify


@dataclass(frozen=True, eq=False)
class PixelSample:
    """Valid pixels spread evenly over an image, and the plane that cuts them into two halves.

    Attributes
    ----------
    pixels : ndarray
        Flat indices, those of the first half first.
    axis, middle
        The halves meet at the coordinate `middle` along `axis`.
    """

    pixels: NDArray[np.intp]
    axis: int
    middle: float

    @classmethod
    def of(cls, image: Image) -> Self:
        """Take every pixel of a small image, and one from each run of pixels of a large one."""
        valid = None if image.valid is None else np.flatnonzero(image.valid)
        total = image.grey.size if valid is None else len(valid)
        runs = np.arange(min(total, max(total // _RUN, _FEWEST_PIXELS), _MOST_PIXELS))
        # The place in the run never repeats, so it cannot fall in step with a weave.
        pixels = ((runs + runs * _GOLDEN % 1) * (total / len(runs))).astype(np.intp)
        pixels = pixels if valid is None else valid[pixels]
        axis = int(np.argmax(image.shape))
        along = np.unravel_index(pixels, image.shape)[axis]
        return cls(pixels[np.argsort(along, kind="stable")], axis, float(np.median(along)))


def moments(features: Singles, weights: Singles, split: int) -> Singles:
    """Return the weighted sums of the products of features: before `split`, and after it.

    `features` has the shape ``(..., n_features, n)`` and `weights` ``(..., n)``. A constant 1 is
    appended to the features, so the last row holds their sums and the total weight.
    """
    root = np.sqrt(weights)[..., np.newaxis, :]
    weighted = np.concatenate([features * root, root], axis=-2, dtype=np.float32)
    # Unlike the operator, dot lets other threads run even if its result is small.
    matrices = weighted.reshape(-1, *weighted.shape[-2:]) if weighted.ndim > 2 else [weighted]
    sums = [[np.dot(h, h.T) for h in (matrix[:, :split], matrix[:, split:])] for matrix in matrices]
    return np.swapaxes(sums, 0, 1).reshape(2, *weighted.shape[:-1], -1)


def matrix_root(sums: Singles) -> Singles:
    """Return the upper triangle of the cube root of the matrices of mean products.

    The root evens out strong and faint directions, so that Euclidean distance suits the result.
    """
    means = sums / np.maximum(sums[..., -1:, -1:], np.finfo(np.float32).tiny)
    values, vectors = np.linalg.eigh(means)
    values = (np.maximum(values, 0) + _ROUNDING) ** _ROOT
    roots = (vectors * values[..., np.newaxis, :]) @ vectors.swapaxes(-1, -2)
    return roots[..., *np.triu_indices(sums.shape[-1])]
