"""The colours of classes: the same in every layer, table and picture."""

CLASS_COLOURS = (
    # The first seven are Okabe and Ito's, which readers with colour blindness can tell apart.
    *("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#0072b2"),
    *("#9d4edd", "#a3e635", "#ff4d6d", "#2ee6d6", "#8c564b", "#ffd6a5", "#3a0ca3"),
    *("#6b8e23", "#ff00ff", "#b8c0ff", "#9d0208", "#caffbf", "#005f73"),
)
"""Class ``k`` has colour ``k - 1``; after the last, the colours repeat."""


LABEL_COLOURS = ["transparent", *CLASS_COLOURS]
"""The colours of the labels from 0, which is no class."""
