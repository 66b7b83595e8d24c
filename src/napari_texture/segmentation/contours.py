"""From the classes' probabilities to a label for every pixel, by the active contour at two scales.

On the cells, a costly boundary decides between the bulky classes. On the pixels, a cheap one takes
out specks and draws every boundary to the nearest edge.
"""

from collections.abc import Mapping, Sequence
from math import ceil, prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.inputs import Window
from .._core.progress import Progress, portion, silent
from .._core.threads import thread_map
from .._core.tiling import overlapping_parts
from .cells import Cells
from .features import PixelFeatures
from .grids import Bytes, Floats, Steps, cells_of, enlarge, relative_to, repeat, shrink, winners
from .options import Smoothness, check_smoothness
from .potts import solve_potts
from .regions import BOUNDARY, costs_of, relax, share_out
from .strokes import Classes, Strokes

_PIXEL_BOUNDARY = 2.5  # log odds for a pixel's width of boundary
_REGION_ODDS = 8.0  # log odds for the bulky class whose region a pixel lies well in
_ITERATIONS = 10  # at the usual smoothness
_BLOCK = 2**16  # pixels that are solved at once
_SMALLEST_BLOCK, _MARGIN = 24, 2  # cells


def find_contours(
    probabilities: ArrayLike,
    features: PixelFeatures,
    scribbles: ArrayLike | Strokes | None = None,
    *,
    labels: Sequence[int] | None = None,
    bulkiness: ArrayLike = 1.0,
    smoothness: Smoothness = 1.0,
    progress: Progress = silent,
) -> NDArray[Any]:
    """Find the regions that best trade the evidence against the length of their boundaries.

    Parameters
    ----------
    probabilities : array_like, shape (n_classes, ...)
        For each pixel, from any classifier.
    features : PixelFeatures
    scribbles : array_like of int, optional
        Painted pixels keep their label.
    labels : sequence of int, optional
        The label of each class. By default the painted ones in order or, without strokes, 1, 2, ...
    bulkiness : float or array_like, optional
        For each class, from 0 if it is thin or in small pieces to 1 if it forms wide regions.
    smoothness : float or dict, optional
        As for `segment`.
    progress : callable, optional
        Receives the fraction done.

    Returns
    -------
    ndarray of int

    Examples
    --------
    >>> from napari_texture import samples
    >>> from napari_texture.segmentation import fit_classifier, pixel_features
    >>> sample = samples.mosaic()
    >>> features = pixel_features(sample.image)
    >>> classifier = fit_classifier(features, sample.strokes)
    >>> probabilities = classifier.predict(features)
    >>> labels = find_contours(probabilities, features, bulkiness=classifier.bulkiness)
    >>> bool((labels == sample.truth).mean() > 0.95)
    True
    """
    check_smoothness(smoothness)
    chances, image = np.asarray(probabilities, np.float32), features.image
    strokes = Strokes.of(scribbles, image.shape, image.valid)
    if labels is None:
        labels = (
            np.unique(strokes.labels) if len(strokes.labels) else 1 + np.arange(len(chances))
        ).tolist()
    expected = (len(labels), *image.shape)
    if chances.shape != expected or not 0 <= chances.min() <= chances.max() <= 1.001:
        raise ValueError(
            f"The probabilities must lie between 0 and 1 and have the shape {expected}, "
            f"a class by the pixels, not {chances.shape}."
        )
    factors = class_factors(smoothness, labels)
    steps = features.calibration.steps
    bulky = np.broadcast_to(bulkiness, len(labels)).astype(np.float32)
    odds = None
    if np.count_nonzero(bulky) > 1:
        painted, share = strokes.on_cells(np.array(labels), steps), portion(progress, 0, 0.4)
        odds = region_odds(shrink(chances, steps), features.cells, painted, bulky, factors, share)
    classes = np.empty(image.shape, np.uint8)

    def solve(block: tuple[Window, Window]) -> None:
        inner, outer = block
        part = chances[:, *outer]
        if odds is not None:
            regions = enlarge(odds[:, *cells_of(outer, steps)], steps, part.shape[1:])
            part = share_out(part, bulky, np.exp(regions))
        classes[inner] = _smoothed(part, features, outer, factors)[relative_to(outer, inner)]

    thread_map(solve, _blocks(image.shape, steps), portion(progress, 0.4, 1))
    return label_pixels(classes, labels, strokes, image.valid)


def class_factors(smoothness: Smoothness, labels: Sequence[int]) -> Floats:
    """Return the smoothness of each label."""
    if isinstance(smoothness, Mapping):
        return np.array([smoothness.get(label, 1) for label in labels], np.float32)
    return np.full(len(labels), smoothness, np.float32)


def region_odds(
    chances: Floats,
    cells: Cells,
    painted: Classes,
    bulkiness: Floats,
    factors: Floats,
    progress: Progress = silent,
) -> Floats | None:
    """Return the log odds by which the bulky classes share each cell; None unless several do."""
    bulky = np.flatnonzero(bulkiness)
    if len(bulky) < 2:
        return None
    own = chances[bulky] * bulkiness[bulky].reshape(-1, *[1] * painted.ndim) + 1e-9
    weights = BOUNDARY * factors[bulky]
    members = relax(costs_of(own / own.sum(axis=0)), cells, painted, weights, bulky, progress)
    odds = np.zeros_like(chances)
    odds[bulky] = _REGION_ODDS * cells.blur(members, 1)
    return odds


def label_pixels(
    classes: Bytes,
    labels: Sequence[int],
    strokes: Strokes,
    valid: NDArray[np.bool_] | None,
    blocks: Steps = (),
) -> NDArray[Any]:
    """Label pixels, or `blocks` of them. Painted pixels keep their label; missing ones get 0."""
    largest = max(*labels, int(strokes.labels.max(initial=0)))
    result = np.array(labels, np.min_scalar_type(largest))[classes]
    result = repeat(result, blocks, strokes.shape)
    np.put(result, strokes.pixels, strokes.labels.astype(result.dtype))
    if valid is not None:
        result *= valid
    return result


def _smoothed(chances: Floats, features: PixelFeatures, window: Window, factors: Floats) -> Bytes:
    """Return the class of each pixel in a window, among those that win somewhere in it."""
    found = winners(chances)
    present = np.flatnonzero([(found == k).any() for k in range(len(chances))])
    if len(present) == 1:
        return found
    scales, valid = np.array(features.calibration.scales), features.image.valid
    costs = chances[present]
    costs += np.float32(1e-9)
    members = solve_potts(
        np.negative(np.log(costs, out=costs), out=costs),
        features.resistance[window] * np.float32(_PIXEL_BOUNDARY * scales.max()),
        1 / scales,
        None if valid is None else valid[window],
        weights=factors[present],
        iterations=ceil(_ITERATIONS * np.clip(factors[present].max(), 1, 16)),
        is_local=True,
    )
    return present.astype(np.uint8).take(winners(members))


def _blocks(shape: tuple[int, ...], steps: Steps) -> list[tuple[Window, Window]]:
    """Cut the image into blocks, each also with a margin; both start at a corner of a cell."""
    most, units = (
        max((_BLOCK / prod(steps)) ** (1 / len(shape)), _SMALLEST_BLOCK),
        [*map(int, steps)],
    )
    sides = [
        n * ceil(size / n / ceil(size / n / most)) for size, n in zip(shape, units, strict=True)
    ]
    return overlapping_parts(shape, sides, [n * _MARGIN for n in units], units)
