"""A segmentation, and what is worked out from it on request."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._core.inputs import Window
from .._core.threads import cached_property
from .calibration import Calibration
from .grids import Floats, Mask, blur, enlarge, shrink, softmax
from .strokes import Strokes

# A logistic regression of the true class on the classifier's log probability and, if the class is
# bulky, on the labels around. Fitted on four real sets and on mosaics, and confirmed on the others.
_OF_THIN, _OF_BULKY, _OF_REGION = 0.84, 0.4, 4.0
_FLOOR = np.float32(1e-3)
_REGION_WIDTH = 3  # cells


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The result of `Segmenter.segment`.

    Attributes
    ----------
    labels : ndarray of int
        As from `segment`.
    classes : tuple of int
        The label of each class, in the order of `probabilities`.
    notes : tuple of str
        What the user should be told, such as a change of pixel size.
    evidence : ndarray
        The classifier's own probabilities, before smoothing and calibration.
    """

    labels: NDArray[Any]
    classes: tuple[int, ...]
    notes: tuple[str, ...]
    evidence: Floats = field(repr=False)
    _bulkiness: Floats = field(repr=False)
    _calibration: Calibration = field(repr=False)
    _strokes: Strokes = field(repr=False)
    _valid: Mask | None = field(repr=False)

    def crop(self, window: Window) -> Self:
        """Return the part in a window, whose slices have a start and a stop."""
        return replace(
            self,
            labels=self.labels[window],
            evidence=self.evidence[:, *window],
            _strokes=self._strokes.crop(window),
            _valid=None if self._valid is None else self._valid[window],
        )

    @cached_property
    def probabilities(self) -> Floats:
        """How likely each class is at each pixel, with the shape ``(n_classes, *labels.shape)``.

        They are calibrated: of the pixels given 0.8, about 80% are of that class. A painted pixel
        is certain, and a missing one has 0 for every class.
        """
        is_given = np.equal.outer(self.classes, self.labels)
        scores, steps = np.log(self.evidence + _FLOOR), self._calibration.steps
        for score, given, bulk in zip(scores, is_given, self._bulkiness.tolist(), strict=True):
            score *= _OF_THIN + bulk * (_OF_BULKY - _OF_THIN)
            if bulk:
                around = blur(
                    shrink(given, steps), _REGION_WIDTH / np.array(self._calibration.spacing)
                )
                score += bulk * _OF_REGION * enlarge(around, steps, given.shape)
        np.copyto(
            scores, scores.max(axis=0) + np.float32(0.01), where=is_given
        )  # it is the likeliest
        result = softmax(scores)
        painted = np.equal.outer(self.classes, self._strokes.labels)
        result.reshape(len(result), -1)[:, self._strokes.pixels] = painted
        return result if self._valid is None else np.multiply(result, self._valid, out=result)

    @cached_property
    def uncertainty(self) -> Floats:
        """From 0, where the texture clearly shows the label given, to 1: where to paint next."""
        given = sum(
            chances * (self.labels == k)
            for k, chances in zip(self.classes, self.evidence, strict=True)
        )
        doubt = (2 * (1 - blur(np.asarray(given), self._calibration.steps))).clip(0, 1)
        np.put(doubt, self._strokes.pixels, 0)
        return doubt if self._valid is None else doubt * self._valid

    @cached_property
    def shares(self) -> dict[int, float]:
        """Each label's fraction of the valid pixels; 0 is what was left unknown."""
        counted = self.labels if self._valid is None else self.labels[self._valid]
        labels = sorted({*self.classes, *np.unique(self._strokes.labels).tolist()})
        counts = {label: np.count_nonzero(counted == label) for label in labels}
        return {label: int(count) / counted.size for label, count in counts.items() if count}
