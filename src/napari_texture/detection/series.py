"""Maps of the planes of a stack, or of a time series, from what is painted on some of them."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.inputs import Image, prepare
from .._core.memory import require_memory
from .._core.planes import Planes
from .._core.progress import Progress, in_turn, silent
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
    *_, maps = fill_maps(
        function, images, painted, texture_size=texture_size, progress=progress, **options
    )
    return maps


def fill_maps(
    function: Callable[..., NDArray[np.float32]],
    images: Sequence[ArrayLike | Image] | Planes,
    painted: Sequence[ArrayLike] | NDArray[Any] | None,
    *,
    first: int = 0,
    texture_size: float = 1.0,
    progress: Progress = silent,
    **options: Any,
) -> Iterator[NDArray[np.float32]]:
    """Yield the one array of `map_series` after each image, from image `first` outwards."""
    if not len(images) or (painted is not None and len(painted) != len(images)):
        raise ValueError("Give at least one image and, if any is painted, a mask for each.")
    masks: Any = () if painted is None else painted
    teachers = [number for number, mask in enumerate(masks) if np.any(mask)]
    if len(masks) and not teachers:
        raise ValueError("Nothing is painted on any of the images.")
    shape = prepare(images[first]).shape
    require_memory(4 * len(images) * math.prod(shape), "The maps of this stack")
    maps = np.zeros((len(images), *shape), np.float32)

    @lru_cache(maxsize=2)  # one for each side of the first image
    def lesson(teacher: int) -> dict[str, Any]:
        image, mask = prepare_specimen(images[teacher]), masks[teacher]
        if function is similarity_map:
            return {"example": fit_similarity(image, mask, texture_size=texture_size)}
        return {"reference": prepare(image, mask=mask)}

    for number, share in in_turn(sorted(range(len(maps)), key=lambda n: abs(n - first)), progress):
        sample: dict[str, Any] = {}
        if function is not similarity_map and number in teachers:
            sample = {"good": masks[number]}
        elif teachers:
            sample = lesson(teachers[np.argmin(np.abs(np.subtract(teachers, number)))])
        how = {"texture_size": texture_size, "progress": share}
        maps[number] = function(images[number], **sample, **how, **options)
        yield maps
