"""Segmenting the planes of a stack, or the frames of a film, with one model."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing, check_labels
from .._core.progress import Progress, in_turn, portion, silent
from .._core.specimen import prepare_specimen
from .result import Segmentation
from .segmenter import Segmenter
from .training import train
from .windows import training_pieces


def segment_series(
    images: Sequence[ArrayLike | Image],
    scribbles: Sequence[ArrayLike] | None = None,
    *,
    channel_axis: ChannelAxis = UNSTATED,
    rgb: bool | None = None,
    spacing: Spacing = None,
    progress: Progress = silent,
    **options: Any,
) -> NDArray[Any]:
    """Segment images of one shape with one model, so that strokes on a few serve all.

    Parameters
    ----------
    images : sequence of array_like
        The planes or frames; a stack will do.
    scribbles : sequence of array_like, optional
        The strokes on each image. Most may be all 0.
    channel_axis : int or None, optional
        The axis of the channels within one image.
    rgb, spacing
        As for `segment`.
    progress : callable, optional
        Called with the fraction done.
    **options
        ``library``, ``n_regions`` and the other options of `segment`. The paper's method learns
        nothing, so it takes each image by itself.

    Returns
    -------
    ndarray, shape (n_images, ...)

    Examples
    --------
    >>> from napari_texture import samples
    >>> sample = samples.mosaic()
    >>> images = [sample.image, sample.image[::-1]]
    >>> segment_series(images, [sample.strokes, 0 * sample.strokes]).shape
    (2, 512, 512)
    """
    if len(images) == 0 or (scribbles is not None and len(scribbles) != len(images)):
        raise ValueError("Give at least one image and, if there are strokes, an array for each.")

    def read(number: int) -> Image:
        return prepare_specimen(images[number], channel_axis=channel_axis, rgb=rgb, spacing=spacing)

    steps = segment_each(read, len(images), scribbles, progress=progress, **options)
    return np.stack([result.labels for _, result in steps])


def segment_each(
    read: Callable[[int], Image],
    count: int,
    scribbles: Any = None,
    *,
    first: int = 0,
    method: Any = "learned",
    progress: Progress = silent,
    **options: Any,
) -> Iterator[tuple[int, Segmentation]]:
    """Yield each image's number and result, outwards from `first`; see `segment_series`."""
    read = lru_cache(maxsize=1)(read)
    shape = read(first).shape

    def painted(number: int) -> Any:
        return None if scribbles is None else check_labels(scribbles[number], shape, "strokes")

    if method == "learned":
        pieces = training_pieces(count, shape, scribbles)
        model = train(
            [read(number).crop(window) for number, window in pieces],
            None if scribbles is None else [painted(number)[window] for number, window in pieces],
            progress=portion(progress, 0, 0.2),
            **options,
        )
        label: Callable[..., Segmentation] = model.segmentation
    else:
        label = partial(segment_alone, method=method, **options)
    order = sorted(range(count), key=lambda number: abs(number - first))
    for number, share in in_turn(order, portion(progress, 0.2, 1)):
        yield number, label(read(number), painted(number), progress=share)


def segment_alone(
    image: Image,
    scribbles: Any,
    *,
    progress: Progress,
    spacing: Spacing = None,
    texture_size: float = 1.0,
    **options: Any,
) -> Segmentation:
    """Segment an image of a series by the paper's method, from its strokes if it has any."""
    if scribbles is None or not scribbles.any():
        scribbles, options = None, {"n_regions": 2, **options}
    segmenter = Segmenter(image, spacing=spacing, texture_size=texture_size)
    return segmenter.segment(scribbles, progress=progress, **options)
