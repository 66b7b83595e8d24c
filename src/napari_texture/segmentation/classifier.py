"""The classifier: a weighted ensemble of forests on pixels and discriminants on cells.

Its members' probabilities are multiplied (a logarithmic opinion pool [1]_), so each has a veto. A
pixel beside a crack has a crack's surroundings, but the members that see only the pixel deny it.

References
----------
.. [1] Genest and Zidek (1986). Combining probability distributions. Statistical Science 1.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._core.blas import serial_blas
from .._core.memory import require_memory
from .._core.threads import thread_map
from .cells import Cells
from .discriminant import Discriminant, predict_together
from .features import PixelFeatures
from .forest import Forest
from .grids import Bytes, Floats, Steps, enlarge, softmax
from .novelty import NoveltyDetector
from .regions import RegionModel, share_out
from .thresholds import Thresholds

_FLOOR = np.float32(0.02)  # no member can make a class less likely than this
_SPAN = 2**15  # pixels that are scored at once


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A log prior for each class, and the members with their weights."""

    offsets: Floats
    forests: tuple[tuple[float, Forest], ...]
    discriminants: tuple[tuple[float, Discriminant], ...]
    thresholds: Thresholds

    def opinions(self, cells: Cells) -> dict[Discriminant, Floats]:
        """Return each discriminant's log probabilities."""
        members = [member for _, member in self.discriminants]
        return dict(zip(members, _log(predict_together(members, cells)), strict=True))

    def cell_scores(self, opinions: dict[Discriminant, Floats]) -> Floats:
        """Return the part of each class's score that comes from the prior and the `opinions`."""
        scores = np.sum([weight * opinions[each] for weight, each in self.discriminants], axis=0)
        return scores + self.offsets.reshape(-1, *[1] * (scores.ndim - 1))

    def pixel_scores(self, columns: Bytes, span: slice = slice(None)) -> Any:
        """Return the part that comes from a `span` of the pixels' profiles."""
        votes = (weight * _log(forest.predict(columns, span)) for weight, forest in self.forests)
        return sum(votes, self.thresholds.scores(columns, span))


@dataclass(frozen=True, eq=False)
class Classifier:
    """All that was learned, from `fit_classifier`. Nothing in it refers to a place in the image.

    Attributes
    ----------
    labels : tuple of int
        The label of each class. If unknown textures are left out, the last class is 0.
    bulkiness : ndarray
        For each class, from 0 if it is thin or in small pieces to 1 if it forms wide regions.
    ensemble : Ensemble or None
        None if all classes are bulky.
    regions : RegionModel or None
        It decides between the bulky classes, if there are several.
    novelty : NoveltyDetector or None
    """

    labels: tuple[int, ...]
    bulkiness: Floats
    ensemble: Ensemble | None
    regions: RegionModel | None = None
    novelty: NoveltyDetector | None = None

    @classmethod
    def of_regions(cls, labels: tuple[int, ...], regions: RegionModel) -> Self:
        """Return the classifier of classes that are all bulky, and so need no ensemble."""
        return cls(labels, np.ones(len(labels), np.float32), None, regions)

    def with_unknown(self, novelty: NoveltyDetector) -> Self:
        """Return the classifier with a last class, for what is unlike all the others."""
        bulkiness = np.append(self.bulkiness, np.float32(1))
        return replace(self, labels=(*self.labels, 0), bulkiness=bulkiness, novelty=novelty)

    def predict(self, features: PixelFeatures) -> Floats:
        """Return the probability of each class, in the order of `labels`, at each pixel."""
        steps, shape = features.calibration.steps, features.image.shape
        return self.predict_at(features.cells, features.columns, steps, shape)

    @serial_blas()
    def predict_at(
        self, cells: Cells, columns: Bytes, steps: Steps, shape: tuple[int, ...]
    ) -> Floats:
        """Return the probabilities on a grid of `shape`, with `steps` entries along a cell."""
        require_memory(8 * len(self.labels) * columns.shape[1], "Telling so many classes apart")

        def at_pixels(values: Floats) -> Floats:
            result = np.empty((len(values), *shape), np.float32)
            pairs = zip(result, values, strict=True)
            thread_map(lambda pair: enlarge(pair[1], steps, shape, pair[0]), pairs)
            return result.reshape(len(values), -1)

        regions = None if self.regions is None else at_pixels(self.regions.predict(cells))
        if (ensemble := self.ensemble) is None:
            assert regions is not None
            chances = regions
        else:
            chances = at_pixels(ensemble.cell_scores(ensemble.opinions(cells)))

            def finish(start: int) -> None:
                span = slice(start, start + _SPAN)
                part = chances[:, span]
                part += ensemble.pixel_scores(columns, span)
                softmax(part)
                if regions is not None:
                    part[:] = share_out(part, self.bulkiness[: len(part)], regions[:, span])

            thread_map(finish, range(0, chances.shape[1], _SPAN))
        if self.novelty is not None:
            unknown = at_pixels(self.novelty.predict(cells)[np.newaxis])
            chances = np.concatenate([chances * (1 - unknown), unknown])
        return chances.reshape(-1, *shape)


def _log(probabilities: Floats) -> NDArray[np.float32]:
    probabilities += _FLOOR
    return np.log(probabilities, out=probabilities)
