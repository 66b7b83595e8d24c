"""The attributes of shapes, as plain arrays with an entry a shape.

All follow from sums over a shape's pixels, which one pass up the tree gives for every shape at
once. Elongation, compactness and scale ratio do not change with a shape's position, rotation, size
or contrast. The equations are those of Xia, Delon and Gousseau, extended to any number of axes.

References
----------
Xia, Delon and Gousseau (2010), Shape-based invariant texture indexing. International Journal of
Computer Vision.
"""

from math import gamma, pi, prod
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from .._core.compiling import kernel
from .._core.inputs import Spacing, check_spacing
from .._core.threads import cached_property, spans, thread_map
from .accumulate import Parents, nearest_kept
from .tree import ShapeTree

Floats = NDArray[np.float64]
PixelFeature = Literal["contrast", "scale_ratio", "orientation", "elongation", "compactness"]
PIXEL_FEATURES: tuple[PixelFeature, ...] = get_args(PixelFeature)

_ANCESTORS = 3


class ShapeAttributes:
    """The attributes of every shape of a tree, each computed on first use.

    A shape counts all the pixels within its outline, those of the shapes inside it too.

    Parameters
    ----------
    tree : ShapeTree
    spacing : float or sequence of float, optional
        The size of a pixel along each axis, which sets the unit of lengths and areas.

    Examples
    --------
    >>> from napari_texture import tree_of_shapes
    >>> bar = ShapeAttributes(tree_of_shapes(np.pad(np.ones((2, 4)), 1)))
    >>> float(bar.area[1]), float(bar.elongation[1].round(6))
    (8.0, 0.25)
    """

    def __init__(self, tree: ShapeTree, spacing: Spacing = None) -> None:
        self.tree = tree
        self.ndim = tree.smallest_shape.ndim
        self.spacing = check_spacing(spacing, self.ndim)

    @cached_property
    def own_pixel_count(self) -> NDArray[np.int64]:
        """The number of pixels whose smallest shape this is."""
        inner = np.bincount(self.tree.parent[1:], self.pixel_count[1:], len(self.tree))
        return self.pixel_count - inner.astype(np.int64)

    @cached_property
    def pixel_count(self) -> NDArray[np.int64]:
        """The number of pixels."""
        return self._moments[:, 0].astype(np.int64)

    @cached_property
    def area(self) -> Floats:
        """The area, or in three dimensions the volume."""
        return self.pixel_count.astype(np.float64) * prod(self.spacing)

    @cached_property
    def centroid(self) -> Floats:
        """The mean position (eq. 2), a column an axis."""
        return self._central[0].T

    @cached_property
    def covariance(self) -> Floats:
        """The covariance matrix of position, with each pixel a box: ``1/12`` on the diagonal.

        These are the central moments (eq. 1) over the area. Over the area again, they are the
        normalised inertia matrix (eqs. 3 and 4).
        """
        return np.moveaxis(self._central[1], -1, 0)

    @cached_property
    def eigenvalues(self) -> Floats:
        """The covariance's eigenvalues ``l1 >= l2 >= ...``, a column each."""
        if self.ndim != 2:
            return self._eigen[0]
        (rows, mixed), (_, columns) = self._central[1]  # the closed form is far quicker
        largest = (rows + columns + np.sqrt((rows - columns) ** 2 + 4 * mixed**2)) / 2
        return np.stack([largest, np.minimum((rows * columns - mixed**2) / largest, largest)]).T

    @cached_property
    def elongation(self) -> Floats:
        """The smallest eigenvalue over the largest (eq. 5): 1 is round, near 0 is a line."""
        return self.eigenvalues[:, -1] / self.eigenvalues[:, 0]

    @cached_property
    def compactness(self) -> Floats:
        """The area over that of the ellipse with the same moments, ``4 pi sqrt(l1 l2)`` (eq. 6)."""
        unit_ellipsoid = (pi * (self.ndim + 2)) ** (self.ndim / 2) / gamma(self.ndim / 2 + 1)
        return self.area / (unit_ellipsoid * np.sqrt(self.eigenvalues.T.prod(axis=0)))

    @cached_property
    def direction(self) -> Floats:
        """The first eigenvector, a column an axis, with its first entry not negative."""
        if self.ndim == 2:
            return np.stack([np.cos(self.orientation), np.sin(self.orientation)]).T
        vectors = self._eigen[1]
        return np.where(vectors[:, :1] < 0, -vectors, vectors)

    @cached_property
    def orientation(self) -> Floats:
        """The angle from the first axis to the first eigenvector, in radians.

        In two dimensions it is signed as in ``regionprops``, otherwise between 0 and ``pi / 2``.
        """
        if self.ndim != 2:
            return np.arccos(np.minimum(self.direction[:, 0], 1))
        (rows, mixed), (_, columns) = self._central[1]
        return np.arctan2(2 * mixed, rows - columns) / 2

    @cached_property
    def scale_ratio(self) -> Floats:
        """The area over the mean area of the 3 nearest ancestors (eq. 7); 1 for the root."""
        ratio = np.ones(len(self.tree))
        _scale_ratio(self.tree.parent, self.pixel_count, ratio)
        return ratio

    @cached_property
    def level(self) -> Floats:
        """The grey level as a float, with an infinite one clipped to the finite levels."""
        level = self.tree.level.astype(np.float64)
        finite = np.isfinite(level)
        if finite.all():
            return level
        if not finite.any():
            return np.zeros_like(level)
        return np.clip(np.nan_to_num(level), level[finite].min(), level[finite].max())

    @cached_property
    def mean(self) -> Floats:
        """The mean grey level."""
        return self.level + self._grey_moments[0]

    @cached_property
    def deviation(self) -> Floats:
        """The standard deviation of the grey levels; exactly 0 for a flat shape."""
        return self._grey_moments[1]

    @cached_property
    def contrast(self) -> Floats:
        """The mean grey level minus the parent's level."""
        return self.level - self.level[self.tree.parent] + self._grey_moments[0]

    def smallest_of_at_least(self, min_area: int) -> Parents:
        """Return each shape's nearest ancestor, itself included, of `min_area` pixels or more."""
        return nearest_kept(self.tree.parent, self.pixel_count >= min_area)

    def feature(self, name: PixelFeature, min_area: int = 1) -> Floats:
        """Return for each shape the value that `pixel_map` gives its own pixels."""
        if name not in PIXEL_FEATURES:
            raise ValueError(f"The feature must be one of {PIXEL_FEATURES}, not {name!r}.")
        around = self.smallest_of_at_least(min_area)
        if name != "contrast":
            return getattr(self, name)[around]
        return self._normalised_grey(around)

    def _normalised_grey(self, around: Parents) -> Floats:
        """Return each level less the mean of the shape `around` it, over its deviation (eq. 8)."""
        above_mean = self.level - self.level[around] - self._grey_moments[0][around]
        deviation = self.deviation[around]
        return np.divide(above_mean, deviation, out=np.zeros_like(deviation), where=deviation > 0)

    def pixel_map(self, name: PixelFeature, min_area: int = 1) -> NDArray[np.float32]:
        """Return a feature of each pixel's smallest shape of at least `min_area` pixels.

        The contrast of a pixel is ``(u - mean) / deviation`` over that shape, or 0 if it is flat.
        Missing pixels are NaN.
        """
        values = self.feature(name, min_area).astype(np.float32)[self.tree.smallest_shape]
        if self.tree.valid is not None:
            values[~self.tree.valid] = np.nan
        return values

    @cached_property
    def _moments(self) -> NDArray[np.int64]:
        smallest = self.tree.smallest_shape
        if self.tree.valid is not None:
            smallest = np.where(self.tree.valid, smallest, np.int32(len(self.tree)))
        sums = np.zeros((len(self.tree) + 1, (self.ndim + 1) * (self.ndim + 2) // 2), np.int64)
        lines, position = smallest.reshape(-1, smallest.shape[-1]), np.zeros(self.ndim, np.int64)
        _sum_positions(self.tree.parent, lines, smallest.shape, position, sums)
        return sums[:-1]

    @cached_property
    def _central(self) -> tuple[Floats, Floats]:
        centroid = np.empty((self.ndim, len(self.tree)))
        covariance = np.empty((self.ndim, *centroid.shape))
        _centre(self._moments, self.spacing, centroid, covariance)
        return centroid, covariance

    @cached_property
    def _eigen(self) -> tuple[Floats, Floats]:
        """The eigenvalues, the largest first, and the eigenvector of that one."""
        pieces = [self.covariance[part] for part in spans(len(self.tree), cost=30)]
        parts = thread_map(np.linalg.eigh, pieces)
        values = np.concatenate([part.eigenvalues[:, ::-1] for part in parts], dtype=np.float64)
        return values, np.concatenate([part.eigenvectors[..., -1] for part in parts])

    @cached_property
    def _grey_moments(self) -> Floats:
        sums = np.zeros((2, len(self.tree)))
        _sum_grey(self.tree.parent, self.pixel_count, self.level, sums[0], sums[1])
        return sums


@kernel
def _sum_positions(
    parent: Parents,
    lines: NDArray[np.int32],
    shape: tuple[int, ...],
    position: NDArray[np.int64],
    sums: NDArray[np.int64],
) -> None:
    """Sum 1, the coordinates and their products over each shape, exactly."""
    ndim = len(shape)  # known when compiling, so the loops over axes unroll
    for row in range(len(lines)):
        rest = row
        for axis in range(ndim - 2, -1, -1):
            position[axis] = rest % shape[axis]
            rest //= shape[axis]
        for x in range(lines.shape[1]):
            own = np.uint32(lines[row, x])
            sums[own, 0] += 1
            column = 1 + ndim
            for i in range(ndim):
                along = x if i == ndim - 1 else position[i]
                sums[own, 1 + i] += along
                for j in range(i + 1):
                    sums[own, column] += along * (x if j == ndim - 1 else position[j])
                    column += 1
    for child in range(len(parent) - 1, 0, -1):
        around = np.uint32(parent[child])
        for column in range((ndim + 1) * (ndim + 2) // 2):
            sums[around, column] += sums[np.uint32(child), column]


@kernel
def _centre(
    sums: NDArray[np.int64], spacing: tuple[float, ...], centroid: Floats, covariance: Floats
) -> None:
    """Turn sums of positions into centroids and covariances.

    The origin first moves to a pixel near the centroid, in integers, so that a small shape far
    out loses no precision, and a sum that has wrapped around comes right again.
    """
    ndim = len(spacing)
    for shape in range(len(sums)):
        count = sums[shape, 0]
        share = 1 / max(count, 1)
        column = 1 + ndim
        for i in range(ndim):
            sum_i = sums[shape, 1 + i]
            origin_i = int(sum_i * share)
            rest_i = sum_i - count * origin_i
            centroid[i, shape] = sum_i * share * spacing[i]
            for j in range(i + 1):
                origin_j = int(sums[shape, 1 + j] * share)
                rest_j = sums[shape, 1 + j] - count * origin_j
                products = sums[shape, column] - origin_j * sum_i - origin_i * rest_j
                value = (count * float(products) - float(rest_i) * rest_j) * share * share
                value = (value + (1 / 12 if i == j else 0)) * (spacing[i] * spacing[j])
                covariance[i, j, shape] = covariance[j, i, shape] = value
                column += 1


@kernel
def _sum_grey(
    parent: Parents, count: NDArray[np.int64], level: Floats, mean: Floats, deviation: Floats
) -> None:
    """Find each shape's mean, less its own level, and its deviation.

    Until its turn, a shape holds sums of differences from its own level: nothing large cancels.
    """
    for shape in range(len(parent) - 1, -1, -1):
        total, squares, pixels = mean[shape], deviation[shape], count[shape]
        around = np.uint32(parent[shape])
        step = level[shape] - level[around]
        mean[around] += total + pixels * step
        deviation[around] += squares + step * (2 * total + pixels * step)
        share = 1 / max(pixels, 1)
        mean[shape] = total * share
        deviation[shape] = np.sqrt(max(squares - total * total * share, 0.0) * share)


@kernel
def _scale_ratio(parent: Parents, count: NDArray[np.int64], ratio: Floats) -> None:
    """Fill in eq. 7. A shape with fewer ancestors takes the mean of those that it has."""
    for shape in range(1, len(parent)):
        ancestor, total, found = np.uint32(shape), 0, 0
        for _ in range(_ANCESTORS):
            exists = ancestor != 0
            ancestor = np.uint32(parent[ancestor])
            total += count[ancestor] * exists
            found += exists
        ratio[shape] = count[shape] * found / total
