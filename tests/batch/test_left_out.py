"""Data bars, frames, crops and masks, in whole and tiled images."""

import numpy as np
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_array_equal

import napari_texture as nt
from napari_texture import batch
from napari_texture.io.stacks import EVERY_PLANE, Reading
from napari_texture.segmentation import windows
from tests.batch.material import library, pair, save
from tests.io.material import save_fei

IMAGE, TRUTH = pair(192)


def segmented(path, out, reading=EVERY_PLANE, **options):
    report = batch.segment_files(path, out, library=library(), reading=reading, **options)
    assert not report.failures
    return batch.open_image(*report.outputs.values())


def fractions(*inputs, **options):
    report = batch.measure_files(*inputs, **options)
    assert not report.failures
    return report.table["area_fraction"].tolist()


@pytest.mark.parametrize("tile_size", [None, 96])
def test_a_bar_that_only_the_file_tells_of_is_no_class(tmp_path, tile_size):
    path = save_fei(tmp_path / "a.tif", IMAGE, scanned_rows=160)
    file = segmented(path, tmp_path / "out", tile_size=tile_size)
    labels = file.read().grey
    assert not labels[160:].any()
    assert np.mean(labels[:160] == TRUTH[:160]) > 0.9
    entry = {"at": [], "what": ["data bar"], "region": "0:160,0:192", "overlays": []}
    assert file.record["left_out"] == [entry]
    expected = pytest.approx(np.bincount(labels[:160].ravel())[1:] / (160 * 192))
    assert fractions(path, labels=file.path, tile_size=tile_size) == expected
    assert fractions(path, library=library(), tile_size=tile_size) == expected
    assert fractions(file.path, tile_size=tile_size) == expected


def test_everything_can_be_kept_and_is_then_measured_too(tmp_path):
    path = save_fei(tmp_path / "a.tif", IMAGE, scanned_rows=160)
    file = segmented(path, tmp_path / "out", Reading(keep_all=True))
    assert file.read().grey.all()
    table = batch.measure_files(path, labels=file.path).table
    assert table.filter(regex=r"^area \(").sum().item() == IMAGE.size


@pytest.mark.parametrize("file_format", ["tiff", "zarr"])
@pytest.mark.parametrize("tile_size", [None, 96])
def test_a_crop_is_analysed_as_if_it_were_the_file(tmp_path, tile_size, file_format):
    crop, options = np.s_[20:-12, :170], {"tile_size": tile_size, "file_format": file_format}
    path, cut = save(tmp_path / "a.tif", IMAGE), save(tmp_path / "b.tif", IMAGE[crop])
    file = segmented(path, tmp_path / "out", Reading(crop=crop), **options)
    alone = segmented(cut, tmp_path / "out", **options)
    assert_array_equal(file.read().grey, np.pad(alone.read().grey, [(20, 12), (0, 22)]))
    assert fractions(path, labels=file.path) == fractions(cut, labels=alone.path)


@pytest.mark.parametrize("tile_size", [None, 64])
def test_a_mask_serves_every_plane_and_its_labels_are_measured_within_it(tmp_path, tile_size):
    inside = np.tri(192, dtype=bool)
    reading = Reading(mask=save(tmp_path / "mask.tif", inside * np.uint8(255)))
    path = save(tmp_path / "a.tif", np.stack([IMAGE, IMAGE]))
    file = segmented(path, tmp_path / "out", reading, tile_size=tile_size)
    assert_array_equal(file.read().grey > 0, [inside, inside])
    assert sum(fractions(path, labels=file.path)) == pytest.approx(2)


def test_a_small_mask_on_a_huge_image_is_learned_from(tmp_path, monkeypatch):
    monkeypatch.setattr(windows, "_BUDGET", 2 * 128**2)
    monkeypatch.setattr(windows, "_WINDOW", 128**2)
    image, inside = np.zeros((2, 1024, 1024), np.uint8)
    image[128:256, 128:256], truth = pair()
    inside[128:256, 128:256] = 1
    path, reading = save(tmp_path / "a.tif", image), Reading(mask=save(tmp_path / "m.tif", inside))
    report = batch.segment_files(path, tmp_path, n_regions=2, tile_size=256, reading=reading)
    labels = batch.open_image(report.outputs[path]).read().grey[128:256, 128:256]
    assert np.mean(labels == 3 - truth) > 0.9  # label 1 is the larger


