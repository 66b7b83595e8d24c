"""Ranking a project's images by how much they hold of a texture that is marked on one."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._core.progress import Progress, silent
from ..batch.report import Failure, attempt
from ..batch.running import Workers, reserve_memory
from ..detection import SimilarityModel, fit_similarity, label_similar, similarity_map
from ..segmentation import memory_needed
from .document import Which
from .learning import Learner
from .manifest import Entry
from .review import Review


@dataclass(frozen=True)
class Likeness:
    """An example, as it is looked for in one state of a project. It can go to a cluster."""

    learner: Learner
    model: SimilarityModel
    texture_size: float

    @classmethod
    def of(
        cls, project: Review, image: Which, example: str | int | ArrayLike, progress: Progress
    ) -> Self:
        """Learn the strokes of a class on an image, or a mask of it."""
        entry, learner, size = project[image], project.learner, project.options.texture_size
        if isinstance(example, str | int | np.integer):
            painted = {label: project.classes[label] for label in entry.painted}
            if project.task == "classify":
                painted = {}
            labels: Any = {name: k for k, name in painted.items()} | {k: k for k in painted}
            if example not in labels:
                name = project.classes.get(example, example)  # type: ignore[arg-type]
                raise ValueError(f"{entry.name} has no stroke of “{name}”. Paint one first.")
            example = project.strokes(entry) == labels[example]
        model = fit_similarity(learner.image(entry), example, texture_size=size, progress=progress)
        return cls(learner, model, size)

    def map(self, entry: Entry, progress: Progress = silent) -> tuple[NDArray[np.float32], int]:
        """Return an image's `similarity_map`, and the number of its pixels that count."""
        image = self.learner.image(entry)
        with reserve_memory(memory_needed(image.shape, len(image.channels))):
            how: Any = {"texture_size": self.texture_size, "progress": progress}
            scores = similarity_map(image, self.model, **how)
        return scores, scores.size if image.valid is None else int(np.count_nonzero(image.valid))

    def rank(self, threshold: float, workers: Workers, progress: Progress) -> pd.DataFrame:
        """Return the table of `Project.rank_similar`."""
        label_similar(np.zeros((1, 1)), threshold)  # a bad one is refused at once
        manifest = self.learner.manifest
        shares = workers.map(partial(_share, self, threshold), manifest.included, progress)
        table = pd.DataFrame(
            {
                "image": entry.name,
                "group": manifest.group_of(entry),
                "area_fraction": np.nan if isinstance(share, Failure) else share,
                "problem": share.cause if isinstance(share, Failure) else "",
            }
            for entry, share in zip(manifest.included, shares, strict=True)
        ).reindex(columns=["image", "group", "area_fraction", "problem"])
        return table.sort_values("area_fraction", ascending=False, kind="stable", ignore_index=True)


def _share(likeness: Likeness, threshold: float, entry: Entry, progress: Progress) -> Any:
    def measure(_: Path) -> float:
        scores, count = likeness.map(entry, progress)
        return np.count_nonzero(scores >= threshold) / count

    return attempt(measure, Path(entry.name))
