"""Maps of the planes of a stack, or of a time series, from what is painted on some of them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.inputs import Image, prepare
from .._core.memory import require_memory
from .._core.planes import Planes
from .._core.progress import Progress, in_turn, portion, silent
from .._core.specimen import prepare_specimen
from .similarity import fit_similarity, similarity_map


def map_series(
    function: Callable[..., NDArray[np.float32]],
    images: Sequence[ArrayLike | Image] | Planes,
    painted: Sequence[ArrayLike] | NDArray[Any] | None = None,
    *,
    texture_size: float = 1.0,
    progress: Progress = silent,
    **options: Any,
) -> NDArray[np.float32]:
    """Map each image of a series. One that is not painted goes by the nearest that is.

    Parameters
    ----------
    function : callable
        `similarity_map` or `anomaly_map`.
    images : sequence of array_like
        Of one shape. Use `prepare` to give each its channels, mask or pixel size.
    painted : sequence of array_like, optional
        For each image, the mask of the example or of the good sample. Some may be empty.
    texture_size, progress, **options : optional
        As for `function`.

    Returns
    -------
    ndarray of float32
        The maps, along the first axis.

    Examples
    --------
    >>> from napari_texture import samples
    >>> sample = samples.equal_statistics()
    >>> stroke = sample.strokes == 1
    >>> maps = map_series(similarity_map, [sample.image] * 2, [stroke, 0 * stroke])
    >>> np.array_equal(*maps)
    True
    """
    if not len(images) or (painted is not None and len(painted) != len(images)):
        raise ValueError("Give at least one image and, if any is painted, a mask for each.")
    shape = prepare(images[0]).shape
    require_memory(4 * len(images) * math.prod(shape), "The maps of this stack")
    maps = np.zeros((len(images), *shape), np.float32)
    masks: Any = () if painted is None else painted
    teachers = [number for number, mask in enumerate(masks) if np.any(mask)]
    if len(masks) and not teachers:
        raise ValueError("Nothing is painted on any of the images.")
    last, lesson = None, dict[str, Any]()
    for number, share in in_turn(range(len(images)), progress):
        teacher = min(teachers, key=lambda other: abs(other - number), default=None)
        how: dict[str, Any] = {"texture_size": texture_size, "progress": portion(share, 0, 0)}
        if function is similarity_map:
            if teacher is not None and teacher != last:
                lesson = {"example": fit_similarity(images[teacher], masks[teacher], **how)}
        elif teacher == number:
            lesson = {"good": masks[number]}
        elif teacher is not None:
            lesson = {"reference": prepare(prepare_specimen(images[teacher]), mask=masks[teacher])}
        last, how["progress"] = teacher, share
        maps[number] = function(images[number], **how, **lesson, **options)
    return maps
