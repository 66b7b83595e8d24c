"""A project: from a folder of images to reviewed results, verified fractions and a report."""

from pathlib import Path

import pandas as pd
from numpy.typing import ArrayLike

from .._core.progress import Progress, portion, silent
from ..batch.report import Report
from ..batch.running import LOCAL, Workers
from ..detection import SIMILARITY_THRESHOLD
from ..io.folders import PathLike
from . import exports, report, tables
from .document import Which
from .ranking import Likeness
from .review import Review


class Project(Review):
    """The work on a set of images. Every change is saved at once.

    Start one with `Project.create`. An image is given by its `Entry`, its name or its index.

    Parameters
    ----------
    path : path-like
        The project's folder.
    read_only : bool, optional
        Open it even if a window has it open. Results can then be made, but nothing changed.

    Raises
    ------
    ValueError
        If it is damaged, or newer than this version. It is left as it is.
    ProjectInUseError
        If another window or program has it open.

    Examples
    --------
    >>> from napari_texture import samples
    >>> from skimage.io import imsave
    >>> folder, sample = getfixture("tmp_path"), samples.equal_statistics()
    >>> imsave(folder / "a.png", sample.image)
    >>> with Project.create(folder / "lawn.texproj") as project:
    ...     print(project.add(folder))
    ...     project.classes = {1: "gravel", 2: "grass"}
    ...     project.set_strokes("a.png", sample.strokes)
    ...     project.accept("a.png")
    1 image done, 2 other files passed over.
    >>> Project(folder / "lawn.texproj", read_only=True).status("a.png")
    'accepted'
    """

    def table(self, *, workers: Workers = LOCAL, progress: Progress = silent) -> pd.DataFrame:
        """Bring the results up to date, and return a row for each image and class.

        The columns are ``image``, ``group``, ``status``, ``doubt``, ``label``, ``class``,
        ``area_fraction`` and ``area``. An image that has no result has one row, whose
        ``problem`` says why. Classified images have one row each, and no areas.
        """
        return tables.image_table(self, self.update(workers=workers, progress=progress))

    def group_table(self, *, workers: Workers = LOCAL, progress: Progress = silent) -> pd.DataFrame:
        """Bring the results up to date, and return a row for each group and class.

        It has the number of ``fields``, their fractions' ``mean`` and ``deviation``, and the 95%
        interval from ``low`` to ``high``; and from a point check ``points``, ``verified``,
        ``verified_low`` and ``verified_high``. Of classified images it has the ``count``.
        """
        return tables.group_table(self, self.table(workers=workers, progress=progress))

    def rank_similar(
        self,
        image: Which,
        example: str | int | ArrayLike,
        *,
        threshold: float = SIMILARITY_THRESHOLD,
        workers: Workers = LOCAL,
        progress: Progress = silent,
    ) -> pd.DataFrame:
        """Rank the images by how much they hold of a texture on one of them. Nothing is changed.

        The `example` is the name or label of a class that is painted on `image`, or a mask. There
        is a row for each image that is not excluded, the most first: ``image``, ``group``, the
        ``area_fraction`` where `similarity_map` reaches `threshold`, and any ``problem``.
        """
        with workers.limited():
            likeness = Likeness.of(self, image, example, portion(progress, 0, 0.1))
        return likeness.rank(threshold, workers, portion(progress, 0.1, 1))

    def report(
        self, path: PathLike, *, workers: Workers = LOCAL, progress: Progress = silent
    ) -> Report:
        """Write the report as one HTML file, and its tables as CSV files beside it."""
        return report.write_report(self, Path(path), workers, progress)

    def save_figure(
        self, path: PathLike, image: Which | None = None, *, progress: Progress = silent
    ) -> None:
        """Save an image with its outlines, or else the chart of the groups, as SVG, PDF or PNG."""
        exports.save_figure(self, Path(path), image, progress)

    def save_figures(
        self, folder: PathLike, suffix: str = "png", *, progress: Progress = silent
    ) -> Report:
        """Save the chart, and a figure of each image."""
        return exports.save_figures(self, Path(folder), suffix, progress)

    def save_labels(
        self, folder: PathLike, *, workers: Workers = LOCAL, progress: Progress = silent
    ) -> Report:
        """Write each image's labels as an OME-TIFF, with its classes and pixel size."""
        return exports.save_labels(self, Path(folder), workers, progress)
