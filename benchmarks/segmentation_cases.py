"""The public segmentation cases, and harder ones built from the public textures."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from scipy import ndimage as ndi
from skimage import draw, measure, transform

SIDE = 512
COUNT = 6  # cases of each generated kind


@dataclass(frozen=True)
class Case:
    """An image, its true labels, the strokes on it and, for a public case, its folder."""

    image: np.ndarray
    truth: np.ndarray
    scribbles: np.ndarray
    folder: Path | None = None


def public_cases(data: Path, name: str) -> list[Case]:
    return [
        Case(*(iio.imread(folder / f"{x}.png") for x in ("image", "truth", "scribbles")), folder)
        for folder in sorted((data / "segmentation" / name).iterdir())
    ]


def stroke_in(region: np.ndarray, rng: np.random.Generator, length: int = 120) -> np.ndarray:
    """Return a straight stroke, 5 pixels wide, well inside the region's largest piece."""
    pieces = measure.label(region)
    piece = pieces == np.bincount(pieces[region]).argmax()
    depth = ndi.distance_transform_edt(np.pad(piece, 1))[1:-1, 1:-1]
    core = depth >= 0.4 * depth.max()
    points = np.argwhere(core)
    starts = rng.choice(points, 200)
    lines = [draw.line(*start, *start) for start in starts[:1]]
    for start, stop in zip(starts, rng.choice(points, 200), strict=True):
        line = tuple(axis[:length] for axis in draw.line(*start, *stop))
        lines += [line] if core[line].all() else []
    stroke = np.zeros_like(region)
    stroke[max(lines, key=lambda line: len(line[0]))] = True
    return ndi.binary_dilation(stroke, iterations=2) & piece


