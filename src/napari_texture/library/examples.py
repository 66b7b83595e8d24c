"""The named examples that a library holds, and cutting them from images."""

import hashlib
import unicodedata
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.inputs import Image, check_labels, prepare
from .._core.intensity import IntensityRange
from .._core.specimen import prepare_specimen
from .._core.threads import cached_property
from .._core.units import canonical_unit, convert
from ..recognition.region import Region, labelled_regions
from .channels import ChannelSet, channel_order, match_channels
from .crops import plan_crops

Names = Sequence[str] | Mapping[int, str]

_MOST_SHOWN = 12  # values, in a message


@dataclass(eq=False)
class Crop:
    """A window of a source image. Its arrays may be shared with other crops: never write to them.

    Attributes
    ----------
    image : Image
        The pixels, with their true values and all their channels, margin included.
    mask : ndarray of bool or None
        The pixels that show the texture; the rest are margin. None if all of them do.
    origin : tuple of int
        Where the window's first pixel lies in the source image.
    described : tuple or None
        The magnification at which the crop was last described, and that descriptor.
    """

    image: Image
    mask: NDArray[np.bool_] | None
    origin: tuple[int, ...]
    described: tuple[float, NDArray[np.float32]] | None = field(default=None, repr=False)

    @cached_property
    def pixels_key(self) -> str:
        """A text that is the same for crops whose images are the same."""
        image = self.image
        return fingerprint(image.channels, image.valid, image.spacing, *ChannelSet.of(image))

    @property
    def region(self) -> Region:
        """The pixels that show the texture."""
        return Region.marked(self.mask, self.image.shape).tight()

    def describe(self, magnification: float = 1.0) -> NDArray[np.float32]:
        """Return the default descriptor at a magnification. The last one is kept."""
        if (described := self.described) is None or described[0] != magnification:
            from ..recognition.widening import describe_region

            image = prepare_specimen(self.image, mask=None if self.mask is None else True)
            described = magnification, describe_region(image, self.region, magnification)
            self.described = described
        return described[1]


@dataclass(frozen=True, eq=False, repr=False)
class Example:
    """An image, a region or a set of strokes that shows one texture.

    Attributes
    ----------
    name : str
        The class.
    crops : tuple of Crop
        The pixels. Only a very large or widely scattered example has more than one crop.
        A crop has its pixels in ``image.channels`` and its region in `mask`.
    source : str
        What the source image is called, such as its file's name. May be empty.
    source_key : str
        A fingerprint of the source image's pixels.
    channel_ranges : tuple of IntensityRange
        The range of each channel over the whole source image, which a crop cannot tell.
    grey_range : IntensityRange
        Likewise for its luminance.
    unit : str or None
        The unit of `spacing`, if it is known.
    """

    name: str
    crops: tuple[Crop, ...]
    source: str
    source_key: str
    channel_ranges: tuple[IntensityRange, ...]
    grey_range: IntensityRange
    unit: str | None

    def __repr__(self) -> str:
        return f"Example({self.name!r}, source={self.source!r})"

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """The size of a pixel along each axis; None if it is not known."""
        sizes = self.crops[0].image.spacing
        return None if self.unit is None and set(sizes) == {1.0} else sizes

    @property
    def ndim(self) -> int:
        """The number of axes, channels aside."""
        return len(self.crops[0].image.shape)

    @property
    def n_channels(self) -> int:
        """The number of channels; 1 for a grey image."""
        return len(self.channel_ranges)

    @property
    def rgb(self) -> bool:
        """Whether the channels are red, green and blue."""
        return self.crops[0].image.rgb

    @property
    def channel_names(self) -> tuple[str, ...] | None:
        """The name of each channel, if the source image had them."""
        return self.crops[0].image.channel_names

    def with_channels(self, known: Sequence[ChannelSet]) -> "Example":
        """Return the example with its channels matched to the `known` ones of a library."""
        own = ChannelSet.of(self.crops[0].image)
        images = [match_channels(known, crop.image) for crop in self.crops]
        if (matched := ChannelSet.of(images[0])) == own:
            return self
        order = channel_order(matched, own) or range(own.size)
        ranges = tuple(self.channel_ranges[number] for number in order)
        grey_range = self.grey_range
        if matched.size != own.size:  # the source image is gone, so the fullest crop stands in
            grey_range = IntensityRange.of(images[0].grey, images[0].valid)
        crops = [Crop(new, c.mask, c.origin) for new, c in zip(images, self.crops, strict=True)]
        return replace(self, crops=tuple(crops), channel_ranges=ranges, grey_range=grey_range)

    def in_unit(self, unit: str | None) -> "Example":
        """Return the example with its pixel size converted, if both units are known."""
        if unit is None or self.unit is None or self.unit == unit:
            return self
        spacing = tuple(convert(size, self.unit, unit) for size in self.crops[0].image.spacing)
        crops = [
            replace(crop, image=replace(crop.image, pixel_size=spacing)) for crop in self.crops
        ]
        return replace(self, crops=tuple(crops), unit=unit)

    @cached_property
    def digest(self) -> str:
        """A text that is the same for examples that hold the same."""
        crops = [fingerprint(crop.pixels_key, crop.mask, crop.origin) for crop in self.crops]
        return fingerprint(self.name, self.source, self.source_key, self.unit, crops)


