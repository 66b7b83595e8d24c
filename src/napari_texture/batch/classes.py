"""The classes of a run: their names, and the smoothness that is given to some by name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..io.image_file import ImageFile
from ..io.reading import open_labels
from ..library import Library
from ..segmentation import SegmentOptions
from ..segmentation.strokes import MOST_CLASSES


def class_names(library: Library | None, strokes: ImageFile | None) -> dict[int, str]:
    """Return the names that a library and saved strokes, which must agree, give to labels."""
    known = [] if library is None else library.classes
    painted = strokes.classes if strokes else {}
    for label, name in painted.items():
        if name in known and known.index(name) + 1 != label:
            raise ValueError(
                f"The strokes give {name!r} the label {label}, but the library gives it "
                f"{known.index(name) + 1}. Paint them with the library's classes."
            )
    return painted | dict(enumerate(known, 1))


def smoothness_by_label(
    options: SegmentOptions, strokes: Path | None, factors: Mapping[Any, float]
) -> dict[int, float]:
    """Return each label's smoothness: from `factors`, by its name or label, or else the options'.

    Where a class's name is another's label, the name counts.
    """
    classes = _classes(options, strokes)
    usual = options.smoothness
    result = {k: usual.get(k, 1.0) if isinstance(usual, Mapping) else usual for k in classes}
    labels: dict[Any, int] = {key: label for label in classes for key in (label, str(label))}
    labels |= {name: label for label, name in classes.items()}
    for key, factor in factors.items():
        if key not in labels:
            named = ", ".join(f"{name} ({label})" for label, name in classes.items())
            choice = "Regions have only labels, from 1" if options.n_regions else f"Use {named}"
            raise ValueError(
                f"There is no class {key!r} to give a smoothness. "
                f"{choice if classes else 'Give a library, strokes or a number of regions'}."
            )
        result[labels[key]] = factor
    return result


def _classes(options: SegmentOptions, strokes: Path | None) -> dict[int, str]:
    """Return every label that a run may give, with its name or else its number."""
    count = MOST_CLASSES if options.n_regions == "auto" else options.n_regions or 0
    labels, file = set(range(1, count + 1)), None
    if strokes is not None:
        try:
            file = open_labels(strokes)
            labels |= {int(label) for label in np.asarray(np.unique(file.to_dask())) if label}
        except ValueError as error:
            raise ValueError(f"The strokes, {strokes}: {error}") from error
    return {label: str(label) for label in sorted(labels)} | class_names(options.library, file)
