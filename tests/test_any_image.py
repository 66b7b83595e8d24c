"""Every public function takes what people really open, and reads it rightly."""

from dataclasses import replace
from functools import cache

import dask.array
import numpy as np
import pytest
import xarray
import zarr
from numpy.testing import assert_allclose, assert_array_equal

import napari_texture as nt
from napari_texture.recognition import METHODS, texture_curves
from tests.batch.material import library, pair

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

GREY = pair(64)[0].astype(np.uint8)


def halves(image, options):
    shape = nt.prepare(image, **options).shape
    return 1 + (np.indices(shape)[np.argmax(shape[::-1]) * -1 - 1] >= max(shape) / 2)


def valid_pixels(image, options):
    prepared = nt.prepare(image, **options)
    return np.ones(prepared.shape, bool) if prepared.valid is None else prepared.valid


def numbers(table):
    """Return the columns that do not depend on the unit of grey."""
    table = table.select_dtypes(["number", "bool"])
    return table.loc[:, ~table.columns.str.contains("contrast|edge_strength|level")].astype(float)


def is_textured(image, options):
    return len(np.unique(nt.prepare(image, **options).grey)) > 1


def shapes(image, **options):
    tree = nt.tree_of_shapes(image, **options)
    table = nt.shape_table(tree)
    valid, grey = valid_pixels(image, options), nt.prepare(image, **options).grey
    assert table["area"][0] == valid.sum()
    assert_array_equal(tree.level[tree.smallest_shape][valid], grey[valid])
    keep = table["area"] > 5
    chosen = nt.select_shapes(tree, keep, "innermost")
    filtered = nt.filter_shapes(tree, keep)
    assert nt.filter_shapes(tree, keep, rule="subtractive").shape == filtered.shape
    order = np.unique(filtered[valid], return_inverse=True)[1]
    return [numbers(table), order, nt.shape_labels(tree, chosen), nt.shape_outlines(tree, chosen)]


def granules(image, **options):
    result = nt.sieve(image, (1, 4, 20), **options)
    assert nt.rebuild_from_granules(result, [1]).shape == result.filtered[0].shape
    valid, grey = valid_pixels(image, options), nt.prepare(image, **options).grey
    assert np.isin(result.filtered[-1][valid], grey[valid]).all()
    assert (result.filtered[-1] != grey)[valid].any() == is_textured(image, options)
    return [result.filtered[-1] > result.filtered[0], numbers(nt.granule_table(result))]


def descriptors(image, **options):
    vectors = [nt.describe(image, method, **options) for method in METHODS]
    assert all(np.isfinite(vector).all() for vector in vectors)
    return vectors


def curves(image, **options):
    return [s for curve in texture_curves(image, **options).values() for s in curve.series.values()]


def recognition(image, **options):
    """Tell the image from its own pixels in two other orders, which come first in the library."""
    prepared, own = nt.prepare(image, **options), nt.Library()
    valid = valid_pixels(image, options)
    orders = {
        "shuffled": np.random.default_rng(0).permutation(valid.sum()),
        "sorted": np.argsort(prepared.grey[valid], kind="stable"),
    }
    for name, order in orders.items():
        channels = prepared.channels.copy()
        channels[:, valid] = channels[:, valid][:, order]
        own.add(replace(prepared, channels=channels), name)
    own.add(image, "itself", **options)
    match = own.classify(image, **options)
    if is_textured(image, options):
        assert match.best == "itself"
    else:
        assert match.confidence < 0.5
    return [match.confidence]


def measurements(image, **options):
    labels = halves(image, options)
    classes, valid = nt.measure_classes(labels, image, **options), valid_pixels(image, options)
    assert classes["area"].tolist() == np.bincount(labels[valid])[1:].tolist()
    assert classes["mean_width"].gt(0).all()
    assert classes["dominant_orientation"].notna().all() == is_textured(image, options)
    return [
        numbers(classes),
        numbers(nt.measure_pieces(labels, image, **options)),
        numbers(nt.orientation_rose(image, labels, **options)),
        numbers(nt.granulometry(image, **options).summary()),
    ]


def by_strokes(image, **options):
    strokes = halves(image, options)
    strokes.flat[np.arange(strokes.size) % 7 > 0] = 0
    labels = checked(nt.segment(image, strokes, **options), image, options)
    if is_textured(image, options):
        assert np.mean(labels == halves(image, options)) > 0.8
    return [labels]


def by_number(image, **options):
    return [checked(nt.segment(image, n_regions=2, **options), image, options)]


def by_paper(image, **options):
    return [checked(nt.segment(image, n_regions=2, method="paper", **options), image, options)]


def by_library(image, **options):
    prepared = nt.prepare(image, **options)
    if len(prepared.channels) > 1 and not prepared.rgb:
        with pytest.raises(ValueError, match="Choose a channel"):
            nt.segment(image, library=library(), **options)
        image, options = nt.prepare(prepared, channel=0), {}
    return [checked(nt.segment(image, library=library(), **options), image, options)]


