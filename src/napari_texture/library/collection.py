"""A collection of named examples that classifies images and can be saved."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from numpy.typing import ArrayLike

from .._core.atomic import locked
from .._core.inputs import UNSTATED, ChannelAxis, Image, Spacing, check_labels, prepare
from .._core.progress import Progress, portion, silent
from .._core.specimen import prepare_specimen
from ..recognition.region import Region, labelled_regions
from .channels import ChannelSet, match_channels
from .examples import (
    Example,
    check_name,
    cut_example,
    cut_labels,
    fingerprint,
    first_unit,
    middle_spacing,
    spelling,
)
from .file import read_library, write_library
from .matching import Match, Matcher, describe_examples, source_groups

if TYPE_CHECKING:
    from .evaluation import Evaluation


@dataclass
class _Contents:
    """One state of a library. A change makes a new one, so running work is never disturbed."""

    classes: tuple[str, ...] = ()
    examples: tuple[Example, ...] = ()
    channels: tuple[ChannelSet, ...] = field(default=(), compare=False)
    matcher: Matcher | None = field(default=None, compare=False)


class _Seen(NamedTuple):
    """A file's state when a library last read or wrote it, and that library's examples then."""

    state: tuple[int, ...] | None
    examples: tuple[Example, ...]


class Library:
    """Named examples of textures, which classify images and segment them.

    Any number of threads may read, classify and save while one thread makes changes.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> library = Library()
    >>> for name, image in [("brick", brick()), ("grass", grass())]:
    ...     _ = library.add(image[:256], name)
    >>> library.classes
    ['brick', 'grass']
    >>> library.classify(grass()[256:]).best
    'grass'
    """

    def __init__(self) -> None:
        self._contents = self._saved = _Contents()
        self._digests: set[str] | None = None  # of the examples, to notice repeats
        self._files: dict[Path, _Seen] = {}  # copies share it, since any of them may save

    def __len__(self) -> int:
        return len(self.examples)

    def __repr__(self) -> str:
        return f"<Library of {len(self)} examples in {len(self.classes)} classes>"

    @property
    def classes(self) -> list[str]:
        """The names of the classes, in order of first addition."""
        return list(self._contents.classes)

    @property
    def examples(self) -> tuple[Example, ...]:
        """The examples, in order of addition."""
        return self._contents.examples

    @property
    def unit(self) -> str | None:
        """The unit of all the examples' pixel sizes: the first that one of them brought."""
        return first_unit(self.examples)

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """The middle one of the examples' pixel sizes, at which textures are compared."""
        return middle_spacing(self.examples)

    @property
    def channels(self) -> tuple[ChannelSet, ...]:
        """The kinds of channels that the examples have: more than one if grey and RGB are mixed."""
        return self._contents.channels

    @property
    def modified(self) -> bool:
        """Whether the library differs from what was last saved or loaded."""
        return self._contents != self._saved

    @property
    def digest(self) -> str:
        """A text that is the same for libraries with the same classes and examples."""
        contents = self._contents
        return fingerprint(contents.classes, [example.digest for example in contents.examples])

    def examples_of(self, *names: str) -> list[Example]:
        """Return the examples of these classes."""
        chosen = self._existing(names)
        return [example for example in self.examples if example.name in chosen]

    def images_of(self, name: str) -> list[Image]:
        """Return the crops of a class's examples, with all but the texture masked out."""
        return [prepare(c.image, mask=c.mask) for e in self.examples_of(name) for c in e.crops]

    def match_channels(self, image: Image) -> Image:
        """Return a prepared image with the examples' channels, in their order.

        Channels are matched by name where both have names, and else by their order. Grey and RGB
        images serve each other as they are.

        Raises
        ------
        ValueError
            If a named channel is missing, or the number of unnamed ones differs.
        """
        return match_channels(self.channels, image)

    def copy(self) -> Self:
        """Return a library that later changes to this one leave alone. No pixels are copied."""
        twin = copy.copy(self)
        twin._digests = None
        return twin

    def add(
        self,
        image: ArrayLike | Image,
        name: str,
        mask: ArrayLike | None = None,
        *,
        channel_axis: ChannelAxis = UNSTATED,
        rgb: bool | None = None,
        channel: int | str | None = None,
        spacing: Spacing = None,
        unit: str | None = None,
        source: str = "",
    ) -> Example:
        """Add an image, or a region of it, as an example of a class, and return the example.

        Parameters
        ----------
        image : array_like
            The whole image, even if only a region is the example. What is kept is copied.
        name : str
            The class, new or not.
        mask : array_like, optional
            The region or the strokes: where it is not 0. A data bar, a frame and a scale bar are
            left out, unless this is True or the image was prepared with a mask.
        channel_axis, rgb, channel, spacing : optional
            As for `describe`.
        unit : str, optional
            The unit of `spacing`, such as "µm". It is converted to the library's.
        source : str, optional
            What the image is called. Validation leaves out the examples of one source together,
            so give the tiles of one photograph the same. A repeated example is added only once.
        """
        prepared = prepare(
            image, channel_axis=channel_axis, rgb=rgb, channel=channel, spacing=spacing
        )
        example = cut_example(prepared, name, mask, unit=unit, source=source, known=self.channels)
        return self.extend([example])[0]

    def add_labels(
        self, image: ArrayLike | Image, labels: ArrayLike, names: Mapping[int, str], **options: Any
    ) -> list[Example]:
        """Add painted strokes or labelled regions, one example a label, and return the examples.

        `names` gives the class of each label to add. The options are those of `add`.
        """
        return self.extend(cut_labels(image, labels, names, known=self.channels, **options))

    def extend(self, examples: Iterable[Example]) -> list[Example]:
        """Add examples, such as another library's, and return them.

        One that the library already has from the same named source is not added again.
        """
        classes = {spelling(name): name for name in self.classes}
        given = [_named(e, classes.setdefault(spelling(e.name), e.name)) for e in examples]
        if unit := first_unit(given):
            given = [example.in_unit(self.unit or unit) for example in given]
        if len({example.ndim for example in (*self.examples[:1], *given)}) > 1:
            raise ValueError(
                "Flat images and volumes cannot be compared, so they need separate libraries. "
                "(In Python, a colour image needs channel_axis.)"
            )
        known = dict.fromkeys(self.channels)
        for number, example in enumerate(given):
            given[number] = example.with_channels(list(known))
            known[ChannelSet.of(given[number].crops[0].image)] = None
        if self._digests is None:
            self._digests = {example.digest for example in self.examples if example.source}
        new = []
        for example in given:
            if not example.source or example.digest not in self._digests:
                self._digests.add(example.digest)
                new.append(example)
        if new:
            order = dict.fromkeys((*self.classes, *(example.name for example in new)))
            self._contents = _Contents(tuple(order), self.examples + tuple(new), tuple(known))
        return given

    def rename(self, old: str, new: str) -> None:
        """Give a class a name that no other has. It keeps its place among the classes."""
        if spelling(check_name(new)) in {spelling(name) for name in self.classes if name != old}:
            raise ValueError(f"There is already a class {new!r}. Merge the two to make them one.")
        self.merge([old], new)

    def merge(self, names: Iterable[str], into: str) -> None:
        """Put the examples of some classes into one, new or not, at the first one's place."""
        merged, into = self._existing(names), check_name(into)
        merged |= {name for name in self.classes if spelling(name) == spelling(into)}
        self._replace(
            [into if name in merged else name for name in self.classes],
            [_named(e, into) if e.name in merged else e for e in self.examples],
        )

    def remove(self, examples: Example | Iterable[Example]) -> None:
        """Remove one example or several. A class goes with its last example."""
        removed = {examples} if isinstance(examples, Example) else set(examples)
        if not removed <= set(self.examples):
            raise ValueError("Only the library's own examples can be removed: see .examples.")
        self._replace(self.classes, [e for e in self.examples if e not in removed])

    def remove_class(self, name: str) -> None:
        """Remove a class and all its examples. The later classes move up by one label."""
        self.remove(self.examples_of(name))

    def fit(self, progress: Progress = silent) -> Self:
        """Describe the examples and fit the classifier now, and not at the first query."""
        self._matcher(progress)
        return self

    def classify(
        self,
        image: ArrayLike | Image,
        mask: ArrayLike | None = None,
        *,
        channel_axis: ChannelAxis = UNSTATED,
        rgb: bool | None = None,
        channel: int | str | None = None,
        spacing: Spacing = None,
        unit: str | None = None,
        progress: Progress = silent,
    ) -> Match:
        """Say which texture an image, or its region `mask`, shows. Options are as for `add`.

        Where pixel sizes are known, textures are compared at their true size. `spacing` is in the
        library's unit unless `unit` names another. A region that is everywhere narrower than 32
        pixels, such as a stroke, is widened to that; so is an example.
        """
        prepared = self._query(
            image,
            mask=None if mask is None else True,
            channel_axis=channel_axis,
            rgb=rgb,
            channel=channel,
            spacing=spacing,
        )
        inside = None if mask is None else prepare(prepared, mask=mask).valid
        return self._match(prepared, [Region.marked(inside, prepared.shape)], unit, progress)[0]

    def classify_regions(
        self,
        image: ArrayLike | Image,
        labels: ArrayLike,
        *,
        channel_axis: ChannelAxis = UNSTATED,
        rgb: bool | None = None,
        channel: int | str | None = None,
        spacing: Spacing = None,
        unit: str | None = None,
        progress: Progress = silent,
    ) -> dict[int, Match]:
        """Return the match of each label above 0. A label that covers only NaN is left out."""
        prepared = self._query(
            image, channel_axis=channel_axis, rgb=rgb, channel=channel, spacing=spacing
        )
        regions = dict(labelled_regions(check_labels(labels, prepared.shape), prepared.valid))
        matches = self._match(prepared, [*regions.values()], unit, progress) if regions else []
        return dict(zip(regions, matches, strict=True))

    def validate(self, progress: Progress = silent) -> "Evaluation":
        """Test the library on its own examples, leaving out one source image at a time."""
        from .evaluation import cross_validate

        contents = self._filled()
        return cross_validate(list(contents.classes), contents.examples, progress)

    def save(
        self, path: str | PathLike[str], *, describe: bool = True, progress: Progress = silent
    ) -> None:
        """Write the library to exactly `path`. If that fails, an older file there stays whole.

        Examples that another program has added to the file since this library was loaded from it,
        or saved to it, stay in the file. If it has renamed or removed some, saving is refused.

        Parameters
        ----------
        path : str or path-like
            By custom it ends in ``.texlib``.
        describe : bool, optional
            Compute the missing descriptors first, so that the file is quick to use.
        progress : callable, optional
            Called with the fraction done.
        """
        contents = self._contents
        if describe:
            describe_examples(contents.examples, portion(progress, 0, 0.8))
        with locked(path, portion(progress, 0.8, 0.8)):
            target = Path(path).resolve()
            joined = self._with_additions(contents, target)
            write_library(Path(path), joined.classes, joined.examples, portion(progress, 0.8, 1))
            # A file with others' examples must be looked into again at each save.
            state = _state(target) if joined is contents else None
            self._files[target] = _Seen(state, contents.examples)
        self._saved = contents

    @classmethod
    def load(cls, path: str | PathLike[str], *, progress: Progress = silent) -> Self:
        """Read a library. A cut, foreign or newer file raises a ValueError with name and cause."""
        library, state = cls(), _state(Path(path))
        library._replace(*read_library(Path(path), progress))
        library._saved = library._contents
        library._files[Path(path).resolve()] = _Seen(state, library.examples)
        return library

    @classmethod
    @contextmanager
    def editing(cls, path: str | PathLike[str], *, progress: Progress = silent) -> Iterator[Self]:
        """Open a library, or start one, and save its changes. Others who would save it wait.

        `progress` follows the saving, and can cancel the waiting.
        """
        with locked(path, progress):
            library = cls.load(path) if Path(path).exists() else cls()
            yield library
            if library.modified:
                library.save(path, progress=progress)

    def _with_additions(self, contents: _Contents, path: Path) -> _Contents:
        """Return `contents`, with the examples that someone else has since added to its file."""
        seen = self._files.get(path)
        if seen is None or not path.exists() or seen.state == _state(path):
            return contents
        theirs = Library.load(path).examples
        before, ours = ({e.digest for e in each} for each in (seen.examples, contents.examples))
        if before & ours - {example.digest for example in theirs}:
            raise ValueError(
                f"Since {path} was opened, another program has renamed or removed examples in it. "
                "Save under another name, so that neither's work is lost."
            )
        joined, old = Library(), before | ours
        joined._contents = contents
        joined.extend(example for example in theirs if example.digest not in old)
        return joined._contents

    def _replace(self, classes: list[str], examples: list[Example]) -> None:
        used = {example.name for example in examples}
        order = dict.fromkeys(name for name in classes if name in used)
        channels = dict.fromkeys(ChannelSet.of(example.crops[0].image) for example in examples)
        self._contents = _Contents(tuple(order), tuple(examples), tuple(channels))
        self._digests = None

    def _existing(self, names: Iterable[str]) -> set[str]:
        chosen = {names} if isinstance(names, str) else set(names)
        if missing := chosen - set(self.classes):
            raise ValueError(f"There is no class {missing.pop()!r}; there are {self.classes}.")
        return chosen

    def _filled(self) -> _Contents:
        contents = self._contents
        if not contents.examples:
            raise ValueError("The library is empty. Add an example of each texture first.")
        return contents

    def _matcher(self, progress: Progress) -> Matcher:
        contents = self._filled()
        if contents.matcher is None:
            examples = contents.examples
            descriptors = describe_examples(examples, progress)
            contents.matcher = Matcher(examples, descriptors, source_groups(examples))
        return contents.matcher

    def _match(
        self, image: Image, regions: list[Region], unit: str | None, progress: Progress
    ) -> list[Match]:
        matcher = self._matcher(portion(progress, 0, 0.3))
        return matcher.match_regions(image, regions, unit, portion(progress, 0.3, 1))

    def _query(self, image: ArrayLike | Image, **reading: Any) -> Image:
        prepared = prepare_specimen(image, **reading)
        ndim = self._filled().examples[0].ndim
        if len(prepared.shape) != ndim:
            raise ValueError(
                f"The library's examples have {ndim} axes, but the image has the shape "
                f"{prepared.shape}. Compare planes with planes, and volumes with volumes. "
                "(In Python, a colour image needs channel_axis.)"
            )
        return self.match_channels(prepared)


def _state(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _named(example: Example, name: str) -> Example:
    return example if example.name == name else replace(example, name=name)
