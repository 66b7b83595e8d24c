"""Matching an image's channels to those of a library's examples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from .._core.inputs import Image, channel_key


class ChannelSet(NamedTuple):
    """What an image's channels are, without their pixels."""

    size: int
    rgb: bool
    names: tuple[str, ...] | None

    @classmethod
    def of(cls, image: Image) -> "ChannelSet":
        """Return the channels of `image`."""
        return cls(len(image.channels), image.rgb, image.channel_names)

    def __str__(self) -> str:
        if self.names:
            return f"the channel{'s' * (self.size > 1)} {', '.join(self.names)}"
        if self.rgb:
            return "red, green and blue"
        return "one channel" if self.size == 1 else f"{self.size} unnamed channels"


def match_channels(known: Sequence[ChannelSet], image: Image) -> Image:
    """Return the image with the channels of a library, whose examples have the `known` ones."""
    own = ChannelSet.of(image)
    named = next((channels for channels in known if channels.names), None)
    if named and own.names:
        return _by_name(named, image)
    is_grey_or_rgb = all(channels.size == 1 or channels.rgb for channels in (own, *known))
    alike = [channels for channels in known if channels.size == own.size]
    if not known or (is_grey_or_rgb and not alike):
        return image
    if not alike:
        raise ValueError(
            f"The library's examples have {named or known[0]}, but the image has {own}. "
            "Choose a channel, or use a library made of such images."
        )
    if named and named.size == own.size and own.rgb:  # which dye was shown in which colour?
        raise ValueError(
            f"The library's examples have {named}, but the image is RGB. If its colours are these "
            "channels, name them in their order (--channel-name, or channel_names= of prepare)."
        )
    # Without names on both sides the order must do. The brightness is then found as the examples'.
    target = named if named in alike else alike[0]
    return replace(image, rgb=target.rgb, channel_names=None if target.rgb else own.names)


def channel_order(wanted: ChannelSet, own: ChannelSet) -> list[int]:
    """Return where each of the `wanted` named channels is among an image's `own`."""
    keys = [channel_key(name) for name in own.names or ()]
    if missing := [name for name in wanted.names or () if channel_key(name) not in keys]:
        raise ValueError(
            f"The library's examples have {wanted}, but the image has no {', '.join(missing)}: it "
            f"has {own}. If only the names differ, give the library's (--channel-name, or "
            "channel_names= of prepare)."
        )
    return [keys.index(channel_key(name)) for name in wanted.names or ()]


def _by_name(wanted: ChannelSet, image: Image) -> Image:
    order = channel_order(wanted, ChannelSet.of(image))
    channels = (
        image.channels if order == list(range(len(image.channels))) else image.channels[order]
    )
    return replace(image, channels=channels, channel_names=wanted.names)
