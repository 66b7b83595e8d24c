"""The library's file: a zip of JSON and plain arrays, as docs/library-format.md defines it."""

import io
import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from functools import cache
from pathlib import Path
from tokenize import TokenError
from typing import Annotated, Any, BinaryIO, Self
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, ValidationError, model_validator

from .._core.atomic import atomic_path
from .._core.inputs import Image, Spacing, prepare
from .._core.intensity import IntensityRange
from .._core.memory import require_memory
from .._core.progress import Progress, in_turn
from .._core.units import canonical_unit
from .examples import Crop, Example, check_name, fingerprint

FORMAT, VERSION = "napari-texture library", 1
_MANIFEST, _DESCRIPTORS = "library.json", "cache/descriptors.npy"

# Nothing is compressed on saving, so these only ever refuse an archive that another tool packed.
_FREE_BYTES, _LARGEST_RATIO = 64 * 2**20, 20

# What zipfile, json and NumPy raise on bytes that are not what they should be.
_DAMAGE = (
    *(BadZipFile, EOFError, LookupError, MemoryError, OSError, OverflowError, RuntimeError),
    *(SyntaxError, TokenError, TypeError, ValueError, zlib.error),
)


class _CropEntry(BaseModel):
    pixels: str
    valid: str | None
    mask: str | None
    origin: tuple[NonNegativeInt, ...]


