"""Segmenting one image, once or after every stroke."""

from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing, Window
from .._core.progress import Progress, portion, silent
from .._core.specimen import prepare_specimen
from . import paper
from .contours import class_factors, label_pixels, region_odds
from .features import KINDS, PAPER_KINDS, PixelFeatures, pixel_features
from .grids import enlarge, grid_shape, winners
from .library_samples import calibrate
from .model import Model
from .options import Method, RegionCount, SegmentOptions, Smoothness
from .regions import share_out
from .result import Segmentation
from .training import fit, fit_image, overview_steps, warn
from .training_set import TrainingSet

if TYPE_CHECKING:
    from ..library.collection import Library

_PREVIEW_CELLS = 5000
_PREVIEW_DETAIL = 4  # a preview's blocks along the side of one of its cells


def segment(
    image: ArrayLike | Image,
    scribbles: ArrayLike | None = None,
    *,
    n_regions: RegionCount = None,
    library: "Library | None" = None,
    method: Method = "learned",
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    smoothness: Smoothness = 1.0,
    texture_size: float = 1.0,
    leave_unknown: bool = False,
    progress: Progress = silent,
) -> NDArray[Any]:
    """Divide an image into its textures, from strokes, a library or a number of regions.

    Parameters
    ----------
    image : array_like
        Booleans, integers or floats, in any number of dimensions.
    scribbles : array_like of int, optional
        A stroke on each texture, with a label for each; 0 is not painted. With a library they
        are corrections, and labels beyond its classes are further classes.
    n_regions : int or "auto", optional
        Without strokes or a library, the number of textures to find. Label 1 is the largest.
    library : Library, optional
        Examples of the textures. Label k is ``library.classes[k - 1]``.
    method : {"learned", "paper"}, optional
        "paper" is the two-region contour of Xia, Delon and Gousseau. It takes ``n_regions=2``, or
        starts from strokes of two labels.
    channel_axis : int or None, optional
        The axis of the colours or channels, which all count as evidence; None if there is none.
    rgb : bool, optional
        Whether the channels are red, green and blue. By default three are, and four if the last
        is constant.
    mask : array_like, optional
        Only the pixels where it is not 0 are segmented. By default a data bar, a frame and a
        burnt-in scale bar are left out; True keeps every pixel.
    spacing : float or sequence of float, optional
        The size of a pixel along each axis; with a library, in the library's unit.
    smoothness : float or dict, optional
        Multiplies the automatic cost of a boundary. More gives fewer, rounder regions. A dict
        such as ``{2: 4.0}`` gives the factor of some labels.
    texture_size : float, optional
        Multiplies the automatic scale of the features. More suits coarser textures.
    leave_unknown : bool, optional
        Give 0 to the areas that are unlike every class of the library.
    progress : callable, optional
        Called with the fraction done. It cancels by raising.

    Returns
    -------
    ndarray of int
        A label for each pixel. Painted pixels keep theirs; NaN and masked ones get 0.

    Warns
    -----
    PixelSizeWarning
        If the image was analysed at the library's pixel size, which is not its own.

    Examples
    --------
    >>> from napari_texture import samples
    >>> sample = samples.mosaic()
    >>> bool((segment(sample.image, sample.strokes) == sample.truth).mean() > 0.95)
    True
    """
    segmenter = Segmenter(
        image,
        channel_axis=channel_axis,
        rgb=rgb,
        mask=mask,
        spacing=spacing,
        texture_size=texture_size,
    )
    result = segmenter.segment(
        scribbles,
        n_regions=n_regions,
        library=library,
        method=method,
        smoothness=smoothness,
        leave_unknown=leave_unknown,
        progress=progress,
    )
    warn(result.notes)
    return result.labels


