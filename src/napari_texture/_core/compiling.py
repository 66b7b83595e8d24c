"""Numba's compile options, and the few processor instructions and hints that it does not expose."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


# Casts for kernels. An unsigned index spares Numba's test for a negative one.
uint8, uint32, uint64, int32, int64 = cast(
    tuple[Callable[[Any], int], ...], (np.uint8, np.uint32, np.uint64, np.int32, np.int64)
)


def _compile(function: Function, **options: Any) -> Function:
    # Without reference counts a kernel cannot allocate, but it compiles and slices faster.
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    compiled = numba.njit(**options)(function)
    # The cache does not tell checked code from unchecked, and needs a folder it can write to.
    if not (numba.config.BOUNDSCHECK or numba.config.DISABLE_JIT):  # type: ignore[attr-defined]
        with suppress(RuntimeError, AttributeError):
            compiled._cache = _package_cache(function)
    return cast(Function, compiled)


def _package_cache(function: Callable[..., Any]) -> FunctionCache:
    """Return a cache that any change to the package outdates.

    Numba's own heeds only the kernel's file, not the helpers and constants compiled into it, and
    outlives an upgrade. It has no public way to widen that. Should the private one go, the
    AttributeError leaves kernels uncached, but never stale.
    """
    own = FunctionCache(function)
    if not os.environ.get("NAPARI_TEXTURE_DEVELOP"):
        index = own._cache_file  # type: ignore[attr-defined]
        index._source_stamp = (index._source_stamp, _package_digest())
    return own


@cache
def _package_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def kernel(function: Function) -> Function:
    """Compile a serial function that allocates nothing, releases the GIL and is cached on disk."""
    return _compile(function, fastmath=False)  # unstated, it is that of the first caller


def float_kernel(function: Function) -> Function:
    """Compile a kernel whose floating-point sums may be reordered, so that they vectorise."""
    return _compile(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


def inline(function: Function) -> Function:
    """Mark a helper that becomes part of the kernels that call it. It may not allocate."""
    return register_jitable(error_model="numpy", forceinline=True, _nrt=False)(function)


@intrinsic
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], index, types.intp)
        address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        word = cgutils.int32_t
        prototype = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], prototype)
        builder.call(function, [address, word(0), word(3), word(1)])  # read, keep, data

    return types.void(array, index), generate


@intrinsic
def _lowest_bit(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return bits(bits), generate


@intrinsic
def _choose(typing_context: Any, condition: Any, chosen: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    common = typing_context.unify_pairs(chosen, other)
    return common(types.boolean, common, common), generate


@intrinsic
def _no_unrolling(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        # Numba has no loop pragmas, but LLVM never peels a remainder off a convergent call.
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        builder.call(nothing, [], attrs=("convergent",))

    return types.void(), generate


no_unrolling = cast(Callable[[], None], _no_unrolling)
"""Keep the loop around this call as it is written. A short one then mispredicts only one exit."""

choose = cast(Callable[[Any, Any, Any], int], _choose)
"""Return ``chosen if condition else other`` without a branch, for a condition that is erratic."""

prefetch = cast(Callable[[Any, Any], None], _prefetch)
"""Start loading ``array.flat[index]`` into the cache. Any index is safe."""

lowest_bit = cast(Callable[[Any], int], _lowest_bit)
"""Return the position of the lowest set bit of an integer other than 0."""
