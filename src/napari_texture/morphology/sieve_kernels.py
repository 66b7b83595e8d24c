"""The kernels of the sieve."""

import numpy as np
from numpy import int32, uint32
from numpy.typing import NDArray

from ..compiling import inline, kernel, prefetch

Indices = NDArray[np.uint32]
Levels = NDArray[np.int32]


@kernel
def find_seeds(level, zone, offsets, seeds):
    reach = offsets.max()
    n = len(level) - 2 * reach
    count = 0
    flags = np.empty(1024, np.uint32)
    for start in range(reach, reach + n, 1024):
        size = min(1024, reach + n - start)
        own = level[start : start + size]
        flags[:] = 0
        for offset in offsets:
            other = level[start + offset :]
            other_zone = zone[start + offset :]
            equal = uint32(3 if offset < 0 else 0)
            for i in range(size):
                side = (
                    uint32(1) if other[i] > own[i] else (uint32(2) if other[i] < own[i] else equal)
                )
                flags[i] |= side if other_zone[i] else uint32(0)
        for i in range(size):
            seeds[uint32(count)] = start + i
            count += (flags[i] != 3) & (zone[uint32(start + i)] != 0)
    return count


@kernel
def advance(
    level, zone, area, offsets, seeds, first, last, limit, sign, bucket, arena, state, rim, stack
):
    # record: [zone, next, capacity, count, entries...]
    top = state[0]
    k = len(offsets)
    for scale in range(first, last + 1):
        for phase in range(2):
            direction = sign if phase == 0 else -sign
            record = bucket[scale]
            bucket[scale] = 0
            s = 0
            n_seeds = len(seeds) if scale == 1 and phase == 0 else 0
            while record or s < n_seeds:
                if s < n_seeds:
                    z = seeds[s]
                    s += 1
                    here = uint32(1)
                    arena[here + 3] = k
                    for j in range(k):
                        arena[here + 4 + j] = z + offsets[j]
                else:
                    here = record
                    z = arena[here]
                    record = arena[here + 1]
                    prefetch(arena, record)
                a = np.int64(area[z])
                if a == 0:
                    continue
                state[1] += 1
                count = np.int64(arena[here + 3])
                source = arena[here + 4 :]
                v = level[z]
                alive = True
                for turn in range(2):
                    level[0] = v
                    depth = 0
                    kept = 0
                    low = int32(2**31 - 1)
                    high = int32(-1)
                    state[2] += count
                    for i in range(count):
                        q = source[i]
                        o = zone[q]
                        w = level[o]
                        rim[uint32(kept)] = q
                        kept += w != v
                        stack[uint32(depth)] = q
                        depth += (w == v) & (o != z) & (o != 0)
                        low = min(low, w if w != v else int32(2**31 - 1))
                        high = max(high, w if w != v else int32(-1))
                    while depth and not (low < v < high) and a <= 2 * scale + 8:
                        depth -= 1
                        p = stack[uint32(depth)]
                        o = zone[p]
                        if o == z:
                            continue
                        area[o] = 0
                        zone[p] = z
                        a += 1
                        state[3] += 1
                        for j in range(k):
                            q = uint32(p + offsets[j])
                            o = zone[q]
                            w = level[o]
                            rim[uint32(kept)] = q
                            kept += w != v
                            stack[uint32(depth)] = q
                            depth += (w == v) & (o != z) & (o != 0)
                            low = min(low, w if w != v else int32(2**31 - 1))
                            high = max(high, w if w != v else int32(-1))
                    count = kept
                    source = rim
                    if low < v < high or a > limit or (kept == 0 and depth == 0):
                        alive = False
                        break
                    if a > scale or (high < v) != (direction > 0):
                        break
                    v = high if high < v else low
                    level[z] = v
                if not alive:
                    area[z] = 0
                    continue
                area[z] = a
                for i in range(depth):
                    rim[count + i] = stack[i]
                count += depth
                if count > arena[here + 2]:
                    here = uint32(top)
                    arena[here] = z
                    arena[here + 2] = count + count // 2 + 4
                    top += 4 + arena[here + 2]
                arena[here + 3] = count
                target = arena[here + 4 :]
                for i in range(count):
                    target[i] = rim[i]
                arena[here + 1] = bucket[a]
                bucket[a] = here
    state[0] = top
