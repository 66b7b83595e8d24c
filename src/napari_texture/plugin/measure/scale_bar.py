"""Setting the pixel size from a line along the scale bar."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from qtpy.QtWidgets import QApplication, QInputDialog

from ..._core.units import PixelSize, canonical_unit, convert
from ..pixel_size import set_pixel_size
from ..tool import Tool

SCALE_BAR = "scale bar"
_SHORTEST = 5  # pixels


def ask_for_length(tool: Tool, line: NDArray[Any]) -> None:
    """Ask how long a line is, given in the image layer's pixels, and set the pixel size by it."""
    pixels = float(np.linalg.norm(line[-1] - line[0]))
    if pixels < _SHORTEST:
        raise ValueError("Press Scale bar again, and drag from one end of the bar to the other.")
    question = f"The line is {pixels:.1f} pixels long. Type its true length, such as 10 um:"
    text, is_given = QInputDialog.getText(QApplication.activeWindow(), "Scale bar", question)
    if not is_given:
        return tool.say("The pixel size stays as it was.")
    try:
        length = PixelSize.parse(text)
    except ValueError:
        length = None
    if length is None or len(set(length.sizes.values())) > 1:
        raise ValueError(f"“{text}” is no length. Draw the line again, and type it as 10 um.")
    sizes = dict.fromkeys("YX", float(f"{length.sizes['X'] / pixels:.5g}"))
    old = tool.picker.pixel_size
    if old and len(old.sizes) == 3 and canonical_unit(old.unit):  # the bar says nothing of depth
        sizes = {"Z": convert(old.sizes[0], old.unit, length.unit)} | sizes
    set_pixel_size(tool.layer, PixelSize(sizes, length.unit))
    return tool.say(f"A pixel is {sizes['X']:g} {length.unit} wide. Press Measure.")