def maps(image, **options):
    example, valid = halves(image, options) == 1, valid_pixels(image, options)
    model = nt.fit_similarity(image, example, **options)
    similar = nt.similarity_map(image, model, **options)
    unusual = nt.anomaly_map(image, example, **options)
    for values in (similar, unusual):
        assert np.isfinite(values).all()
        assert not values[~valid].any()
    assert similar[example & valid].mean() > 0.5
    return [similar, unusual]


def checked(labels, image, options):
    assert_array_equal(labels > 0, valid_pixels(image, options))
    return labels


GREY_FUNCTIONS = [shapes, granules, curves, measurements, by_paper]
FUNCTIONS = [*GREY_FUNCTIONS, descriptors, recognition, by_strokes, by_number, by_library]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def with_values(array, *values):
    array = array.astype(np.float32)
    for n, value in enumerate(values):
        array[5 + 20 * n : 12 + 20 * n, :9] = array[0, 30 + n] = value
    return array


THE_SAME_PICTURE = {
    "int8": (GREY.astype(np.int16) - 128).astype(np.int8),
    "big-endian uint16": (GREY * np.uint16(256)).astype(">u2"),
    "int16 over its whole range": (GREY.astype(np.int32) * 256 - 2**15).astype(np.int16),
    "uint32": GREY * np.uint32(2**24),
    "int32 with an offset": GREY + np.int32(2**30),
    "int64": (GREY.astype(np.int64) - 128) * 2**56,
    "uint64": GREY * np.uint64(2**56),
    "float16": GREY.astype(np.float16) * np.float16(256),
    "tiny float32": GREY * np.float32(2**-80),
    "big-endian float64": (GREY * 2.0**200).astype(">f8"),
    "read-only": read_only(GREY),
    "strided": np.repeat(GREY[::-1], 2, axis=1)[::-1, ::2],
    "Fortran order": np.asfortranarray(GREY),
    "Dask": dask.array.from_array(GREY, chunks=20),
    "Zarr": zarr.array(GREY, chunks=(20, 20)),
    "xarray": xarray.DataArray(GREY, dims=("y", "x")),
}
COLOURLESS = {
    "RGB": (np.dstack([GREY] * 3), -1),
    "RGBA": (np.dstack([GREY] * 3 + [np.full_like(GREY, 255)]), -1),
    "two channels": (np.stack([GREY] * 2), 0),
}
UNUSUAL = {
    "bool": (GREY > 120, None),
    "NaN": (with_values(GREY, np.nan), None),
    "infinite": (with_values(GREY, np.inf, -np.inf), None),
    "constant": (np.full((32, 32), 7, np.uint8), None),
    "one row": (GREY[:1], None),
    "one column": (GREY[:, :1], None),
    "colour with NaN": (np.dstack([GREY, GREY.T, with_values(GREY, np.nan, np.inf)]), -1),
    "five channels": (np.stack([np.roll(GREY, 9 * n) for n in range(5)]), 0),
}
VOLUMES = {
    "volume": (GREY.reshape(4, 32, 32), None),
    "one plane": (GREY[np.newaxis], None),
    "colour volume": (np.stack([GREY, GREY.T, GREY], -1).reshape(4, 32, 32, 3), -1),
}


@cache
def expected(function):
    return function(GREY)


def assert_as_for_grey(function, results):
    for result, reference in zip(results, expected(function), strict=True):
        assert_allclose(result, reference, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("form", THE_SAME_PICTURE)
@pytest.mark.parametrize("function", [*FUNCTIONS, maps])
def test_type_layout_and_container_change_nothing(function, form):
    image = THE_SAME_PICTURE[form]
    before = np.array(image)
    if function is by_library:  # the exposure has to be estimated
        assert np.mean(function(image)[0] == expected(function)[0]) > 0.995
    else:
        assert_as_for_grey(function, function(image))
    assert_array_equal(image, before)


@pytest.mark.parametrize("form", COLOURLESS)
@pytest.mark.parametrize("function", FUNCTIONS)
def test_grey_in_several_channels_is_grey(function, form):
    image, axis = COLOURLESS[form]
    results = function(image, channel_axis=axis)
    if function.__name__.startswith("by_"):
        assert np.mean(results[0] == expected(function)[0]) > 0.95
    else:
        assert_as_for_grey(function, results)


@pytest.mark.parametrize(
    ("function", "form"),
    [(function, form) for function in [*FUNCTIONS, maps] for form in UNUSUAL]
    + [(function, form) for function in [*FUNCTIONS[:-1], maps] for form in VOLUMES],
)
def test_an_unusual_image_gives_a_result(function, form):
    image, axis = (UNUSUAL | VOLUMES)[form]
    for result in function(read_only(image), channel_axis=axis):
        assert not np.isinf(np.asarray(result, float)).any()


@pytest.mark.parametrize("function", FUNCTIONS)
def test_booleans_are_two_greys_and_nan_is_masked(function):
    flags, holed = UNUSUAL["bool"][0], UNUSUAL["NaN"][0]
    masked = np.ma.array(GREY, mask=np.isnan(holed))
    for unusual, usual in ((flags, flags * np.uint8(255)), (holed, masked)):
        for result, reference in zip(function(unusual), function(usual), strict=True):
            assert_allclose(result, reference, rtol=1e-3, atol=1e-4)
