"""A sieve in progress: the arrays that `sieve_records.py` describes, and the memory for them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.memory import TooLargeError
from . import sieve_kernels as kernels
from .framing import FramedGrid, take
from .sieve_records import BOUNDARY, CHUNK, FIRST_RECORD, LANES, NO_LEVEL, OUTSIDE
from .sieve_seeds import find_seeds, sieve_single_pixels

_WORDS_PER_PIXEL = 4  # of an arena at first: enough for all but noise
_MAX_WORDS = 2**32 - 1
_COMPACTION_AREAS = (1, 3, 9, 28, 83)  # most zones have died between any two of these
_DEFERRAL_AREA = 256  # up to it, reading every boundary list whole is quicker than deferring any
_LONGEST_BOUNDARY = 48


class Zones:
    """The M-sieve of the image ``values[codes]``, to be taken as far as `last_area`."""

    def __init__(
        self,
        grid: FramedGrid,
        values: NDArray[Any],
        codes: NDArray[Any],
        valid: NDArray[np.bool_] | None,
        last_area: int,
    ) -> None:
        self.grid = grid
        self.offsets = tuple(np.concatenate([-grid.strides, grid.strides]).tolist())
        self.zone_of = np.empty(grid.size, np.uint32)
        np.add(codes, 1, out=grid.inside(self.zone_of), dtype=np.uint32, casting="unsafe")
        grid.set_frame(self.zone_of, OUTSIDE)
        if valid is not None:
            grid.inside(self.zone_of)[~valid] = OUTSIDE

        # Records go back and forth between two arenas. Fresh memory is slow to touch, so the
        # first steps work in one of them too.
        words = min(FIRST_RECORD + _WORDS_PER_PIXEL * grid.size, _MAX_WORDS)
        self.arena, self.spare = np.empty((2, words), np.uint32)
        self.arena[:FIRST_RECORD], self.arena[0] = 0, FIRST_RECORD
        sieve_single_pixels(self.zone_of, self.offsets, len(values), self.spare[: grid.size])
        seeds = find_seeds(self.zone_of, self.offsets, self.spare[: grid.size])

        self.n_fixed = 1 + len(values)
        self.level_of = np.arange(self.n_fixed + len(seeds), dtype=np.uint32)
        self.level_of[OUTSIDE] = NO_LEVEL
        self.level_of[self.n_fixed :] = 1  # any level, while they have no pixel
        self.value_of = np.concatenate([values[:1], values, np.empty(len(seeds), values.dtype)])
        self.record_of = np.zeros(len(self.level_of), np.uint32)
        self.queue = np.zeros((2 * last_area + 2, LANES + 1), np.uint32)
        self.turn = 0
        capacity = CHUNK * len(grid.shape)
        self._reserve(len(seeds) * (BOUNDARY + capacity + CHUNK // 2))  # some will soon move
        kernels.plant(seeds, capacity, self.record_of, self.arena, self.queue)

    def sieve_to(self, area: int) -> None:
        """Level all extrema of up to `area` pixels."""
        for stop in _COMPACTION_AREAS:
            if self.turn <= 2 * stop + 2 and stop < min(area, _DEFERRAL_AREA):
                self._take_turns(stop, None)
                self._compact()
        self._take_turns(min(area, _DEFERRAL_AREA), None)
        self._take_turns(area, _LONGEST_BOUNDARY)

    def paint(self, image: NDArray[Any]) -> None:
        """Write the present value of each pixel."""
        moving = slice(self.n_fixed, len(self.level_of))
        take(self.value_of, self.level_of[moving], out=self.value_of[moving])
        self.grid.fill(self.value_of, self.zone_of, out=image)

    def _take_turns(self, area: int, longest_boundary: int | None) -> None:
        stop = 2 * area + 2
        boundary_size = len(self.offsets) * (stop + kernels.FLOOD_MARGIN + 1)
        # In a turn, a record may double several times, and defer its boundary list.
        headroom = 12 * boundary_size + 64 * (BOUNDARY + CHUNK)
        while self.turn < stop:
            self._reserve(headroom)
            found, front = np.empty((2, boundary_size), np.uint32)
            self.turn = kernels.take_turns(
                self.zone_of, self.offsets, self.level_of, self.record_of, self.arena, self.queue,
                (self.turn, stop), headroom, longest_boundary, found, front,
            )  # fmt: skip

    def _compact(self) -> None:
        """Drop the dead zones and put the records in raster order, to keep them in the cache."""
        number_of = np.arange(len(self.level_of), dtype=np.uint32)
        count = kernels.renumber(self.level_of, self.record_of, self.n_fixed, number_of)
        take(number_of, self.zone_of, out=self.zone_of)
        self.level_of, self.record_of = self.level_of[:count], self.record_of[:count]
        if len(self.spare) < self.arena[0]:
            self.spare = np.empty(self.arena[0], np.uint32)
        self.arena, self.spare = self.spare, self.arena
        self.arena[:FIRST_RECORD], self.arena[0] = 0, FIRST_RECORD
        self.queue[: 2 * (self.turn + kernels.FLOOD_MARGIN)] = 0  # no flood has gone further
        kernels.move_records(self.record_of, self.n_fixed, self.spare, self.arena, self.queue)

    def _reserve(self, words: int) -> None:
        used = int(self.arena[0])
        if used + words <= len(self.arena):
            return
        if used + words > _MAX_WORDS:
            raise TooLargeError("The image is too large to sieve to these scales. Use a crop.")
        arena = np.empty(min(2 * used + words, _MAX_WORDS), np.uint32)
        arena[:used] = self.arena[:used]
        self.arena = arena