class _ExampleEntry(BaseModel):
    name: str
    source: str
    source_key: str
    spacing: tuple[float, ...]
    unit: str | None
    rgb: bool | None = None
    channel_names: tuple[str, ...] | None = None
    masked: bool = False
    grey_range: tuple[FiniteFloat, FiniteFloat]
    channel_ranges: list[tuple[FiniteFloat, FiniteFloat]]
    crops: Annotated[list[_CropEntry], Field(min_length=1)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.unit is not None and canonical_unit(self.unit) is None:
            raise ValueError("its unit is not one of length")
        if any(low > high for low, high in (self.grey_range, *self.channel_ranges)):
            raise ValueError("a range ends below its start")
        return self


class _Manifest(BaseModel):
    classes: list[str]
    examples: list[_ExampleEntry]
    cache: Any = None


class _Refusal(Exception):
    """Says why an undamaged file is not opened."""


def write_library(
    path: Path, classes: Sequence[str], examples: Sequence[Example], progress: Progress
) -> None:
    """Replace the file at `path`, or leave it as it was."""
    with atomic_path(path) as temporary, ZipFile(temporary, "w") as archive:
        writer = _Writer(archive)
        entries = [writer.example(example) for example, _ in in_turn(examples, progress)]
        cached = writer.descriptors([crop for example in examples for crop in example.crops])
        manifest = _Manifest(classes=list(classes), examples=entries, cache=cached)
        text = json.dumps({"format": FORMAT, "version": VERSION, **manifest.model_dump()})
        archive.writestr(ZipInfo(_MANIFEST), text)


def read_library(path: Path, progress: Progress) -> tuple[list[str], list[Example]]:
    """Return the classes and the examples in a file, or say why not in a ValueError."""
    with path.open("rb") as file:
        reader = _attempt(path, _Reader, file)
        require_memory(reader.unpacked_size, f"Opening {path}")
        manifest = _attempt(path, reader.manifest)
        entries = in_turn(manifest.examples, progress)
        examples = [_attempt(path, reader.example, entry) for entry, _ in entries]
        if manifest.cache is not None:
            with suppress(*_DAMAGE):  # a cache that cannot be used is rebuilt
                reader.descriptors(manifest.cache, [c for e in examples for c in e.crops])
    return manifest.classes, examples


def _attempt(path: Path, step: Any, *arguments: Any) -> Any:
    try:
        return step(*arguments)
    except _Refusal as refusal:
        raise ValueError(f"{path} {refusal}") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise ValueError(f"{path} is damaged ({where}: {first['msg']}).") from error
    except _DAMAGE as error:
        raise ValueError(f"{path} is damaged ({str(error).rstrip('.')}).") from error


class _Writer:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._members: dict[str, str] = {}

    def example(self, example: Example) -> _ExampleEntry:
        crops = [
            _CropEntry(
                pixels=self._shared(crop.image.channels),
                valid=self._bits(crop.image.valid),
                mask=self._bits(crop.mask),
                origin=crop.origin,
            )
            for crop in example.crops
        ]
        return _ExampleEntry(
            name=example.name,
            source=example.source,
            source_key=example.source_key,
            spacing=example.crops[0].image.spacing,
            unit=example.unit,
            masked=example.crops[0].image.masked,
            rgb=example.rgb,
            channel_names=example.channel_names,
            grey_range=astuple(example.grey_range),
            channel_ranges=[astuple(limits) for limits in example.channel_ranges],
            crops=crops,
        )

    def descriptors(self, crops: list[Crop]) -> dict[str, Any] | None:
        known = {i: described for i, crop in enumerate(crops) if (described := crop.described)}
        if not known:
            return None
        from ..recognition.descriptors import DESCRIPTOR_VERSION

        factors, vectors = zip(*known.values(), strict=True)
        self._write(_DESCRIPTORS, np.stack(vectors))
        return {"method": DESCRIPTOR_VERSION, "crops": list(known), "magnifications": factors}

    def _bits(self, mask: NDArray[np.bool_] | None) -> str | None:
        return None if mask is None else self._shared(np.packbits(mask, axis=-1))

    def _shared(self, array: NDArray[Any]) -> str:
        key = fingerprint(array)
        if key not in self._members:
            self._members[key] = f"arrays/{len(self._members)}.npy"
            self._write(self._members[key], array)
        return self._members[key]

    def _write(self, member: str, array: NDArray[Any]) -> None:
        # A bare ZipInfo carries no clock time, so the same library makes the same bytes.
        with self._archive.open(ZipInfo(member), "w", force_zip64=array.nbytes > 2**30) as stream:
            np.save(stream, array, allow_pickle=False)


class _Reader:
    def __init__(self, file: BinaryIO) -> None:
        if not b"PK\3\4".startswith(file.read(4)):
            raise _Refusal("is not a texture library: it is not a zip archive.")
        size = file.seek(0, io.SEEK_END)
        try:
            self._archive = ZipFile(file)
        except BadZipFile:
            cause = "is cut short or damaged: its end is missing" if size else "is empty"
            raise _Refusal(f"{cause}. Copy it again, or use a backup.") from None
        members = self._archive.infolist()
        self.unpacked_size = sum(member.file_size for member in members)
        if self.unpacked_size > _FREE_BYTES + _LARGEST_RATIO * size:
            raise _Refusal(
                f"is too large to be a texture library: its {size:,} bytes "
                f"would unpack to {self.unpacked_size:,}."
            )
        if _MANIFEST not in self._archive.namelist():
            raise _Refusal(f"is not a texture library: the archive has no {_MANIFEST}.")
        # Other methods cannot be stopped at the size that a member declares.
        if {member.compress_type for member in members} - {ZIP_STORED, ZIP_DEFLATED}:
            raise _Refusal("is packed by a method other than deflate. Zip it again with that.")
        # Members that several crops share are in memory once.
        self._array, self._image = cache(self._read_array), cache(self._read_image)
        self._bits = cache(self._read_bits)

    def manifest(self) -> _Manifest:
        content = json.loads(self._bytes(_MANIFEST))
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise _Refusal(f"is not a texture library: its {_MANIFEST} is another program's.")
        version = content.get("version")
        if not isinstance(version, int) or version < 1:
            raise ValueError("it has no format version")
        if version > VERSION:
            raise _Refusal(
                f"was saved by a newer napari-texture, in format {version}; this one reads "
                f"format {VERSION}. Upgrade napari-texture to open it."
            )
        manifest = _Manifest.model_validate(content)
        if sorted(manifest.classes) != sorted({entry.name for entry in manifest.examples}):
            raise ValueError("its classes are not those of its examples")
        if len({len(entry.spacing) for entry in manifest.examples}) > 1:
            raise ValueError("it mixes flat images and volumes")
        return manifest

    def example(self, entry: _ExampleEntry) -> Example:
        ranges, rgb = entry.channel_ranges, entry.rgb
        if rgb is None:  # the first files did not say; the rule for bare arrays holds
            has_alpha = len(ranges) == 4 and ranges[3][0] == ranges[3][1]
            rgb = entry.channel_names is None and (len(ranges) == 3 or has_alpha)
        ranges = ranges[:3] if rgb else ranges
        spacing = None if entry.unit is None and set(entry.spacing) == {1} else entry.spacing
        crops = []
        for crop in entry.crops:
            image = self._image(crop.pixels, crop.valid, spacing, rgb, entry.channel_names)
            image = image if entry.masked else replace(image, masked=False)
            expected = len(ranges), len(crop.origin)
            if (len(image.channels), len(image.shape)) != expected:
                raise ValueError(f"{crop.pixels} does not have the axes of its example")
            crops.append(Crop(image, self._bits(crop.mask, image.shape), crop.origin))
        return Example(
            check_name(entry.name),
            tuple(crops),
            entry.source,
            entry.source_key,
            tuple(IntensityRange(*limits) for limits in ranges),
            IntensityRange(*entry.grey_range),
            entry.unit,
        )

    def descriptors(self, cached: Any, crops: list[Crop]) -> None:
        from ..recognition.descriptors import DESCRIPTOR_VERSION
        from ..recognition.layout import LENGTH

        if cached["method"] == DESCRIPTOR_VERSION:
            described = [crops[index] for index in cached["crops"]]
            vectors = self._array(_DESCRIPTORS)
            if vectors.shape == (len(described), LENGTH) and np.isfinite(vectors).all():
                for crop, factor, vector in zip(
                    described, cached["magnifications"], vectors, strict=True
                ):
                    crop.described = float(factor), vector

    def _read_image(
        self, pixels: str, valid: str | None, spacing: Spacing, rgb: bool, names: Any
    ) -> Image:
        channels = self._array(pixels)
        mask = True if valid is None else self._bits(valid, channels.shape[1:])
        return prepare(
            channels, channel_axis=0, rgb=rgb, channel_names=names, mask=mask, spacing=spacing
        )

    def _read_bits(self, member: str | None, shape: tuple[int, ...]) -> NDArray[np.bool_] | None:
        if member is None:
            return None
        packed = self._array(member)
        if packed.shape != (*shape[:-1], (shape[-1] + 7) // 8) or not packed.any():
            raise ValueError(f"the mask {member} is empty or does not fit its pixels")
        return np.unpackbits(packed, axis=-1, count=shape[-1]).view(bool)

    def _read_array(self, member: str) -> NDArray[Any]:
        return np.lib.format.read_array(io.BytesIO(self._bytes(member)), allow_pickle=False)

    def _bytes(self, member: str) -> bytes:
        # Asking for the declared size bounds the memory, and still has the checksum tested.
        with self._archive.open(member) as stream:
            return stream.read(self._archive.getinfo(member).file_size)
