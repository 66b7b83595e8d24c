"""One search for similar texture or for defects: what was asked, its calls, and their script."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.progress import Progress, in_turn
from ...detection import (
    DEFECT_THRESHOLD,
    SIMILARITY_THRESHOLD,
    anomaly_map,
    label_defects,
    label_similar,
    map_series,
    similarity_map,
)
from ...detection.series import fill_maps
from ...library.examples import fingerprint
from ...segmentation import PixelFeatures, pixel_features
from ..script import code_of, gathering, in_console
from ..source import Source
from .request import REDRAW_INTERVAL, Request


@dataclass(frozen=True)
class Target:
    """What is looked for.

    Attributes
    ----------
    title : str
        Of its tab and its button.
    map, label : callable
        The functions that give the map, and the objects in it.
    map_role, role : str
        Of the layers of the map and of the objects.
    threshold, least, most : float
        The usual threshold, and the ends of its slider.
    """

    title: str
    map: Callable[..., NDArray[np.float32]]
    label: Callable[..., NDArray[np.int32]]
    map_role: str
    role: str
    threshold: float
    least: float
    most: float


SIMILAR = Target(
    "Find similar",
    similarity_map,
    label_similar,
    "similarity",
    "similar",
    SIMILARITY_THRESHOLD,
    0.05,
    0.95,
)
DEFECTS = Target(
    "Find defects", anomaly_map, label_defects, "anomaly", "defects", DEFECT_THRESHOLD, 0.25, 4.0
)


@dataclass(frozen=True)
class Search:
    """The arguments of a map. Equal searches give equal maps.

    Attributes
    ----------
    request : Request
        Its scribbles are the mask of the example or of the good sample, if that is painted.
    name : str or None
        The class of the request's library, if it has one.
    """

    target: Target
    request: Request
    name: str | None = None

    @property
    def source(self) -> Source:
        """The images."""
        return self.request.source

    @property
    def keywords(self) -> dict[str, Any]:
        """The options of the map's function that differ from its defaults."""
        options = self.request.options
        saved = {"library": options.library, "name": self.name} if self.name else {}
        return saved | ({} if options.texture_size == 1 else {"texture_size": options.texture_size})

    @property
    def keeps_features(self) -> bool:
        """Whether a further stroke can use the same features."""
        return self.target is SIMILAR and len(self.source) == 1 and self.name is None

    def script(self, drawn: Mapping[str, Any], classes: list[int], library_code: str) -> str:
        """Write the call as Python, which makes ``scores``. `drawn` is as for a `Request`."""
        is_painted = self.request.scribbles is not None
        lines, variables = gathering(self.source, drawn if is_painted else {}, classes)
        if is_painted:
            variables[1] = f"np.equal({variables[1]}, label)"
        function = self.target.map
        if len(self.source) > 1:
            function, variables = map_series, [f"nt.{function.__name__}", *variables]
        call = code_of(partial(function, **self.keywords), *variables, library="library")
        return "\n".join([*lines, *[library_code] * bool(self.name), f"scores = {call}"])


@dataclass(frozen=True)
class Cut:
    """How a map becomes objects or, with a `label`, one class."""

    threshold: float
    min_pixels: int
    label: int | None

    def apply(self, target: Target, maps: Any, progress: Progress) -> "Found":
        """Label each image's map."""
        call, counts = self._call(target), []
        labels = np.zeros(maps.shape, np.min_scalar_type(self.label) if self.label else np.int32)
        for number, _ in in_turn(range(len(maps)), progress):
            objects = call(maps[number])
            counts.append(int(objects.max()))
            labels[number] = (
                (objects > 0) * labels.dtype.type(self.label) if self.label else objects
            )
        return Found(labels, sum(counts), int(np.count_nonzero(labels)))

    def script(self, search: Search, start: str) -> str:
        """Return a script that goes on from `start`, which has made ``scores``."""
        is_series = len(search.source) > 1
        result = code_of(self._call(search.target), "each" if is_series else "scores")
        result = f"np.array([{result} for each in scores])" if is_series else result
        result = f"np.where({result}, {self.label}, 0)" if self.label else result
        return in_console(f"{start}\nresult = {result}")

    def _call(self, target: Target) -> partial[NDArray[np.int32]]:
        least = {"min_pixels": self.min_pixels} if self.min_pixels > 1 else {}
        return partial(target.label, threshold=self.threshold, **least)


@dataclass(frozen=True)
class Found:
    """The labels of each of a source's images, and the numbers of their objects and pixels."""

    labels: NDArray[Any]
    count: int
    pixels: int


class Mapper:
    """Answers searches on a worker thread, and keeps the last image's features between them."""

    def __init__(self) -> None:
        self._kept: tuple[object, str, PixelFeatures] | None = None

    def forget(self) -> None:
        """Free the features."""
        self._kept = None

    def prepare(self, request: Request, progress: Progress) -> PixelFeatures:
        """Read the image, and compute its features unless those of the same pixels are kept."""
        image, kept = request.source.read(), self._kept
        pixels = fingerprint(*image.channels)  # napari does not say when they change in place
        if kept is None or kept[:2] != (request.features, pixels):
            self._kept = kept = None  # never hold two sets at once
            size = request.options.texture_size
            features = pixel_features(image, texture_size=size, progress=progress)
            self._kept = kept = request.features, pixels, features
        return kept[2]

    def answer(
        self, search: Search, progress: Progress, *, first: int
    ) -> Iterator[tuple[NDArray[np.float32], bool]]:
        """Yield each image's map, and whether they are final. A series fills in from `first`."""
        source, masks, function = search.source, search.request.scribbles, search.target.map
        options: dict[str, Any] = search.keywords | {"progress": progress}
        if len(source) > 1:
            shown = -math.inf
            for maps in fill_maps(function, source, masks, first=first, **options):
                if time.monotonic() > shown + REDRAW_INTERVAL:
                    shown = time.monotonic()
                    yield maps, False
        else:
            is_kept = search.keeps_features
            image = self.prepare(search.request, progress) if is_kept else source.read()
            maps = function(image, None if masks is None else masks[0], **options)[np.newaxis]
        yield maps, True
