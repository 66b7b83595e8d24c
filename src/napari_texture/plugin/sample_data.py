"""The entries of File > Open Sample."""

from collections.abc import Callable
from functools import partial

from .. import samples
from .._core.palette import LABEL_COLOURS
from .reader import LayerData


def _layers(make: Callable[[], samples.Sample]) -> list[LayerData]:
    sample, name = make(), make.__name__.replace("_", " ")
    classes = {
        "features": {"index": list(range(len(sample.names) + 1)), "name": ["", *sample.names]},
        "colormap": LABEL_COLOURS,
    }
    return [
        (sample.image, {"name": name}, "image"),
        (sample.truth, {"name": f"{name} truth", "visible": False, **classes}, "labels"),
        (sample.strokes, {"name": f"{name} strokes", "opacity": 1, **classes}, "labels"),
    ]


micrograph = partial(_layers, samples.micrograph)
mosaic = partial(_layers, samples.mosaic)
equal_statistics = partial(_layers, samples.equal_statistics)
perspective = partial(_layers, samples.perspective)
particles = partial(_layers, samples.particles)