@pytest.mark.parametrize("tile_size", [None, 96])
def test_a_mask_that_leaves_nothing_is_refused(tmp_path, tile_size):
    path, reading = save(tmp_path / "a.tif", IMAGE), Reading(mask=tmp_path / "mask.tif")
    save(reading.mask, 0 * IMAGE)
    report = batch.segment_files(path, tmp_path, n_regions=2, tile_size=tile_size, reading=reading)
    assert "no pixel is left" in report.failures[0].cause


def test_a_changed_mask_is_other_work(tmp_path):
    path, reading = save(tmp_path / "a.tif", IMAGE), Reading(mask=tmp_path / "mask.tif")
    for inside in (TRUTH > 0, np.tri(192, dtype=bool)):
        save(tmp_path / "mask.tif", inside.astype(np.uint8))
        assert_array_equal(segmented(path, tmp_path / "out", reading).read().grey > 0, inside)


def test_each_plane_has_its_own_frame_and_each_window_its_planes(tmp_path):
    planes = np.stack([np.pad(IMAGE[8:-8, 8:-8], 8), IMAGE])
    stack = Reading(crop=np.s_[4:, 4:]).open(save(tmp_path / "a.tif", planes))
    assert [stack.about(n)["region"] for n in range(2)] == ["8:184,8:184", "4:192,4:192"]
    window = stack.read(0, np.s_[:50, 100:])
    assert window.masked
    assert_array_equal(window.valid, stack.read(0).valid[:50, 100:])
    assert_array_equal(window.grey, planes[0, 4:54, 104:])


@pytest.mark.parametrize("kind", ["palette", "bilevel", "ImageJ", "indices", "colour"])
def test_a_mask_means_the_same_however_it_is_saved(tmp_path, kind):
    inside, path = np.tri(192, dtype=bool), tmp_path / "mask"
    if kind == "bilevel":
        tifffile.imwrite(path, ~inside, photometric="miniswhite", metadata=None)
    elif kind == "ImageJ":  # with its inverting look-up table
        tifffile.imwrite(path, inside * np.uint8(255), photometric="miniswhite", metadata=None)
    elif kind == "colour":
        PIL.Image.fromarray(inside[..., None] * np.uint8([0, 200, 0])).save(path, "PNG")
    else:
        picture = PIL.Image.fromarray(np.uint8(~inside if kind == "palette" else inside))
        picture.putpalette([255, 255, 255, 0 if kind == "palette" else 255, 0, 0])
        picture.save(path, "PNG")
    stack = Reading(mask=path).open(save(tmp_path / "a.tif", IMAGE))
    assert_array_equal(stack.read().valid, inside)
    assert_array_equal(stack.mask.labels(), inside)


def test_a_mask_of_one_plane_serves_a_volume(tmp_path):
    reading = Reading(volume=True, mask=save(tmp_path / "mask.tif", np.tri(192, dtype=np.uint8)))
    image = reading.open(save(tmp_path / "a.tif", np.stack([IMAGE] * 2))).read()
    assert_array_equal(image.valid, [np.tri(192)] * 2)


def test_a_crop_beside_the_image_and_a_mask_of_another_shape_are_refused(tmp_path):
    path = save(tmp_path / "a.tif", IMAGE)
    with pytest.raises(ValueError, match="keeps none of its 192 rows"):
        Reading(crop=np.s_[200:, :]).open(path)
    with pytest.raises(ValueError, match=r"that of .* is \(9, 192\)"):
        Reading(mask=save(tmp_path / "mask.tif", IMAGE[:9])).open(path)


def test_a_frame_is_no_part_of_a_descriptor_or_an_example():
    framed = np.pad(IMAGE, 12)
    assert_array_equal(nt.describe(framed), nt.describe(IMAGE))
    assert (nt.describe(framed, mask=True) != nt.describe(IMAGE)).any()
    made = nt.Library()
    assert made.add(framed, "a").grey_range == made.add(IMAGE, "a").grey_range
    assert made.add(framed, "a", mask=True).grey_range.low == 0
    labels = np.pad(np.ones_like(IMAGE), 12, constant_values=2)
    with pytest.warns(UserWarning, match="'edge' is not added"):
        made.add_labels(framed, labels, {1: "a", 2: "edge"})


def test_a_plane_that_the_mask_leaves_out_whole(tmp_path):
    inside = np.stack([TRUTH < 0, TRUTH > 0]).astype(np.uint8)
    path = save(tmp_path / "a.tif", np.stack([IMAGE, IMAGE]))
    file = segmented(path, tmp_path / "out", Reading(mask=save(tmp_path / "mask.tif", inside)))
    assert_array_equal(file.read().grey > 0, inside)
    table = batch.measure_files(path, labels=file.path).table
    assert table.groupby("z")["area (px²)"].sum().tolist() == [0, IMAGE.size]
