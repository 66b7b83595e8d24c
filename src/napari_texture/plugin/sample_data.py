"""The entries of File > Open Sample."""

from .. import samples
from ..palette import LABEL_COLOURS
from .reader import LayerData


def micrograph() -> list[LayerData]:
    """Return the layers of `samples.micrograph`."""
    return _layers(samples.micrograph(), "micrograph")


def mosaic() -> list[LayerData]:
    """Return the layers of `samples.mosaic`."""
    return _layers(samples.mosaic(), "mosaic")


def equal_statistics() -> list[LayerData]:
    """Return the layers of `samples.equal_statistics`."""
    return _layers(samples.equal_statistics(), "equal statistics")


def perspective() -> list[LayerData]:
    """Return the layers of `samples.perspective`."""
    return _layers(samples.perspective(), "perspective")


def particles() -> list[LayerData]:
    """Return the layers of `samples.particles`."""
    return _layers(samples.particles(), "particles")


def _layers(sample: samples.Sample, name: str) -> list[LayerData]:
    classes = {
        "features": {"index": list(range(len(sample.names) + 1)), "name": ["", *sample.names]},
        "colormap": LABEL_COLOURS,
    }
    return [
        (sample.image, {"name": name}, "image"),
        (sample.truth, {"name": f"{name} truth", "visible": False, **classes}, "labels"),
        (sample.strokes, {"name": f"{name} strokes", "opacity": 1, **classes}, "labels"),
    ]
