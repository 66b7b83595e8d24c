"""From the classes' probabilities in cells to a label for every pixel."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from ..memory import require_memory
from ..progress import Progress, silent
from ..threads import thread_map
from .calibration import check_factor
from .classifier import costs_of
from .features import Cells, PixelFeatures
from .grids import Floats, Steps, blur, enlarge, repeat, shrink
from .potts import solve_potts
from .strokes import NONE, Classes, Strokes

_STROKE_COST = 20.0
_SOLVER_COPIES = 10
_REACH = 1  # cells by which a boundary may move to an edge
_TONES = 8
_TONE_BLUR = 1.2
_TONE_WIDTH = 1.5  # cells over which a class's grey levels are gathered
_TONE_DOUBT = 0.1


def find_contours(
    probabilities: ArrayLike,
    features: PixelFeatures,
    scribbles: ArrayLike | None = None,
    *,
    smoothness: float = 1.0,
    progress: Progress = silent,
) -> NDArray[Any]:
    """Find the regions that best trade the evidence against the length of their boundaries.

    Parameters
    ----------
    probabilities : array_like, shape (n_classes, ...)
        For each cell of `features`, from any classifier.
    features : PixelFeatures
    scribbles : array_like of int, optional
        Painted pixels keep their label. Class k has the k-th smallest painted label or, without
        strokes, the label k + 1.
    smoothness : float, optional
        The cost of a boundary.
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
    >>> probabilities = fit_classifier(features, sample.strokes).predict(features)
    >>> labels = find_contours(probabilities, features, sample.strokes)
    >>> bool((labels == sample.truth).mean() > 0.95)
    True
    """
    check_factor(smoothness, "smoothness")
    chances, cells = np.asarray(probabilities, np.float32), features.cells
    strokes = Strokes.of(scribbles, features.image.shape, features.image.valid)
    labels = np.arange(1, len(chances) + 1) if scribbles is None else np.unique(strokes.labels)
    expected = (len(labels), *cells.valid.shape)
    if chances.shape != expected or not np.all((chances >= 0) & (chances <= 1)):
        raise ValueError(
            f"The probabilities must lie between 0 and 1 and have the shape {expected}, "
            f"a class by the cells of the features, not {chances.shape}."
        )
    painted = strokes.on_cells(labels, features.calibration.steps)
    members = relax(costs_of(chances), cells, painted, smoothness, progress)
    return label_pixels(snap(members, features), labels, features, strokes)


def relax(
    costs: Floats, cells: Cells, painted: Classes, weight: float, progress: Progress = silent
) -> Floats:
    """Return the active contour's memberships, where a cell's width of boundary costs `weight`."""
    require_memory(costs.nbytes * _SOLVER_COPIES, f"Segmenting into {len(costs)} classes")
    costs = costs * cells.valid
    stroke = painted != NONE
    costs[:, stroke] = _STROKE_COST * weight * (painted[stroke] != np.arange(len(costs))[:, None])
    lengths = cells.resistance * np.float32(weight / cells.spacing.min())
    return solve_potts(costs, lengths, cells.spacing, cells.valid, progress=progress)


def winners(members: Floats) -> NDArray[np.uint8]:
    """Return ``members.argmax(axis=0)``, several times as fast and in a byte a cell."""
    best, winner = members[0].copy(), np.zeros(members.shape[1:], np.uint8)
    for k in range(1, len(members)):
        np.maximum(winner, (members[k] > best) * np.uint8(k), out=winner)
        np.maximum(best, members[k], out=best)
    return winner


def regions_of(costs: Floats, cells: Cells, painted: Classes, weight: float) -> Classes:
    """Return the class that `relax` gives each valid cell."""
    classes = winners(relax(costs, cells, painted, weight)).astype(np.intp)
    return np.where(cells.valid, classes, NONE)


def snap(members: Floats, features: PixelFeatures) -> NDArray[np.uint8]:
    """Return the class of every pixel.

    Near a boundary a pixel goes with the nearby cells that share its grey level, which moves the
    boundary onto an edge where there is one, and otherwise leaves it between the cells.
    """
    cells, calibration, shape = features.cells, features.calibration, features.image.shape
    found = winners(members)
    classes = repeat(found, calibration.steps, shape)
    reach = cells.window(_REACH)
    mixed = ndimage.minimum_filter(found, reach) != ndimage.maximum_filter(found, reach)
    pixels = np.flatnonzero(repeat(mixed, calibration.steps, shape))
    if not len(pixels):
        return classes

    tone = blur(features.grey, _TONE_BLUR / calibration.pixel_spacing) * (_TONES - 1)
    likeness = (np.maximum(0, 1 - np.abs(tone - level)) for level in range(_TONES))
    tones = np.stack([shrink(each, calibration.pooling) for each in likeness]) * cells.valid
    totals = cells.blur(tones, _TONE_WIDTH) + _TONE_DOUBT
    # Each pixel's place among the tones and among the cells' centres.
    place = np.empty((1 + len(shape), len(pixels)), np.float32)
    place[0] = enlarge(tone, calibration.zoom, shape).ravel()[pixels]
    place[1:] = np.unravel_index(pixels, shape)
    place[1:] = (place[1:] + 0.5) / np.array(calibration.steps, np.float32)[:, np.newaxis]
    home = np.ravel_multi_index(tuple(place[1:].astype(np.int32)), found.shape, "clip")
    place[1:] -= 0.5

    def vote(k: int) -> tuple[int, NDArray[np.intp], Floats]:
        near = np.flatnonzero(ndimage.maximum_filter(found == k, reach).ravel()[home])
        support = cells.blur(members[k] * tones, _TONE_WIDTH)
        support += _TONE_DOUBT * cells.blur(members[k], 0.6)
        votes = ndimage.map_coordinates(support / totals, place[:, near], order=1, mode="nearest")
        return k, near, votes

    best, winner = np.zeros(len(pixels), np.float32), classes.ravel()[pixels]
    for k, near, votes in thread_map(vote, np.unique(found)):
        ahead = votes > best[near]
        best[near[ahead]], winner[near[ahead]] = votes[ahead], k
    np.put(classes, pixels, winner)
    return classes


def label_pixels(
    classes: NDArray[np.uint8],
    labels: NDArray[Any],
    features: PixelFeatures,
    strokes: Strokes,
    blocks: Steps = (),
) -> NDArray[Any]:
    """Give pixels, or `blocks` of them, their class's label.

    Painted pixels keep their own, and missing ones get 0.
    """
    largest = max(int(labels.max()), int(strokes.labels.max(initial=0)))
    result = repeat(labels.astype(np.min_scalar_type(largest))[classes], blocks, strokes.shape)
    np.put(result, strokes.pixels, strokes.labels.astype(result.dtype))
    if features.image.valid is not None:
        result *= features.image.valid
    return result
