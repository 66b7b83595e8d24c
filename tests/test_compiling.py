import os
import shutil
import subprocess
import sys

from napari_texture._core import compiling

KERNEL = """
from ._core.compiling import kernel
from .helper import value

@kernel
def answer():
    return value()
"""
HELPER = """
from ._core.compiling import inline

@inline
def value():
    return {}
"""


def test_a_kernel_is_cached_until_any_file_of_its_package_changes(tmp_path):
    package = tmp_path / "package"
    (package / "_core").mkdir(parents=True)
    shutil.copy(compiling.__file__, package / "_core")
    (package / "kernels.py").write_text(KERNEL)
    plain = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    plain["NAPARI_TEXTURE_DEVELOP"] = ""

    def run(value):
        (package / "helper.py").write_text(HELPER.format(value))
        code = "from package.kernels import answer as f; print(f(), len(f.stats.cache_hits))"
        command = [sys.executable, "-B", "-c", code]
        return subprocess.check_output(command, cwd=tmp_path, env=plain, text=True).split()

    assert [run(1), run(1), run(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_a_kernel_keeps_the_order_of_its_sums_when_a_float_kernel_calls_it_first():
    @compiling.kernel
    def rounding_error(large, small):
        return (large + small) - large

    @compiling.float_kernel
    def caller(large, small):
        return rounding_error(large, small)

    caller(1e30, 1.0)
    assert rounding_error(1e30, 1.0) == 0