def cut_example(
    image: ArrayLike | Image,
    name: str,
    mask: ArrayLike | None = None,
    *,
    unit: str | None = None,
    source: str = "",
    known: Sequence[ChannelSet] = (),
    **reading: Any,
) -> Example:
    """Return the example that `Library.add` would add to a library of `known` channels."""
    prepared = prepare_specimen(image, mask=True if mask is True else None, **reading)
    prepared = match_channels(known, prepared)
    region = Region.marked(prepare(prepared, mask=mask).valid, prepared.shape)
    if not region.mask.any():
        raise ValueError(
            "The example has no pixels: its mask is empty, or covers only NaN, a bar or a frame."
        )
    return _cut(prepared, [(name, region.tight())], unit, source)[0]


def cut_labels(
    image: ArrayLike | Image,
    labels: ArrayLike,
    names: Mapping[int, str],
    *,
    unit: str | None = None,
    source: str = "",
    known: Sequence[ChannelSet] = (),
    **reading: Any,
) -> list[Example]:
    """Return the examples that `Library.add_labels` would add to a library of `known` channels."""
    if not isinstance(names, Mapping):
        raise TypeError('names must map each label to its class, such as {1: "bark", 2: "moss"}.')
    prepared = prepare_specimen(image, **reading)
    prepared, labels = match_channels(known, prepared), check_labels(labels, prepared.shape)
    regions = dict(labelled_regions(labels, prepared.valid))
    named = [(names[label], region) for label, region in regions.items() if label in names]
    if not named:
        raise ValueError("No named label lies on a usable pixel. Paint a stroke or a region first.")
    if prepared.valid is not None:
        for label in sorted(set(labels[~prepared.valid].tolist()) & names.keys() - {0, *regions}):
            warnings.warn(
                f"{names[label]!r} is not added: it lies only on pixels that are left out.",
                stacklevel=3,
            )
    return _cut(prepared, named, unit, source)


def first_unit(examples: Iterable[Example]) -> str | None:
    """Return the unit of the first example that has one."""
    return next((example.unit for example in examples if example.unit), None)


def middle_spacing(examples: Iterable[Example]) -> tuple[float, ...] | None:
    """Return the middle one of the examples' pixel sizes, if any is known."""
    known = sorted((e.spacing for e in examples if e.spacing is not None), key=min)
    return known[len(known) // 2] if known else None


def name_labels(names: Names, values: list[int]) -> Mapping[int, str]:
    """Return the class of each of some strokes' sorted `values`, given by value or in order."""
    if isinstance(names, Mapping):
        named = names
    elif len(names) == len(values):
        named = dict(zip(values, names, strict=True))
    else:
        named = dict(enumerate(names, 1))  # a class may have no stroke on this image
    if unnamed := [value for value in values if value not in named]:
        shown = ", ".join(map(str, values[:_MOST_SHOWN])) + ", ..." * (len(values) > _MOST_SHOWN)
        raise ValueError(
            f"Label {unnamed[0]} of the strokes has no name. Give one for each of their "
            f"{len(values):,} value{'s' * (len(values) > 1)}, in order: {shown}."
        )
    return named


def check_name(name: str) -> str:
    """Return a class's name as a plain string."""
    if not isinstance(name, str):
        raise TypeError(f"A class's name must be text, not {type(name).__name__}.")
    if not name.strip():
        raise ValueError("The class has no name. Give it one, such as 'bark'.")
    return str(name)


def spelling(name: str) -> str:
    """Return one form for a name's accents, which macOS's folders and keyboards spell apart."""
    return unicodedata.normalize("NFC", name)


def fingerprint(*parts: Any) -> str:
    """Return a hash of arrays and of plain Python values."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype.str}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).data)
        else:
            state.update(f"{part!a};".encode())
    return state.hexdigest()[:32]


def _cut(
    image: Image, regions: Iterable[tuple[str, Region]], unit: str | None, source: str
) -> list[Example]:
    ranges = tuple(IntensityRange.of(channel, image.valid) for channel in image.channels)
    grey_range = ranges[0] if len(ranges) == 1 else IntensityRange.of(image.grey, image.valid)
    about = str(source), fingerprint(*image.channels), ranges, grey_range
    unit = None if unit is None else canonical_unit(unit)
    copies: dict[str, Image] = {}

    def crops(region: Region) -> Iterable[Crop]:
        for window, part in plan_crops(region, image.shape, image.spacing):
            if str(window) not in copies:
                view = image.crop(window)
                valid = None if view.valid is None else view.valid.copy()
                copies[str(window)] = replace(view, channels=view.channels.copy(), valid=valid)
            mask = part.within(window)
            origin = tuple(axis.start for axis in window)
            yield Crop(copies[str(window)], None if mask.all() else mask, origin)

    return [
        Example(check_name(name), tuple(crops(region)), *about, unit) for name, region in regions
    ]
