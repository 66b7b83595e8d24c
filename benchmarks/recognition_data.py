"""The texture collections, and the protocol by which they are classified."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import imageio.v3 as iio
import numpy as np

import napari_texture as nt
from napari_texture._core.inputs import Image, prepare
from napari_texture._core.threads import thread_map

SPLITS = 50


@dataclass
class Collection:
    """Grey images and the number of each one's class."""

    images: list[np.ndarray | Image]
    classes: np.ndarray
    names: list[str] = field(default_factory=list)
    _described: dict[str, np.ndarray] = field(default_factory=dict)

    def vectors(self, method: str = "default", **options: object) -> np.ndarray:
        """Return the descriptors, which are computed once."""
        key = repr((method, options))
        if key not in self._described:
            described = thread_map(lambda image: nt.describe(image, method, **options), self.images)
            self._described[key] = np.stack(described)
        return self._described[key]

    def changed(self, change: Callable[[np.ndarray], np.ndarray | Image]) -> "Collection":
        """Return the collection with every image changed."""
        return Collection([change(image) for image in self.images], self.classes)


def read(path: Path) -> np.ndarray:
    image = iio.imread(path, plugin="pillow")
    return prepare(image, channel_axis=-1 if image.ndim == 3 else None).grey


def in_subfolders(folder: Path) -> Collection:
    paths = sorted(folder.glob("*/*.*"))
    classes = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    return Collection([read(path) for path in paths], classes, [path.name for path in paths])


def in_ninths(pages: list[np.ndarray]) -> Collection:
    tiles = [
        page[row * side : (row + 1) * side, column * side : (column + 1) * side]
        for page in pages
        for side in [min(page.shape) // 3]
        for row, column in np.ndindex(3, 3)
    ]
    return Collection(tiles, np.arange(len(pages)).repeat(9))


def brodatz_pages(data: Path) -> list[np.ndarray]:
    paths = (data / "classification/brodatz").glob("D*.png")
    return [read(path) for path in sorted(paths, key=lambda path: int(path.stem[1:]))]


def collections(data: Path) -> dict[str, Collection]:
    pieces = map(read, sorted(data.glob("segmentation/prague/*/examples/*.png")))
    return {
        "UIUC": in_subfolders(data / "classification/uiuc"),
        "Brodatz": in_ninths(brodatz_pages(data)),
        "Outex": in_subfolders(data / "classification/outex"),
        "Prague": in_ninths(list({piece.tobytes(): piece for piece in pieces}.values())),
        "KTH": in_subfolders(data / "classification/kth"),
        "NEU": in_subfolders(data / "classification/neu"),
        "UHCS": in_subfolders(data / "classification/uhcs"),
    }


def splits(
    classes: np.ndarray, examples: int, count: int = SPLITS
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield `examples` random members of each class, and all the others."""
    members = [np.flatnonzero(classes == number) for number in np.unique(classes)]
    for seed in range(count):
        rng = np.random.default_rng(seed)
        train = np.concatenate([rng.permutation(group)[:examples] for group in members])
        yield train, np.setdiff1d(np.arange(len(classes)), train)


def accuracies(
    vectors: np.ndarray,
    classes: np.ndarray,
    examples: int,
    tests: list[np.ndarray] | None = None,
    count: int = SPLITS,
    **options: object,
) -> np.ndarray:
    """Return the mean percentage named rightly, of `vectors` or of each version in `tests`."""
    rates = []
    for train, test in splits(classes, examples, count):
        classifier = nt.TextureClassifier(**options).fit(vectors[train], classes[train])
        rates.append([classifier.score(v[test], classes[test]) for v in tests or [vectors]])
    return 100 * np.mean(rates, axis=0)
