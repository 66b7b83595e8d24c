"""A sample project of generated micrographs: a steel, cooled quickly and slowly."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from scipy import ndimage, spatial

from ..io.folders import PathLike
from ..samples import Sample
from ..segmentation import strokes_from_labels
from .project import Project

_SHAPE = 384, 512
_PIXEL_SIZE = 0.25  # µm
_NAMES = "ferrite", "pearlite", "carbide"
_FIELDS = 4
# The share of the grains that are pearlite, and of the grain boundaries that carry carbide.
_TREATMENTS = {"air cooled": (0.65, 0.25), "furnace cooled": (0.35, 0.6)}
_GRAINS = 36


def steel_field(seed: int = 0, pearlite: float = 0.5, carbide: float = 0.4) -> Sample:
    """Return grains of plain ferrite and of lamellar pearlite, with carbide on some boundaries.

    Examples
    --------
    >>> steel_field().names
    ('ferrite', 'pearlite', 'carbide')
    """
    random = np.random.default_rng(seed)

    def noise(sigma: float) -> NDArray[Any]:
        field = ndimage.gaussian_filter(random.normal(size=_SHAPE), sigma)
        return field / field.std()

    rows, columns = np.indices(_SHAPE) + 3 * np.stack([noise(16), noise(16)])
    centres = spatial.KDTree(random.uniform(0, _SHAPE, (_GRAINS, 2)))
    distances, nearest = centres.query(np.stack([rows, columns], axis=-1), k=2)
    grain, depth = nearest[..., 0], distances[..., 1] - distances[..., 0]
    has_carbide = random.random((_GRAINS, _GRAINS)) < carbide
    is_carbide = has_carbide[nearest.min(axis=-1), nearest.max(axis=-1)] & (depth < 7 + noise(8))
    truth = np.where(is_carbide, 3, 1 + (random.random(_GRAINS) < pearlite)[grain])

    angle, period = random.uniform((0, 5), (np.pi, 9), (_GRAINS, 2))[grain].transpose(2, 0, 1)
    lamellae = np.sin(2 * np.pi * (rows * np.cos(angle) + columns * np.sin(angle)) / period)
    tone = random.normal(0, 7, _GRAINS)[grain]
    ferrite = 125 + tone - 45 * (depth < 1.5)
    phases = np.choose(truth - 1, [ferrite, 120 + tone + 42 * lamellae, 195 + 4 * noise(2)])
    image = ndimage.gaussian_filter(phases, 0.8) + 6 * noise(0.5) + 4 * noise(60)
    image = np.rint(image * random.uniform(0.9, 1.1)).clip(0, 255).astype(np.uint8)
    truth = truth.astype(np.uint8)
    return Sample(image, truth, strokes_from_labels(truth), _NAMES)


def sample_project(folder: PathLike, *, painted: bool = True) -> Project:
    """Write eight micrographs and their project into a new folder, and return it, open.

    If `painted`, the classes are named and the first image has a few strokes.
    """
    folder = Path(folder)
    if folder.exists() and any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty. Choose a new folder for the sample.")
    size = {f"PhysicalSize{axis}": _PIXEL_SIZE for axis in "XY"}
    strokes = []
    for number, (group, shares) in enumerate(_TREATMENTS.items()):
        (folder / "images" / group).mkdir(parents=True)
        for field in range(_FIELDS):
            sample = steel_field(_FIELDS * number + field, *shares)
            path = folder / "images" / group / f"field {field + 1}.tif"
            tifffile.imwrite(path, sample.image, ome=True, metadata={"axes": "YX", **size})
            strokes.append(sample.strokes)
    project = Project.create(folder / "steel.texproj")
    project.add(folder / "images")
    if painted:
        project.classes = dict(enumerate(_NAMES, 1))
        project.set_strokes(0, strokes[0])
    return project
