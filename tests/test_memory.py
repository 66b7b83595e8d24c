import os
import platform
import subprocess
import sys

import psutil
import pytest

from napari_texture._core import memory

GB = 10**9


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/", {"memory.max": GB}),
        ("0::/job/step", {"job/memory.max": GB, "job/step/memory.max": "max"}),
        ("0::/job/step", {"job/memory.max": 2 * GB, "job/step/memory.max": GB}),
        ("5:cpu,cpuacct:/\n4:memory:/a:b\n0::/", {"memory/a:b/memory.limit_in_bytes": GB}),
        ("4:memory:/docker/hidden", {"memory/memory.limit_in_bytes": GB}),
    ],
    ids=["v2", "v2 parent", "v2 child", "v1 nested", "v1 container"],
)
def test_the_tightest_cgroup_limits_the_memory(membership, limits, tmp_path, monkeypatch):
    if not psutil.LINUX:
        pytest.skip("Only Linux has cgroups.")
    for name, text in (limits | {"cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    plenty = psutil.virtual_memory()._replace(available=100 * GB)
    used = psutil.Process().memory_info()._replace(rss=GB // 4)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: plenty)
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: used)
    assert memory.available_memory() == 0.75 * GB
    with pytest.raises(memory.TooLargeError, match="needs about 2"):
        memory.require_memory(2 * GB, "It")


_FREEING = """
import resource, sys
import numpy as np
from napari_texture._core import memory

resource.setrlimit(resource.RLIMIT_AS, (2**40, 2**40))
if sys.argv[1] == "True":
    memory.conserve_address_space()
np.empty(2**24, np.uint8)  # once it is freed, glibc takes smaller arrays from its heap
before = memory.psutil.Process().memory_info().vms
arrays = [np.empty(2**23, np.uint8) for _ in range(32)]
arrays = [max(arrays, key=lambda array: array.ctypes.data)]  # the one at the top of the heap
print(memory.psutil.Process().memory_info().vms - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc is told.")
@pytest.mark.parametrize("conserving", [False, True])
def test_freed_arrays_need_not_count_against_the_address_space(conserving):
    # A Dask cluster, once started, leaves settings for glibc in the environment.
    plain = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    kept = int(
        subprocess.check_output([sys.executable, "-c", _FREEING, str(conserving)], env=plain)
    )
    assert (kept < 2**25) == conserving
