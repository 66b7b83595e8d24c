"""Segmenting one image, once or after every stroke."""

from threading import Lock
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..inputs import UNSTATED, ChannelAxis, Image, Spacing, prepare
from ..progress import Progress, portion, silent
from . import paper
from .calibration import check_factor
from .contours import label_pixels, relax, winners
from .examples import calibrate, library_spacing
from .features import PixelFeatures, pixel_features
from .grids import enlarge, grid_shape
from .measures import KINDS, PAPER_KINDS
from .model import Segmentation
from .strokes import Strokes
from .training import RegionCount, Task, fit_model, pixel_size, warn

if TYPE_CHECKING:
    from ..library.collection import Library

Method = Literal["learned", "paper"]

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
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    smoothness: float = 1.0,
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
    mask : array_like, optional
        Only the pixels where it is not 0 are segmented.
    spacing : float or sequence of float, optional
        The size of a pixel along each axis; with a library, in the library's unit.
    smoothness : float, optional
        Multiplies the automatic cost of a boundary. More gives fewer, rounder regions.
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
        image, channel_axis=channel_axis, mask=mask, spacing=spacing, texture_size=texture_size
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
    image, channel_axis, mask, spacing, texture_size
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
        mask: ArrayLike | None = None,
        spacing: Spacing = None,
        texture_size: float = 1.0,
    ) -> None:
        check_factor(texture_size, "texture_size")
        self.image = prepare(image, channel_axis=channel_axis, mask=mask, spacing=spacing)
        self._texture_size = texture_size
        self._size = pixel_size(self.image, spacing)
        self._lock = Lock()
        self._kept: tuple[object, PixelFeatures, tuple[str, ...]] | None = None

    def prepare(self, progress: Progress = silent, *, library: "Library | None" = None) -> None:
        """Compute the features now, rather than on first use."""
        self._features(library, KINDS, progress)

    def preview(
        self,
        scribbles: ArrayLike | None = None,
        *,
        n_regions: RegionCount = None,
        library: "Library | None" = None,
        smoothness: float = 1.0,
        progress: Progress = silent,
    ) -> NDArray[Any]:
        """Return rough labels quickly, whatever the image's size. Arguments as for `segment`."""
        shape = self.image.shape
        strokes = Strokes.of(scribbles, shape, self.image.valid)
        task = Task([strokes], n_regions, library, smoothness)
        task.check(self.image)
        features, _ = self._features(library, KINDS, portion(progress, 0, 0.8))
        thinning = features.cells.thinning(_PREVIEW_CELLS)
        model = fit_model(
            features.cells,
            features.calibration,
            self._size,
            task,
            thinning=thinning,
            progress=portion(progress, 0.8, 1),
        )
        cells, labels = features.cells.thinned(thinning), np.array(model.labels)
        steps = np.multiply(features.calibration.steps, thinning)
        painted = strokes.on_cells(labels, steps)
        members = relax(model.rule.costs(cells), cells, painted, model.rule.boundary)
        blocks = np.maximum(1, steps / _PREVIEW_DETAIL)
        classes = winners(enlarge(members, steps / blocks, grid_shape(shape, blocks)))
        return label_pixels(classes, labels, features, strokes, blocks)

    def segment(
        self,
        scribbles: ArrayLike | None = None,
        *,
        n_regions: RegionCount = None,
        library: "Library | None" = None,
        method: Method = "learned",
        smoothness: float = 1.0,
        leave_unknown: bool = False,
        progress: Progress = silent,
    ) -> Segmentation:
        """Return the labels that `segment` would, with their uncertainty and shares."""
        if method not in ("learned", "paper"):
            raise ValueError(f'method must be "learned" or "paper", not {method!r}.')
        strokes = Strokes.of(scribbles, self.image.shape, self.image.valid)
        task = Task([strokes], n_regions, library, smoothness, leave_unknown)
        task.check(self.image)
        if method == "paper":
            result = self._by_paper(task, progress)
        else:
            features, notes = self._features(library, KINDS, portion(progress, 0, 0.4))
            model = fit_model(
                features.cells,
                features.calibration,
                self._size,
                task,
                progress=portion(progress, 0.4, 0.8),
            )
            result = model.apply(features, strokes, notes, portion(progress, 0.8, 1))
        progress(1.0)
        return result

    def _by_paper(self, task: Task, progress: Progress) -> Segmentation:
        labels = np.array([1, 2]) if task.n_regions == 2 else task.labels()
        if task.library is not None or len(labels) != 2:
            raise ValueError(
                "The paper's method finds two regions and takes no library. "
                "Give n_regions=2, or strokes of two labels."
            )
        features, _ = self._features(None, PAPER_KINDS, portion(progress, 0, 0.4))
        painted = task.strokes[0].on_cells(labels, features.calibration.steps)
        weight = paper.BOUNDARY * task.smoothness
        costs = paper.contour_costs(features.cells, painted, weight, portion(progress, 0.4, 0.9))
        members = relax(costs, features.cells, painted, weight)
        return Segmentation.of(costs, members, labels, features, task.strokes[0])

    def _features(
        self, library: "Library | None", kinds: tuple[str, ...], progress: Progress
    ) -> tuple[PixelFeatures, tuple[str, ...]]:
        key: object = kinds
        if library is not None:
            key = library_spacing(library), {example.n_channels for example in library.examples}
        with self._lock:
            if self._kept is None or self._kept[0] != key:
                calibration, notes = calibrate(
                    [self.image], library, self._texture_size, self._size
                )
                features = self._kept and self._kept[1]
                if not (
                    features and (features.calibration, features.kinds) == (calibration, kinds)
                ):
                    self._kept = features = None  # never hold two sets at once
                    features = pixel_features(
                        self.image, calibration=calibration, kinds=kinds, progress=progress
                    )
                self._kept = key, features, notes
            return self._kept[1:]
