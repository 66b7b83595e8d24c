"""A learned model, and the segmentations that it gives."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..inputs import UNSTATED, ChannelAxis, Image, prepare
from ..progress import Progress, portion, silent
from ..threads import cached_property
from .calibration import Calibration
from .contours import label_pixels, relax, snap
from .features import PixelFeatures, pixel_features
from .grids import Floats, enlarge
from .learning import Rule
from .strokes import Strokes

_MARGIN = {2: 32, 3: 12}  # cells that a tile needs around it; a volume can afford fewer
_ALIGNMENT = 4  # cells, so that the solver's coarser grids coincide as well


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The result of `Segmenter.segment`.

    Attributes
    ----------
    labels : ndarray of int
        As from `segment`.
    notes : tuple of str
        What the user should be told, such as a change of pixel size.
    """

    labels: NDArray[Any]
    notes: tuple[str, ...]
    _doubt: Floats = field(repr=False)
    _steps: tuple[float, ...] = field(repr=False)
    _strokes: Strokes = field(repr=False)
    _valid: NDArray[np.bool_] | None = field(repr=False)

    @classmethod
    def of(
        cls,
        costs: Floats,
        members: Floats,
        labels: NDArray[Any],
        features: PixelFeatures,
        strokes: Strokes,
        notes: tuple[str, ...] = (),
    ) -> "Segmentation":
        """Turn the active contour's result on the cells into one on the pixels."""
        smooth = features.cells.blur(costs, 1)
        won = members >= members.max(axis=0)
        lead = np.where(won, 9, smooth).min(axis=0) - np.where(won, smooth, 9).min(axis=0)
        pixels = label_pixels(snap(members, features), labels, features, strokes)
        steps, valid = features.calibration.steps, features.image.valid
        return cls(pixels, notes, 1 - lead.clip(0, 1), steps, strokes, valid)

    @cached_property
    def uncertainty(self) -> Floats:
        """From 0, where the texture clearly shows the label given, to 1: where to paint next."""
        doubt = enlarge(self._doubt, self._steps, self.labels.shape).clip(0, 1)
        np.put(doubt, self._strokes.pixels, 0)
        return doubt if self._valid is None else doubt * self._valid

    @cached_property
    def shares(self) -> dict[int, float]:
        """Each label's fraction of the valid pixels; 0 is what was left unknown."""
        counted = self.labels if self._valid is None else self.labels[self._valid]
        labels, counts = np.unique(counted, return_counts=True)
        return dict(zip(labels.tolist(), (counts / max(1, counted.size)).tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Model:
    """One intensity mapping, scale and classifier for many planes or tiles, from `train`.

    Attributes
    ----------
    labels : tuple of int
        The labels that it gives.
    calibration : Calibration
    rule : Rule
    """

    labels: tuple[int, ...]
    calibration: Calibration
    rule: Rule

    @property
    def step(self) -> tuple[int, ...]:
        """A tile, with its margin, should start at a multiple of this along each axis."""
        return tuple(int(step) * _ALIGNMENT for step in self.calibration.steps)

    @property
    def margin(self) -> tuple[int, ...]:
        """The pixels by which tiles should overlap along each axis."""
        cells = _MARGIN[2 if len(self.step) <= 2 else 3] / np.array(self.calibration.spacing)
        return tuple((np.ceil(cells / _ALIGNMENT).astype(int) * self.step).tolist())

    def segment(
        self,
        image: ArrayLike | Image,
        scribbles: ArrayLike | None = None,
        *,
        channel_axis: ChannelAxis = UNSTATED,
        mask: ArrayLike | None = None,
        progress: Progress = silent,
    ) -> NDArray[Any]:
        """Return the labels of a plane or tile, learning nothing more. Arguments as `segment`."""
        checked = prepare(image, channel_axis=channel_axis, mask=mask)
        return self.segmentation(checked, scribbles, progress=progress).labels

    def segmentation(
        self, image: Image, scribbles: ArrayLike | None = None, *, progress: Progress = silent
    ) -> Segmentation:
        """Return the labels of a prepared image with their uncertainty and shares."""
        strokes = Strokes.of(scribbles, image.shape, image.valid)
        features = pixel_features(
            image, calibration=self.calibration, progress=portion(progress, 0, 0.7)
        )
        return self.apply(features, strokes, progress=portion(progress, 0.7, 1))

    def apply(
        self,
        features: PixelFeatures,
        strokes: Strokes,
        notes: tuple[str, ...] = (),
        progress: Progress = silent,
    ) -> Segmentation:
        """Segment from features that were made with this model's calibration."""
        labels = np.array(self.labels)
        painted = strokes.on_cells(labels, self.calibration.steps)
        costs = self.rule.costs(features.cells)
        members = relax(
            costs, features.cells, painted, self.rule.boundary, portion(progress, 0, 0.8)
        )
        if self.rule.familiarity is not None:
            labels = np.append(labels, 0)
        return Segmentation.of(costs, members, labels, features, strokes, notes)
