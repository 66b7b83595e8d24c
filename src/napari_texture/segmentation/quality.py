"""Signs that a segmentation is wrong, which need no truth."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.progress import silent
from .augmentation import AUGMENTATIONS
from .grids import sample, winners
from .library_samples import LibrarySampler
from .result import Segmentation
from .segmenter import Segmenter

if TYPE_CHECKING:
    from ..library import Library

_PIXELS = 3000  # of a class, for the mean of its features


class Quality(NamedTuple):
    """What is known of a result's quality. The arrays follow its `classes`.

    Attributes
    ----------
    error : float
        The share of wrong pixels that its probabilities lead one to expect.
    disagreement : ndarray
        One less the overlap of each class with the classifier's likeliest, before smoothing.
    distance : ndarray
        From the mean features of a class's pixels to those of its examples: the root mean
        square, in the examples' deviations. NaN if it has no pixels or no examples.
    """

    error: float
    disagreement: NDArray[np.float64]
    distance: NDArray[np.float64]


def assess(segmenter: Segmenter, result: Segmentation, **options: Any) -> Quality:
    """Assess what `segmenter` gave with these options."""
    features = segmenter.features(**options)
    valid = True if features.image.valid is None else features.image.valid
    regions = [(result.labels == label) & valid for label in result.classes]
    likeliest = winners(result.evidence)
    disagreement, right = np.empty(len(regions)), 0.0
    for k, region in enumerate(regions):
        unsmoothed = (likeliest == k) & valid
        disagreement[k] = 1 - (region & unsmoothed).sum() / max((region | unsmoothed).sum(), 1)
        right += result.probabilities[k].sum(where=region, dtype=float)

    distance = np.full(len(regions), np.nan)
    library: Library | None = options.get("library")
    if library is not None:
        sampler = LibrarySampler.of(library, features.calibration, features.image.pixel_size)
        _, pixels = sampler.samples(AUGMENTATIONS, silent)
        examples = [pixels.rows[pixels.classes == k] for k in range(len(library.classes))]
        deviations = np.sqrt(np.mean([rows.var(axis=0) for rows in examples], axis=0)).clip(1)
        for k, rows in enumerate(examples):
            if regions[k].any():
                own = features.at(sample(regions[k], _PIXELS)).mean(axis=1)
                distance[k] = np.sqrt(np.mean(np.square((own - rows.mean(axis=0)) / deviations)))
    return Quality(1 - right / max(sum(map(np.count_nonzero, regions)), 1), disagreement, distance)
