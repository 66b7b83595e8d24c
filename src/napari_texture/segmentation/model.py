"""A learned model, which segments any number of planes or tiles alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.inputs import UNSTATED, ChannelAxis, Image
from .._core.progress import Progress, portion, silent
from .._core.specimen import prepare_specimen
from ..library.channels import match_channels
from .calibration import Calibration
from .classifier import Classifier
from .contours import find_contours
from .features import PixelFeatures, pixel_features
from .options import Smoothness
from .result import Segmentation
from .strokes import Strokes

_MARGIN = {2: 32, 3: 12}  # cells that a tile needs around it; a volume can afford fewer
_ALIGNMENT = 4  # cells, so that the solver's coarser grids coincide as well


@dataclass(frozen=True, eq=False)
class Model:
    """One intensity mapping, scale and classifier for many planes or tiles, from `train`.

    Attributes
    ----------
    calibration : Calibration
    classifier : Classifier
    smoothness : float or dict
    channels : tuple
        Those of the library that it was learned from, if any.
    """

    calibration: Calibration
    classifier: Classifier
    smoothness: Smoothness = 1.0
    channels: Any = ()

    @property
    def labels(self) -> tuple[int, ...]:
        """The labels that it gives, other than 0."""
        return tuple(label for label in self.classifier.labels if label)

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
        rgb: bool | None = None,
        mask: ArrayLike | None = None,
        progress: Progress = silent,
    ) -> NDArray[Any]:
        """Return the labels of a plane or tile, learning nothing more. Arguments as `segment`."""
        checked = prepare_specimen(image, channel_axis=channel_axis, rgb=rgb, mask=mask)
        return self.segmentation(checked, scribbles, progress=progress).labels

    def segmentation(
        self, image: Image, scribbles: ArrayLike | None = None, *, progress: Progress = silent
    ) -> Segmentation:
        """Return the labels of a prepared image with their probabilities and shares."""
        if self.channels:
            image = match_channels(self.channels, image)
        share = portion(progress, 0, 0.6)
        features = pixel_features(image, calibration=self.calibration, progress=share)
        strokes = Strokes.of(scribbles, image.shape, features.image.valid)
        return self.apply(features, strokes, progress=portion(progress, 0.6, 1))

    def apply(
        self,
        features: PixelFeatures,
        strokes: Strokes,
        notes: tuple[str, ...] = (),
        progress: Progress = silent,
    ) -> Segmentation:
        """Segment from features that were made with this model's calibration."""
        classes, bulkiness = self.classifier.labels, self.classifier.bulkiness
        evidence = self.classifier.predict(features)
        labels = find_contours(
            evidence,
            features,
            strokes,
            labels=classes,
            bulkiness=bulkiness,
            smoothness=self.smoothness,
            progress=portion(progress, 0.4, 1),
        )
        valid = features.image.valid
        return Segmentation(
            labels, classes, notes, evidence, bulkiness, self.calibration, strokes, valid
        )
