"""Whatever a parser of this package is given, it returns a sound value or a clear error."""

import copy
import json
import math
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import napari_texture as nt
from napari_texture import batch, io
from napari_texture._core.units import PixelSize
from napari_texture.io.left_out import crop_text, parse_crop
from tests.io.material import save_zarr

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
NUMBERS = st.sampled_from(
    ["0", "-1", "0.5", "127", "1e-320", "1e308", "1e999", "nan", "٣", "9" * 400]
)
WORDS = st.sampled_from(["um", "µm", "nm", "inch", "cm", "px", "x", " ", ".", ",", ":", "-", "\\u"])
TEXTS = st.lists(NUMBERS | WORDS | st.text(max_size=2), max_size=6).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 5) | st.just(10**400) | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=4,
)
LABELS = np.tri(8, dtype=np.uint8) + 1
RECORD = {
    "source": "a.tif",
    "content": "0",
    "settings": {"crop": "1:,:", "plane": None},
    "classes": {"1": "a", "2": "b"},
    "colours": {"1": "#000000"},
    "left_out": [{"at": [], "what": ["crop"], "region": "1:8,0:8", "overlays": ["0:2,0:2"]}],
}


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def spoiled(data, document):
    """Return JSON with one value, at any depth, replaced or removed."""
    holder = parent = [copy.deepcopy(document)]
    *path, last = 0, *data.draw(st.sampled_from(list(places(document))))
    for key in path:
        parent = parent[key]
    if path and data.draw(st.integers(0, 4)) == 0:
        del parent[last]
    else:
        parent[last] = data.draw(VALUES)
    return holder[0]


def value_or_error(work, saying):
    """Return the result of `work`, or None if it raises a ValueError that has `saying` in it."""
    try:
        return work()
    except ValueError as error:
        message = str(error)
    assert saying in message
    return None


def assert_sound(size):
    if size is not None:
        assert {"Y", "X"} <= size.sizes.keys()
        assert all(0 < length**3 < math.inf for length in size.to("µm").sizes.values())


@seeded
@given(TEXTS | st.tuples(NUMBERS, WORDS).map("".join))
def test_a_typed_pixel_size(text):
    assert_sound(value_or_error(lambda: PixelSize.parse(text), "is not a pixel size"))


@seeded
@given(TEXTS | st.tuples(*[NUMBERS | st.just("")] * 4).map(lambda n: "{}:{},{}:{}".format(*n)))
def test_a_typed_crop(text):
    if crop := value_or_error(lambda: parse_crop(text), "is not a crop"):
        assert parse_crop(crop_text(crop)) == crop


STATED = [
    (270, "ImageJ=1\nunit={1}\nspacing={0}\nfinterval={0}\ntunit={1}\n"),
    (270, "Aperio \n|MPP = {0}"),
    (34682, "[Scan]\nPixelWidth={0}\nPixelHeight={1}\n[Image]\nResolutionX=8\nResolutionY={0}"),
    (34682, "[IRBeam]\nHFW={0}\n[Image]\nResolutionX={1}"),
    (34118, "0\r\nAP_PIXEL_SIZE\r\nPixel Size = {0} {1}"),
    (34118, "0\r\nAP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = {0} {1}"),
]


@seeded
@given(st.sampled_from(STATED), NUMBERS | TEXTS, WORDS | NUMBERS, st.integers(0, 2**32 - 1))
def test_a_pixel_size_in_a_tiff(tmp_path, stated, number, unit, dots):
    code, text = stated[0], stated[1].format(number, unit).encode(errors="replace")
    options = {"description": text} if code == 270 else {"extratags": [(code, "s", 0, text, True)]}
    tifffile.imwrite(tmp_path / "a.tif", LABELS, metadata=None, resolution=(dots, 1), **options)
    if file := value_or_error(lambda: io.open_image(tmp_path / "a.tif"), "cannot be read"):
        assert_sound(file.pixel_size)
        assert 0 <= file.data_bar < 8
        assert 0 < (file.time_step or 1) < math.inf


@seeded
@given(st.data())
def test_the_metadata_of_an_ome_zarr(tmp_path, data):
    path = tmp_path / "a.zarr"
    if not path.exists():
        about = {"image-label": {"colors": [{"label-value": 1, "rgba": [0, 0, 0, 0]}]}}
        save_zarr(path, LABELS[None], "cyx", [1, 2, 2], [0, 1, 1], ["a"], **about)
        zarr.open_group(path).attrs["clean"] = zarr.open_group(path).attrs["ome"]
    attributes = zarr.open_group(path).attrs
    attributes["ome"] = spoiled(data, attributes["clean"])
    if file := value_or_error(lambda: io.open_image(path), "It "):
        assert_sound(file.pixel_size)
        assert np.isfinite(list(file.origin.values())).all()
        assert all(len(colour) == 7 for colour in file.class_colours.values())
        assert file.read().channels.size == LABELS.size


@seeded
@given(st.data())
def test_the_record_of_a_segmentation(tmp_path, data):
    path = tmp_path / "labels.tif"
    io.write_labels(path, LABELS, io.ImageFile(path, LABELS, "YX"), spoiled(data, RECORD))
    file = io.open_labels(path)
    assert all(label >= 0 for label in file.classes | file.class_colours)
    if stack := value_or_error(
        lambda: batch.Reading().as_segmented(file, io.read_record(path), None), "crop"
    ):
        value_or_error(stack.read, "left out is damaged")


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    path = tmp_path_factory.mktemp("library") / "a.texlib"
    library = nt.Library.load(Path(__file__).parent / "library" / "format-1.texlib")
    library.save(path, describe=False)
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@settings(seeded, max_examples=400)
@given(st.data())
def test_the_manifest_of_a_library(tmp_path, members, data):
    clean = json.loads(members["library.json"])
    clean |= {"classes": ["花崗岩"], "examples": clean["examples"][1:2] * 2}
    manifest = json.dumps(spoiled(data, clean))
    with zipfile.ZipFile(tmp_path / "a.texlib", "w") as archive:
        for name, content in (members | {"library.json": manifest}).items():
            archive.writestr(name, content)
    if library := value_or_error(lambda: nt.Library.load(tmp_path / "a.texlib"), "a.texlib"):
        assert len({example.ndim for example in library.examples}) == 1
        for example in library.examples:
            assert example.n_channels == len(example.crops[0].image.channels)
            assert example.grey_range.low <= example.grey_range.high
            assert example.in_unit("nm").digest
