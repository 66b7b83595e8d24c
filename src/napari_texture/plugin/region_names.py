"""The names and colours of the regions that a Labels or Shapes layer holds."""

from collections.abc import Iterable

import numpy as np
from napari.layers import Labels, Shapes
from napari.utils.colormaps import CyclicLabelColormap
from qtpy.QtGui import QColor

from .._core.palette import LABEL_COLOURS
from .layers import class_names

NO_REGIONS = "The regions' layer has nothing on this image. Paint or draw a region first."


def region_names(layer: Labels | Shapes, labels: Iterable[int]) -> dict[int, str]:
    """Return what to call each label."""
    given, noun = class_names(layer), "label" if isinstance(layer, Labels) else "shape"
    return {label: given.get(label, f"{noun} {label}") for label in labels}


def region_colours(layer: Labels | Shapes, labels: Iterable[int]) -> dict[int, str]:
    """Return each label's colour. Shapes that look alike, or are all grey, get the classes'."""
    if isinstance(layer, Labels):
        colour_of = layer.colormap.map
    else:
        tables = [table[:, :3] for table in (layer.face_color, layer.edge_color)]
        telling = [t for t in tables if len(np.unique(t, axis=0)) > 1 and np.ptp(t, axis=1).any()]
        usual = CyclicLabelColormap(LABEL_COLOURS).map
        colour_of = (lambda label: telling[0][label - 1]) if telling else usual
    return {label: QColor.fromRgbF(*np.ravel(colour_of(label))[:3]).name() for label in labels}
