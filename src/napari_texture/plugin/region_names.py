"""The names and colours of the regions that a Labels or Shapes layer holds."""

from collections.abc import Iterable

import numpy as np
from napari.layers import Labels, Shapes
from napari.utils.colormaps import label_colormap
from qtpy.QtGui import QColor

from .layers import class_names

NO_REGIONS = "The regions' layer has nothing on this image. Paint or draw a region first."


def region_names(layer: Labels | Shapes, labels: Iterable[int]) -> dict[int, str]:
    """Return what to call each label."""
    given, noun = class_names(layer), "label" if isinstance(layer, Labels) else "shape"
    return {label: given.get(label, f"{noun} {label}") for label in labels}


def region_colours(layer: Labels | Shapes, labels: Iterable[int]) -> dict[int, str]:
    """Return each label's colour. Shapes that all look alike get the colours of labels."""
    if isinstance(layer, Labels):
        colour_of = layer.colormap.map
    else:
        tables = [layer.face_color, layer.edge_color]
        telling = [table for table in tables if len(np.unique(table[:, :3], axis=0)) > 1]
        colour_of = (lambda label: telling[0][label - 1]) if telling else label_colormap().map
    return {label: QColor.fromRgbF(*np.ravel(colour_of(label))[:3]).name() for label in labels}
