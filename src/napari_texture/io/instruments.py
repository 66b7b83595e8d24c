"""The formats of instrument makers, such as CZI, ND2 and LIF, which bioio reads."""

from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.units import PixelSize
from . import colours
from .image_file import (
    ImageFile,
    Index,
    UnreadableError,
    check_alike,
    choose_series,
    stated_names,
)

READERS = {
    ".czi": "bioio-czi",
    ".nd2": "bioio-nd2",
    ".lif": "bioio-lif",
    ".dv": "bioio-dv",
    **dict.fromkeys((".oib", ".oir", ".vsi", ".ims", ".zvi", ".dm3", ".dm4"), "bioio-bioformats"),
}
"""The package that bioio needs for each extension."""


def open_instrument_file(path: Path, series: int | None = None) -> ImageFile:
    """Open a file through bioio. Scenes of one shape are a stack, as a TIFF's series are."""
    image = _bio_image(path)
    count = len(image.scenes)
    numbers = list(range(count)) if series is None else [choose_series(series, count)]
    check_alike(_about(image, number) for number in numbers)
    n_samples = dict(image.dims.items()).get("S", 1)
    is_rgb = image.dims.C == 1 and n_samples in (3, 4)
    convert = colours.drop_alpha if is_rgb and n_samples == 4 else None
    if is_rgb and path.suffix.lower() == ".czi":  # bioio leaves Zeiss's order of the colours
        convert = colours.from_bgr
    interval = image.time_interval if image.dims.T > 1 else None
    return ImageFile(
        path,
        _Scenes(path.resolve(), numbers, image.shape, image.dtype),
        "R" + image.dims.order,
        _pixel_size(image),
        convert,
        rgb=is_rgb,
        channel_names=stated_names(image.channel_names, image.dims.C * n_samples),
        time_step=interval.total_seconds() if interval else None,
    )


def _about(image: Any, number: int) -> dict[str, Any]:
    image.set_scene(number)
    return {
        "shapes": image.shape,
        "types": image.dtype,
        "pixel sizes": _pixel_size(image),
        "channels": tuple(map(str, image.channel_names)),
    }


def _pixel_size(image: Any) -> PixelSize | None:
    # Rounding undoes the noise of a size that was computed from the field of view.
    sizes = zip("ZYX", image.physical_pixel_sizes, strict=True)
    return PixelSize.of({axis: (f"{abs(size):.9g}", "µm") for axis, size in sizes if size})


def _bio_image(path: Path) -> Any:
    advice = (
        f"To open {path.suffix.lower()} files, install their reader: "
        f"pip install bioio {READERS[path.suffix.lower()]}"
    )
    try:
        import bioio
    except ModuleNotFoundError:
        raise UnreadableError(advice) from None
    if path.suffix.lower() not in bioio.plugins.get_plugins(use_cache=True):
        raise UnreadableError(advice)
    return bioio.BioImage(path, use_plugin_cache=True)


class _Scenes:
    """Scenes of one shape as an array that is read on slicing. Its first axis picks a scene."""

    def __init__(self, path: Path, numbers: list[int], shape: tuple[int, ...], dtype: Any):
        self.path, self.numbers = path, numbers
        self.shape, self.dtype = (len(numbers), *shape), np.dtype(dtype)
        self._lock = Lock()  # a reader has one current scene

    def __reduce__(self) -> tuple[Any, ...]:
        return _Scenes, (self.path, self.numbers, self.shape[1:], self.dtype)

    def __getitem__(self, key: Index) -> NDArray[Any]:
        # Not `dask_data`: for a colour CZI it repeats one colour, and it reads planes whole.
        with self._lock:
            parts = []
            for number in np.atleast_1d(np.array(self.numbers)[key[0]]).tolist():
                self._image.set_scene(number)
                chosen = {
                    axis: slice(*part.indices(length)) if isinstance(part, slice) else int(part)
                    for (axis, length), part in zip(self._image.dims.items(), key[1:], strict=True)
                }
                kept = "".join(axis for axis, part in chosen.items() if isinstance(part, slice))
                parts.append(self._image.get_image_data(kept, **chosen))
        return np.stack(parts) if isinstance(key[0], slice) else parts[0]

    @cached_property
    def _image(self) -> Any:
        return _bio_image(self.path)
