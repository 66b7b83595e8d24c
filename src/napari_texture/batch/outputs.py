"""Where each input's segmentation goes, so that nothing else is ever overwritten."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path

from .._core.atomic import locked
from .._core.progress import Progress
from ..io.reading import read_record

OUTPUT_SUFFIXES = {"tiff": ".tif", "zarr": ".ome.zarr"}


def source_name(path: Path, folder: Path) -> str:
    """Name an input as seen from the output folder, so that both can be moved together."""
    with suppress(ValueError):  # on another drive
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    return path.resolve().as_posix()


def outputs_in(
    folder: Path, suffixes: Sequence[str] = tuple(OUTPUT_SUFFIXES.values()), kind: str | None = None
) -> dict[str, Path]:
    """Return the segmentations in a folder by the `source_name` of their inputs.

    With a `kind`, return instead the objects that such a search has found.
    """
    found = (path for path in sorted(folder.iterdir()) if path.name.endswith(tuple(suffixes)))
    return {
        record["source"]: path
        for path in found
        if (record := read_record(path)) and record["settings"].get("find") == kind
    }


def assign_outputs(
    inputs: Sequence[Path], folder: Path, suffix: str, strokes: Path | None, kind: str | None = None
) -> list[Path]:
    """Return ``folder/<stem><suffix>`` for each input, or a longer name where that is taken.

    An input keeps the output that an earlier run gave it. Any other file keeps its place, and
    so does an output that now serves as `strokes`.
    """
    earlier = outputs_in(folder, [suffix], kind)
    protected = {path.resolve() for path in (*inputs, strokes) if path}
    taken = {
        _spelling(path.name)
        for path in folder.iterdir()
        if path.resolve() in protected or not _is_free(path)
    }
    stems = Counter(_spelling(_stem(path, suffix)) for path in inputs)
    outputs = []
    for path in inputs:
        output = earlier.get(source_name(path, folder))
        if output is None or output.resolve() in protected:
            is_alone = stems[_spelling(_stem(path, suffix))] == 1
            names = (f"{stem}{suffix}" for stem in _stems(path, suffix, folder, is_alone))
            output = folder / next(name for name in names if _spelling(name) not in taken)
            taken.add(_spelling(output.name))
        outputs.append(output)
    return outputs


@contextmanager
def claimed(
    path: Path, output: Path, suffix: str, strokes: Path | None, progress: Progress
) -> Iterator[Path]:
    """Lock and yield the output assigned to the input `path`, or a longer name.

    Another run may have given that name to another input in the meantime.
    """
    folder = output.parent
    longer = (folder / f"{stem}{suffix}" for stem in _stems(path, suffix, folder, False))
    for candidate in chain([output], longer):
        with locked(candidate, progress):
            is_own = read_record(candidate).get("source") == source_name(path, folder)
            if _is_free(candidate) or (is_own and not (strokes and strokes.samefile(candidate))):
                yield candidate
                return


@contextmanager
def claimed_probabilities(
    path: Path,
    labels: Path,
    suffix: str,
    is_asked: bool,
    progress: Progress,
    word: str = "probabilities",
) -> Iterator[Path | None]:
    """Lock and yield the place of the probabilities that go with the `labels` of an input.

    If they are not asked for, yield None, unless there are earlier ones: those must not be left
    beside labels that they do not belong to. The file's name has the `word`.
    """
    stem, source = labels.name.removesuffix(suffix), source_name(path, labels.parent)
    for number in chain([""], (f"-{number}" for number in count(2))):
        candidate = labels.with_name(f"{stem}-{word}{number}{suffix}")
        if not is_asked and _is_free(candidate):
            yield None
            return
        with locked(candidate, progress):
            is_own = read_record(candidate, "probabilities").get("source") == source
            if is_own or (is_asked and _is_free(candidate)):
                yield candidate
                return


def _is_free(path: Path) -> bool:
    return not os.path.lexists(path) or (path.is_file() and path.stat().st_size == 0)


def _stem(path: Path, suffix: str) -> str:
    return path.stem.removesuffix(".ome") if suffix.startswith(".ome") else path.stem


def _stems(path: Path, suffix: str, folder: Path, is_alone: bool) -> Iterator[str]:
    stem, parent = _stem(path, suffix), path.resolve().parent
    if is_alone:
        yield stem
    is_beside = parent == folder.resolve()
    # A name that starts with a dot would be hidden.
    longer = f"{stem}-labels" if is_beside else f"{parent.name}-{stem}".lstrip(".-")
    yield longer
    longer += f"-{path.suffix[1:]}"
    yield longer
    yield from (f"{longer}-{number}" for number in count(2))


def _spelling(name: str) -> str:
    # Windows and macOS take names for the same that differ only in case or in accents' form.
    return unicodedata.normalize("NFC", name).casefold()
