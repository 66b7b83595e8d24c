from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from napari_texture._core.blas import serial_blas
from napari_texture.library.collection import Library
from napari_texture.recognition import classifier, default_descriptor


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def two_threads():
    with threadpool_limits(2):
        if blas_threads() != {2}:
            pytest.skip("The threads of this BLAS cannot be set.")
        yield


def test_no_limit_is_left_behind_by_a_thread_that_ends_last():
    late = serial_blas()
    with ThreadPoolExecutor(1) as other:
        with serial_blas():
            other.submit(late.__enter__).result()
            assert blas_threads() == {1}
        other.submit(late.__exit__, None, None, None).result()
    assert blas_threads() == {2}


@pytest.mark.parametrize(
    ("owner", "name"), [(classifier, "find_descriptor"), (default_descriptor, "require_memory")]
)
def test_a_small_library_is_described_and_fitted_on_one_blas_thread(owner, name, monkeypatch):
    seen, method = set(), getattr(owner, name)

    def spy(*arguments, **options):
        seen.update(blas_threads())
        return method(*arguments, **options)

    monkeypatch.setattr(owner, name, spy)
    library = Library()
    for label, image in zip("ab", np.random.default_rng(0).random((2, 32, 32)), strict=True):
        library.add(image, label)
    library.fit()
    assert seen == {1}
    assert blas_threads() == {2}