def _textures(data: Path, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Return textures of one source, so that the source itself tells none apart."""
    if rng.random() < 0.6:
        files = sorted((data / "classification" / "brodatz").iterdir())
    else:
        files = [min(c.iterdir()) for c in sorted((data / "classification" / "uiuc").iterdir())]
    images = [iio.imread(files[i], mode="L") for i in rng.choice(len(files), count, replace=False)]
    return [np.pad(image, (0, SIDE), "reflect")[:SIDE, :SIDE] for image in images]


def _mosaic(textures: list[np.ndarray], truth: np.ndarray, rng: np.random.Generator) -> Case:
    scribbles = sum(k * stroke_in(truth == k, rng) for k in range(1, len(textures) + 1))
    return Case(np.choose(truth - 1, textures), truth, np.asarray(scribbles, np.uint8))


def _waves(rng: np.random.Generator, count: int) -> np.ndarray:
    return transform.resize(rng.normal(size=(count, count)), (SIDE, SIDE), order=3)


def _cells(count: int, rng: np.random.Generator) -> np.ndarray:
    """Return cells with curved sides, numbered from 0, around well separated centres."""
    centres = [rng.uniform(0, SIDE, 2)]
    while len(centres) < count:
        trials = rng.uniform(30, SIDE - 30, (6, 1, 2))
        centres.append(trials[np.linalg.norm(trials - centres, axis=2).min(axis=1).argmax(), 0])
    rows, columns = np.indices((SIDE, SIDE)) + 14 * np.stack([_waves(rng, 6), _waves(rng, 6)])
    return np.argmin([np.hypot(rows - row, columns - column) for row, column in centres], axis=0)


def curved(data: Path, rng: np.random.Generator) -> Case:
    count = rng.integers(2, 8)
    return _mosaic(_textures(data, count, rng), _cells(count, rng) + 1, rng)


def scattered(data: Path, rng: np.random.Generator) -> Case:
    """Each texture lies in several places, and only one of them has a stroke."""
    count = rng.integers(3, 5)
    return _mosaic(_textures(data, count, rng), _cells(12, rng) % count + 1, rng)


def thin(data: Path, rng: np.random.Generator) -> Case:
    """Bands about 24 pixels wide and discs of 36 to 60 pixels lie on a third texture."""
    truth = np.ones((SIDE, SIDE), np.uint8)
    for centre in rng.uniform(30, SIDE - 30, (8, 2)):
        truth[draw.disk(centre, rng.uniform(18, 30), shape=truth.shape)] = 3
    cells = _cells(5, rng)
    truth[ndi.distance_transform_edt(ndi.morphological_gradient(cells, 2) == 0) < 12] = 2
    # A region can only be told by a texture that is finer than it is.
    finer = [np.tile(_resized(texture, SIDE // 2), (2, 2)) for texture in _textures(data, 3, rng)]
    return _mosaic(finer, truth, rng)


def perspective(data: Path, rng: np.random.Generator) -> Case:
    """Every texture is 2.5 times as fine at the top as at the bottom."""
    rows, columns = np.indices((SIDE, SIDE)) / SIDE
    distance = 1 / (0.4 + 0.6 * rows)
    where = SIDE * np.stack([np.log(distance) / 0.6, (columns - 0.5) * distance])
    textures = [
        ndi.map_coordinates(texture, where, order=1, mode="mirror")
        for texture in _textures(data, 3, rng)
    ]
    return _mosaic(textures, _cells(3, rng) + 1, rng)


def lighting(data: Path, rng: np.random.Generator) -> Case:
    """Dim the light by half from one side to the other; each texture lies in two places."""
    case = _mosaic(_textures(data, 3, rng), _cells(6, rng) % 3 + 1, rng)
    return replace(case, image=case.image * np.linspace(0.5, 1, SIDE))


def blurred(data: Path, rng: np.random.Generator) -> Case:
    case = curved(data, rng)
    return replace(case, image=ndi.gaussian_filter(case.image, 2))


def noisy(data: Path, rng: np.random.Generator) -> Case:
    case = curved(data, rng)
    return replace(case, image=case.image + rng.normal(0, 20, case.image.shape))


def sloppy(data: Path, rng: np.random.Generator) -> Case:
    """Each stroke has a tail that runs 12 pixels into a neighbour."""
    case = curved(data, rng)
    scribbles = case.scribbles.copy()
    for label in np.unique(case.truth):
        beyond = np.argwhere(ndi.distance_transform_edt(case.truth != label) > 12)
        start = np.argwhere(case.scribbles == label)[0]
        tail = np.zeros(scribbles.shape, bool)
        tail[draw.line(*start, *beyond[np.linalg.norm(beyond - start, axis=1).argmin()])] = True
        scribbles[ndi.binary_dilation(tail, iterations=2)] = label
    return replace(case, scribbles=scribbles)


def _resized(image: np.ndarray, side: int, order: int = 3) -> np.ndarray:
    resized = transform.resize(image, (side, side), order=order, preserve_range=True)
    return np.rint(resized).astype(image.dtype)


def _zoomed(case: Case, side: int) -> Case:
    labels = (_resized(array, side, order=0) for array in (case.truth, case.scribbles))
    return Case(_resized(case.image, side), *labels)


def large(data: Path, rng: np.random.Generator) -> Case:
    """Four times the side, with the camera's noise at the new pixel size."""
    case = _zoomed(curved(data, rng), 4 * SIDE)
    return replace(case, image=case.image + rng.normal(0, 2, case.image.shape).astype(np.float32))


def small(data: Path, rng: np.random.Generator) -> Case:
    return _zoomed(curved(data, rng), SIDE // 4)


KINDS: dict[str, Callable[[Path, np.random.Generator], Case]] = {
    kind.__name__: kind
    for kind in (
        *(curved, scattered, thin, perspective, lighting),
        *(blurred, noisy, sloppy, large, small),
    )
}


def generated_cases(data: Path, kind: str, count: int = COUNT, seed: int = 0) -> Iterator[Case]:
    """Yield seeded cases. The kinds that degrade `curved` start from the same mosaics."""
    for number in range(count):
        yield KINDS[kind](data, np.random.default_rng([seed, number]))


def other_photographs(data: Path, seed: int) -> tuple[Case, list[list[np.ndarray]]]:
    """Return a mosaic of four UIUC photographs, and three other views of each one's class."""
    rng = np.random.default_rng(seed)
    classes = rng.choice(sorted((data / "classification" / "uiuc").iterdir()), 4, replace=False)
    files = [rng.choice(sorted(folder.iterdir()), 4, replace=False) for folder in classes]
    views = [[iio.imread(file, mode="L") for file in own] for own in files]
    textures = [np.pad(own.pop(), (0, SIDE), "reflect")[:SIDE, :SIDE] for own in views]
    return _mosaic(textures, _cells(4, rng) + 1, rng), views


def correction(case: Case, labels: np.ndarray) -> tuple[Case, np.ndarray]:
    """Add a short stroke in the thickest mistake of `labels`; return the case and that mistake."""
    mistakes = measure.label(case.truth * (labels != case.truth))
    mistake = mistakes == mistakes.flat[ndi.distance_transform_edt(mistakes > 0).argmax()]
    stroke = stroke_in(mistake, np.random.default_rng(0), length=60)
    return replace(case, scribbles=np.where(stroke, case.truth, case.scribbles)), mistake
