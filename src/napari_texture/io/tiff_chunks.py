"""The strips or tiles of a compressed TIFF file as a Zarr array."""

from typing import Any

import zarr
from zarr.storage import WrapperStore


class _WholeChunks(WrapperStore[Any]):
    """Zarr may ask for a range of a chunk's bytes, but tifffile can only decode all of them."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        chunk = await super().get(key, prototype)
        if chunk is None or byte_range is None:
            return chunk
        return chunk[byte_range.start : byte_range.end]


def as_zarr(series: Any) -> Any:
    """Return the finest level of a tifffile series, decoded only where it is sliced."""
    return zarr.open_array(_WholeChunks(series.aszarr(level=0)), mode="r")