class Segmenter:
    """Segments one image again and again, computing its features once.

    A result depends on the arguments alone, never on earlier calls. Threads may share the object.

    Parameters
    ----------
    image, channel_axis, rgb, mask, spacing, texture_size
        As for `segment`.

    Examples
    --------
    >>> from napari_texture import samples
    >>> sample = samples.equal_statistics()
    >>> live = Segmenter(sample.image)
    >>> rough = live.preview(sample.strokes)
    >>> sorted(live.segment(sample.strokes).shares)
    [1, 2]
    """

    def __init__(
        self,
        image: ArrayLike | Image,
        *,
        channel_axis: ChannelAxis = UNSTATED,
        rgb: bool | None = None,
        mask: ArrayLike | None = None,
        spacing: Spacing = None,
        texture_size: float = 1.0,
    ) -> None:
        self._texture_size = SegmentOptions(texture_size=texture_size).texture_size
        self.image = prepare_specimen(
            image, channel_axis=channel_axis, rgb=rgb, mask=mask, spacing=spacing
        )
        self._lock = Lock()
        self._kept: tuple[object, PixelFeatures, tuple[str, ...]] | None = None

    def prepare(self, progress: Progress = silent, **options: Any) -> None:
        """Compute the features for some options of `segment` now, rather than on first use."""
        self.features(progress, **options)

    def features(self, progress: Progress = silent, **options: Any) -> PixelFeatures:
        """Return the features that `segment` uses with these options."""
        return self._features(self._options(options), progress)[0]

    def preview(
        self, scribbles: ArrayLike | None = None, *, progress: Progress = silent, **options: Any
    ) -> NDArray[Any]:
        """Return rough labels quickly, whatever the image's size. Arguments as for `segment`."""
        how = self._options(options | {"method": "learned"})
        strokes = how.checked_strokes(scribbles, self.image)
        features, _ = self._features(how, portion(progress, 0, 0.8))
        calibration, shape = features.calibration, self.image.shape
        thinning = overview_steps([self.image], calibration, _PREVIEW_CELLS)
        data = TrainingSet.of(features, strokes, how.labels([strokes]), thinning)
        size, share = self.image.pixel_size, portion(progress, 0.8, 1)
        classifier = fit(data, how, [strokes], calibration, size, hasty=True, progress=share)
        chances = classifier.predict_at(data.cells, data.columns, (), data.painted.shape)
        factors = class_factors(how.smoothness, classifier.labels)
        odds = region_odds(chances, data.cells, data.painted, classifier.bulkiness, factors)
        if odds is not None:
            chances = share_out(chances, classifier.bulkiness, np.exp(odds))
        steps = np.multiply(calibration.steps, thinning)
        blocks = np.maximum(1, steps / _PREVIEW_DETAIL)
        classes = winners(enlarge(chances, steps / blocks, grid_shape(shape, blocks)))
        return label_pixels(classes, classifier.labels, strokes, self.image.valid, blocks)

    def segment(
        self,
        scribbles: ArrayLike | None = None,
        *,
        window: Window | None = None,
        progress: Progress = silent,
        **options: Any,
    ) -> Segmentation:
        """Return the labels that `segment` would, with their probabilities and shares.

        With a `window`, a slice for each axis, return that part alone, in a time that hardly
        depends on the rest. It agrees with the whole result but for a few pixels.
        """
        how = self._options(options)
        strokes = how.checked_strokes(scribbles, self.image)
        features, notes = self._features(how, portion(progress, 0, 0.5))
        learn = paper.fit_densities if how.method == "paper" else fit_image
        classifier = learn(features, strokes, how, portion(progress, 0.5, 0.75))
        model = Model(features.calibration, classifier, how.smoothness)
        if window is None:
            result = model.apply(features, strokes, notes, portion(progress, 0.75, 1))
        else:
            outer, inner = _with_margin(window, self.image.shape, model.step)
            result = model.apply(features.crop(outer), strokes.crop(outer), notes).crop(inner)
        progress(1.0)
        return result

    def _options(self, options: dict[str, Any]) -> SegmentOptions:
        options.setdefault("texture_size", self._texture_size)
        return SegmentOptions(**options)

    def _features(
        self, how: SegmentOptions, progress: Progress
    ) -> tuple[PixelFeatures, tuple[str, ...]]:
        library, kinds = how.library, PAPER_KINDS if how.method == "paper" else KINDS
        key = kinds, how.texture_size, library and library.digest
        with self._lock:
            if self._kept is None or self._kept[0] != key:
                image = self.image if library is None else library.match_channels(self.image)
                calibration, notes = calibrate([image], library, how.texture_size)
                features = self._kept and self._kept[1]
                if not (
                    features
                    and (features.calibration, features.kinds) == (calibration, kinds)
                    and features.image.channel_names == image.channel_names
                ):
                    self._kept = features = None  # never hold two sets at once
                    features = pixel_features(
                        image, calibration=calibration, kinds=kinds, progress=progress
                    )
                self._kept = key, features, notes
            return self._kept[1:]


def _with_margin(
    window: Window, shape: tuple[int, ...], steps: tuple[int, ...]
) -> tuple[Window, Window]:
    """Return a larger window that starts at multiples of `steps`, and `window` as seen in it."""
    if len(window) != len(shape) or any(
        not isinstance(part, slice) or part.step not in (None, 1) or not range(size)[part]
        for part, size in zip(window, shape, strict=True)
    ):
        raise ValueError(f"The window must be {len(shape)} slices of the image, not {window}.")
    outer, inner = [], []
    for part, size, step in zip(window, shape, steps, strict=True):
        start, stop, _ = part.indices(size)
        first = max(0, (start // step - 2) * step)
        outer.append(slice(first, min(size, (stop // step + 3) * step)))
        inner.append(slice(start - first, stop - first))
    return tuple(outer), tuple(inner)
