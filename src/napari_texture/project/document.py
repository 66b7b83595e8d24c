"""What the user puts into a project: images, classes, strokes and options. Each edit is saved."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import RLock
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import ValidationError

from .._core.inputs import Image, check_labels
from .._core.palette import CLASS_COLOURS
from .._core.progress import Progress, in_turn, silent
from .._core.threads import thread_map
from .._core.units import PixelSize
from ..batch.report import Failure, Report, attempt
from ..batch.segmenting import without_outputs
from ..io.folders import Inputs, PathLike, gather_images
from ..io.reading import is_zarr, open_labels
from ..library import Library
from ..library.examples import check_name, spelling
from ..measurement import ObjectOptions
from . import sources
from .manifest import (
    MOST_LABEL,
    ClassEntry,
    Entry,
    LibraryEntry,
    Manifest,
    Options,
    Record,
    Task,
    group_pattern,
    is_alike,
)
from .store import MANIFEST, Store, first_error, pack, read_arrays

Which = Entry | str | int
"""An image of a project: its entry, its name, or its place in the list."""


class Document:
    """The part of `Project` that holds and saves. Any thread may read and edit."""

    def __init__(self, path: PathLike, *, read_only: bool = False) -> None:
        self._begin(path, read_only)
        self.manifest = self._store.open()

    @classmethod
    def create(cls, path: PathLike, task: Task = "segment") -> Self:
        """Start a project in a new folder, whose name by custom ends in ``.texproj``.

        Its `task` is to "segment" each image, or to "classify" each as a whole.
        """
        project = cls.__new__(cls)
        project._begin(path, read_only=False)
        project.manifest = _checked(Manifest(), task=task)
        project._store.create(project.manifest)
        return project

    def _begin(self, path: PathLike, read_only: bool) -> None:
        path = Path(path).resolve()
        self.path = path.parent if path.name == MANIFEST else path
        self._store, self._lock = Store(self.path, read_only=read_only), RLock()
        self._is_editing = False

    def close(self) -> None:
        """Let another window or program open the project. Everything is saved already."""
        with self._lock:
            self._store.close(self.manifest)

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Save all the edits in a ``with`` block as one, at its end; after an error, none."""
        with self._lock:
            self._store.check_writable()
            before, was_editing, self._is_editing = self.manifest, self._is_editing, True
            try:
                yield
                if not was_editing and self.manifest is not before:
                    self._store.write(self.manifest)
            except BaseException:
                self.manifest = before
                raise
            finally:
                self._is_editing = was_editing

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self.manifest.images)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.manifest.images)

    def __getitem__(self, which: Which) -> Entry:
        if isinstance(which, Entry):
            found = self.manifest.by_id.get(which.id)
        elif isinstance(which, str):
            found = next((entry for entry in self if entry.name == which), None)
        else:
            return self.manifest.images[which]
        if found is None:
            raise ValueError(f"The project has no image {getattr(which, 'name', which)!r}.")
        return found

    def __repr__(self) -> str:
        return f"<Project {self.path.name} of {len(self)} images>"

    # Images

    def add(self, inputs: Inputs, *, progress: Progress = silent) -> Report:
        """Add files, folders or wildcards. Each plane of a stack is an image.

        A file that is in the project is not added again. One that cannot be read is among the
        report's failures.
        """
        self._store.check_writable()
        roots: dict[Path, Path] = {}
        report = Report()
        for given in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
            place = Path(os.path.abspath(given))  # noqa: PTH100 - a link keeps its own name
            listing = without_outputs(gather_images(place))
            report.strays += listing.strays
            is_folder = place.is_dir() and not is_zarr(place)
            for path in listing.images:
                roots.setdefault(path, place if is_folder else path.parent)
        known = {path.resolve() for e in self for path in sources.candidates(self.path, e)}
        new = [path for path in roots if path.resolve() not in known]

        are_many = len(set(roots.values())) > 1

        def read(path: Path) -> Any:
            return attempt(partial(sources.new_entries, self.path), path, roots[path], are_many)

        outcomes = thread_map(read, new, progress)
        entries = [entry for own in outcomes if not isinstance(own, Failure) for entry in own]
        with self.editing():
            entries = sources.with_free_names(entries, {entry.name for entry in self})
            self._change(images=(*self, *entries))
        report.done, report.skipped = len(entries), len(roots) - len(new)
        report.failures = [own for own in outcomes if isinstance(own, Failure)]
        return report

    def remove(self, *images: Which) -> None:
        """Take images out of the project, with their strokes and results. Their files stay."""
        with self.editing():
            gone = {self[image].id for image in images}
            self._change(images=tuple(entry for entry in self if entry.id not in gone))

    def exclude(self, image: Which, is_excluded: bool = True) -> None:
        """Leave an image out of the learning, the tables and the report, or take it back in."""
        self._change_image(image, excluded=is_excluded)

    def image(self, image: Which) -> Image:
        """Read an image, with what is left out masked, and its pixel size in `unit`."""
        return sources.read_image(self.path, self.manifest, self[image], self.unit)

    def verify(self, *, progress: Progress = silent) -> dict[str, str]:
        """Return the name of each image that is missing or has changed, with a sentence on it."""
        problems, found = {}, {}
        for entry, _ in in_turn(self.manifest.images, progress):
            try:
                path = sources.locate(self.path, entry)
            except sources.MissingImageError as error:
                problems[entry.name] = error.cause
            else:
                if sources.stamp_of(path) != entry.stamp:  # so that a copy is compared only once
                    found[entry.id] = path
        if found and not self._store.read_only:
            self._link(found)
        return problems

    def relink(self, inputs: Inputs, *, progress: Progress = silent) -> list[Entry]:
        """Look for the missing and changed images among files and folders; return those found.

        An image is known by its contents and not by its name, so none gets another's strokes.
        """
        problems, files = self.verify(), dict[str, list[Path]]()
        for path, _ in in_turn(gather_images(inputs).images, progress):
            with suppress(ValueError):  # a file that cannot be read is not the one
                files.setdefault(sources.content_of(path), []).append(path.absolute())
        found = {
            entry.id: max(files[entry.content], key=lambda p: p.name == Path(entry.path).name)
            for entry in self
            if entry.name in problems and entry.content in files
        }
        self._link(found)
        return [entry for entry in self if entry.id in found]

    def _link(self, paths: Mapping[str, Path]) -> None:
        def linked(entry: Entry) -> Entry:
            path = paths[entry.id]
            return entry.changed(**sources.place(self.path, path), stamp=sources.stamp_of(path))

        with self.editing():
            self._change(images=tuple(linked(e) if e.id in paths else e for e in self))

    @property
    def current(self) -> Entry | None:
        """The image that was last looked at, or else the first."""
        return self.manifest.by_id.get(self.manifest.current or "") or next(iter(self), None)

    @current.setter
    def current(self, image: Which) -> None:
        self._change(current=self[image].id)

    # Groups and sizes

    def group(self, image: Which) -> str:
        """Return an image's group: the one it was given, or `pattern`'s, or else its folder."""
        return self.manifest.group_of(self[image])

    def set_group(self, image: Which, name: str | None) -> None:
        """Put an image into a group. None leaves that to its name or folder again."""
        self._change_image(image, group=name)

    @property
    def groups(self) -> dict[str, list[Entry]]:
        """The images of each group, but for the excluded."""
        manifest, groups = self.manifest, dict[str, list[Entry]]()
        for entry in manifest.included:
            groups.setdefault(manifest.group_of(entry), []).append(entry)
        return groups

    @property
    def pattern(self) -> str | None:
        """Where a file's name has its group, such as ``{group}_*``. Without one, folders tell."""
        return self.manifest.pattern

    @pattern.setter
    def pattern(self, pattern: str | None) -> None:
        if pattern:
            group_pattern(pattern)
        self._change(pattern=pattern or None)

    @property
    def pixel_size(self) -> str | None:
        """The pixel size of the images whose files state none, such as "0.5 um"."""
        return self.manifest.pixel_size

    @pixel_size.setter
    def pixel_size(self, size: str | PixelSize | None) -> None:
        self._change(pixel_size=str(PixelSize.parse(str(size))) if size else None)

    @property
    def unit(self) -> str | None:
        """The unit of all lengths: that of the first image which has a pixel size."""
        size = next(filter(None, map(self.manifest.size_of, self)), None)
        return size.unit if size else None

    # Classes and what teaches them

    @property
    def task(self) -> Task:
        """Whether to "segment" each image, or to "classify" each as a whole."""
        return self.manifest.task

    @task.setter
    def task(self, task: Task) -> None:
        if task != self.task and any(entry.painted or entry.accepted for entry in self):
            raise ValueError(f"This project has begun to {self.task}. Start another to {task}.")
        self._change(task=task)

    @property
    def classes(self) -> dict[int, str]:
        """The name of each label. Assign another dict to rename, add or remove classes."""
        return {label: each.name for label, each in sorted(self.manifest.classes.items())}

    @classes.setter
    def classes(self, names: Mapping[int, str]) -> None:
        with self.editing():
            if lost := self.manifest.used_labels - names.keys():
                raise ValueError(f"The class {self.classes[min(lost)]!r} is in use, so it stays.")
            self._change(classes=self._with_colours(names))

    @property
    def colours(self) -> dict[int, str]:
        """The colour of each label, as "#rrggbb". Assign a dict to change some."""
        return {label: each.colour for label, each in sorted(self.manifest.classes.items())}

    @colours.setter
    def colours(self, colours: Mapping[int, str]) -> None:
        with self.editing():
            self._change(classes=self._with_colours(self.classes, colours))

    @property
    def options(self) -> Options:
        """``smoothness``, ``texture_size`` and ``leave_unknown``, as for `segment`."""
        return self.manifest.options

    def set_options(self, **options: Any) -> None:
        """Change some of the `options`."""
        with self.editing():
            self._change(options=_checked(self.options, **options))

    def strokes(self, image: Which) -> NDArray[np.uint8]:
        """Return an image's strokes; 0 is not painted."""
        return sources.read_strokes(self.path, self[image])

    def set_strokes(self, image: Which, strokes: ArrayLike) -> None:
        """Replace an image's strokes, which teach all images. A new label becomes a class."""
        if self.task == "classify":
            raise ValueError("This project classifies whole images. Use assign, not strokes.")
        array = check_labels(strokes, self[image].shape, "strokes")
        painted = tuple(np.unique(array[array > 0]).tolist())
        if painted and painted[-1] > MOST_LABEL:
            raise ValueError(f"The labels of a project go up to {MOST_LABEL}, not {painted[-1]}.")
        with self.editing():
            self.classes = _with_names(self.classes, painted)
            file = self._store.put(pack(strokes=array.astype(np.uint8))) if painted else None
            self._change_image(image, strokes=file, painted=painted)

    def open_strokes(self, image: Which, path: PathLike) -> None:
        """Replace an image's strokes with a label file's. Its classes are matched by name."""
        try:
            file = open_labels(path)
            strokes = check_labels(np.squeeze(file.read().channels), self[image].shape, "strokes")
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error
        with self.editing():
            if own := file.classes:
                values, places = np.unique(strokes, return_inverse=True)
                given = [own.get(value, f"Class {value}") for value in values[values > 0].tolist()]
                self.classes, labels = self._matched(given)
                strokes = np.array([0] * int(values[0] == 0) + labels)[places]
            self.set_strokes(image, strokes)

    def left_out(self, image: Which) -> NDArray[np.bool_] | None:
        """Return the pixels that were set not to count; None if a data bar is looked for."""
        file = self[image].left_out
        return None if file is None else read_arrays(self.path, file)["left_out"]

    def set_left_out(self, image: Which, mask: ArrayLike | None) -> None:
        """Leave out the pixels where `mask` is not 0, and no others. None looks for a data bar."""
        with self.editing():
            entry, file = self[image], None
            if entry.accepted:
                raise ValueError(f"{entry.name} is accepted. Reopen it to change what is left out.")
            if mask is not None:
                array = check_labels(mask, entry.shape, "mask") > 0
                if array.all():
                    raise ValueError(f"That leaves nothing of {entry.name}. Exclude it instead.")
                file = self._store.put(pack(left_out=array))
            self._change_image(entry, left_out=file)

    def object_options(self, image: Which) -> ObjectOptions | None:
        """Return which objects, grains or lamellae the report measures, with an image's edits."""
        return self.manifest.objects_of(self[image])

    def set_object_options(self, image: Which, options: ObjectOptions | None) -> None:
        """Have the report measure these in all images, or none. The edits are this image's."""
        with self.editing():
            if options is None:
                self._change(objects=None)
                return
            own = options.to_json()
            self._change(objects=own | {"edits": ()})
            others = [each for each in self[image].objects if not is_alike(each, own)]
            self._change_image(image, objects=(*others, own) if options.edits else tuple(others))

    def use_library(self, library: Library | None, *, progress: Progress = silent) -> None:
        """Learn from a copy of a library too, or from none. Its classes are matched by name."""
        if library is None:
            self._change(library=None)
            return
        if not library.examples or library.examples[0].ndim != 2:
            raise ValueError("A project needs a library that has examples, cut from flat images.")
        with TemporaryDirectory() as folder:
            copy = Path(folder, "copy.texlib")
            library.copy().save(copy, describe=self.task == "classify", progress=progress)
            file = self._store.put(copy.read_bytes(), copy.suffix)
        with self.editing():
            names, labels = self._matched(library.classes)
            kept = LibraryEntry(file=file, labels=dict(zip(library.classes, labels, strict=True)))
            self._change(classes=self._with_colours(names), library=kept)

    def _matched(self, given: list[str]) -> tuple[dict[int, str], list[int]]:
        """Return the classes, with those `given` in place of blank ones, and their labels."""
        used = self.manifest.used_labels
        names = {k: name for k, name in self.classes.items() if k in used or name != f"Class {k}"}
        known = {spelling(name): label for label, name in names.items()}
        for name in given:
            free = next(label for label in count(1) if label not in names)
            names.setdefault(known.setdefault(spelling(name), free), name)
        return names, [known[spelling(name)] for name in given]

    def _with_colours(
        self, names: Mapping[int, str], colours: Mapping[int, str] | None = None
    ) -> dict[int, ClassEntry]:
        usual = {label: CLASS_COLOURS[(label - 1) % len(CLASS_COLOURS)] for label in names}
        chosen = usual | self.colours | dict(colours or {})
        blank = ClassEntry(name="?", colour=CLASS_COLOURS[0])
        return {
            int(label): _checked(blank, name=check_name(name), colour=chosen[label])
            for label, name in names.items()
        }

    def _change_image(self, image: Which, **fields: Any) -> None:
        with self.editing():
            new = _checked(self[image], **fields)
            self._change(images=tuple(new if entry.id == new.id else entry for entry in self))

    def _change(self, **fields: Any) -> None:
        with self.editing():
            if any(getattr(self.manifest, name) != value for name, value in fields.items()):
                self.manifest = _checked(self.manifest, **fields)


def _checked(record: Record, **fields: Any) -> Any:
    try:
        return record.changed(**fields)
    except ValidationError as error:
        raise ValueError(f"A project cannot take that ({first_error(error)}).") from None


def _with_names(names: dict[int, str], labels: tuple[int, ...]) -> dict[int, str]:
    for label in set(labels) - names.keys():
        proposals = (f"Class {label}" + "'" * primes for primes in count())
        names[label] = next(name for name in proposals if name not in names.values())
    return names
