"""A segmentation, and what is worked out from it on request."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..inputs import Window
from ..threads import cached_property, thread_map
from .calibration import Calibration
from .grids import Floats, Mask, blur, softmax
from .strokes import Strokes

# A multinomial logistic regression of the true class on the classifier's probability and on the
# labels nearby, fitted on half of the real sets and the mosaics of docs/figures.md.
_EVIDENCE, _NEAR, _FAR, _BULKY = 0.4, 0.5, 0.5, 2.0
_FLOOR = 1e-3
_WIDTHS = (1.0, 4.0)  # pixels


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
    """

    labels: NDArray[Any]
    classes: tuple[int, ...]
    notes: tuple[str, ...]
    _evidence: Floats = field(repr=False)  # the classifier's probabilities
    _bulkiness: Floats = field(repr=False)
    _calibration: Calibration = field(repr=False)
    _strokes: Strokes = field(repr=False)
    _valid: Mask | None = field(repr=False)

    def crop(self, window: Window) -> Self:
        """Return the part in a window, whose slices have a start and a stop."""
        return replace(
            self,
            labels=self.labels[window],
            _evidence=self._evidence[:, *window],
            _strokes=self._strokes.crop(window),
            _valid=None if self._valid is None else self._valid[window],
        )

    @cached_property
    def probabilities(self) -> Floats:
        """How likely each class is at each pixel, with the shape ``(n_classes, *labels.shape)``.

        They are calibrated: of the pixels given 0.8, about 80% are of that class. A painted pixel
        is certain, and a missing one has 0 for every class.
        """
        scales = np.array(self._calibration.scales)
        scores = np.empty(self._evidence.shape, np.float32)

        def score(k: int) -> None:
            near, far = (blur(self.labels == self.classes[k], w * scales) for w in _WIDTHS)
            scores[k] = _EVIDENCE * np.log(self._evidence[k] + _FLOOR) + _NEAR * near
            scores[k] += (_FAR + _BULKY * self._bulkiness[k]) * far

        thread_map(score, range(len(scores)))
        result = softmax(scores)
        painted = np.equal.outer(self.classes, self._strokes.labels)
        result.reshape(len(result), -1)[:, self._strokes.pixels] = painted
        return result if self._valid is None else np.multiply(result, self._valid, out=result)

    @cached_property
    def uncertainty(self) -> Floats:
        """From 0, where the texture clearly shows the label given, to 1: where to paint next."""
        given = sum(
            chances * (self.labels == k)
            for k, chances in zip(self.classes, self._evidence, strict=True)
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
