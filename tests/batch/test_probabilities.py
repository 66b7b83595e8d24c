"""Class probabilities that are written beside the labels."""

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal

from napari_texture import batch, prepare
from napari_texture.batch import Reading, Workers, open_image, recipe
from napari_texture.segmentation import Segmenter
from napari_texture.segmentation.series import segment_each
from tests.batch.material import CLASSES, InterruptError, interrupt_at, library, pair, save, strokes

IMAGE = pair(96)[0]
IMAGES = np.stack([pair(96, 20 * n)[0] for n in range(3)])
PAINTED = np.stack([0 * strokes(96), strokes(96), 0 * strokes(96)])
each_format = pytest.mark.parametrize("file_format", ["tiff", "zarr"])


def written(path, out, **options):
    report = batch.segment_files(path, out, probabilities=True, **options)
    assert not report.failures
    (beside,) = out.glob("*-probabilities.*")
    return open_image(report.outputs[path]), open_image(beside)


@each_format
def test_they_are_the_results_with_names_and_pixel_size(tmp_path, file_format):
    path = save(tmp_path / "a.tif", IMAGE, 4.0, "nm")
    how = {"library": library(), "leave_unknown": True}
    _, file = written(path, tmp_path / "out", file_format=file_format, **how)
    expected = Segmenter(IMAGE, spacing=4).segment(**how)
    assert_allclose(file.read().channels, expected.probabilities, atol=1e-5)
    assert tuple(entry["label"] for entry in file.record["probabilities"]) == expected.classes
    assert file.channel_names == (*CLASSES, "unknown")
    assert (file.axes, file.spacing, file.unit) == ("YX", (4, 4), "nm")
    assert (file.rgb, file.is_labels) == (False, False)


@each_format
def test_any_name_stays_as_it_is(tmp_path, file_format):
    names, other = ("5\" <a> & b's", 'x &amp; "y"'), library().copy()
    for old, new in zip(CLASSES, names, strict=True):
        other.rename(old, new)
    path = save(tmp_path / "a.tif", IMAGE)
    _, file = written(path, tmp_path / "out", library=other, file_format=file_format)
    assert file.channel_names == names


@each_format
@pytest.mark.parametrize("axes", ["ZYX", "TYX"])
def test_a_stack(tmp_path, file_format, axes):
    path, painted = save(tmp_path / "a.tif", IMAGES, 0.5, axes=axes), tmp_path / "strokes.tif"
    _, file = written(path, tmp_path / "o", strokes=save(painted, PAINTED), file_format=file_format)
    results = segment_each(lambda n: prepare(IMAGES[n], spacing=0.5), 3, PAINTED)
    expected = np.stack([result.probabilities for _, result in results], axis=1)
    assert_allclose(file.read().channels, expected, atol=1e-5)
    assert file.axes == axes
    if file_format == "zarr":
        described = zarr.open(file.path).attrs["ome"]["multiscales"][0]["axes"]
        assert "".join(axis["name"] for axis in described) == {"ZYX": "czyx", "TYX": "tcyx"}[axes]


def test_a_volume(tmp_path):
    path, painted = save(tmp_path / "a.tif", IMAGES, 0.5, spacing=2.0), tmp_path / "strokes.tif"
    how = {"strokes": save(painted, PAINTED), "reading": Reading(volume=True)}
    _, file = written(path, tmp_path / "out", **how)
    expected = Segmenter(IMAGES, spacing=(2, 0.5, 0.5)).segment(PAINTED).probabilities
    assert_allclose(file.read().channels, expected, atol=1e-5)
    assert file.spacing == (2, 0.5, 0.5)
    _, tiled = written(path, tmp_path / "tiled", tile_size=64, **how)
    assert np.abs(tiled.read().channels - expected).mean() < 0.01


def test_several_series_fit_in_tiff_but_not_in_zarr(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.tif", ome=True) as tiff:
        for image in IMAGES:
            tiff.write(image)
    labels, file = written(path, tmp_path / "out", library=library())
    assert (file.shape, file.channel_names) == (labels.shape, CLASSES)
    assert np.mean(file.read().channels.argmax(axis=0) + 1 == labels.read().grey) > 0.99
    report = batch.segment_files(
        path, tmp_path, n_regions=2, probabilities=True, file_format="zarr"
    )
    assert "Write TIFF" in report.failures[0].cause


def test_the_papers_method_gives_each_plane_two_of_the_channels(tmp_path):
    painted = save(tmp_path / "strokes.tif", 3 * PAINTED)
    path = save(tmp_path / "a.tif", IMAGES)
    _, file = written(path, tmp_path / "out", strokes=painted, method="paper")
    assert file.channel_names == ("1", "2", "3", "6")
    assert_array_equal(file.read().channels.any(axis=(2, 3)).T[:2], [[1, 1, 0, 0], [0, 0, 1, 1]])


@each_format
@pytest.mark.parametrize("tile_size", [None, 64])
def test_what_is_left_out_is_0(tmp_path, file_format, tile_size):
    inside = np.zeros((160, 160), np.uint8)
    inside[:50] = 1
    reading = Reading(crop=np.s_[10:, :-20], mask=save(tmp_path / "mask.tif", inside))
    how = {"reading": reading, "file_format": file_format, "tile_size": tile_size}
    path = save(tmp_path / "a.tif", pair(160)[0])
    labels, file = written(path, tmp_path / "out", library=library(), **how)
    assert np.count_nonzero(labels.read().grey) == 40 * 140
    assert_allclose(file.read().channels.sum(axis=0), labels.read().grey > 0, atol=1e-5)


def test_tiles_agree_with_the_whole_and_resume(tmp_path, monkeypatch):
    path, out = save(tmp_path / "a.tif", np.tile(pair(200)[0], (1, 4))), tmp_path / "out"
    _, whole = written(path, tmp_path / "whole", library=library())
    how = {"library": library(), "tile_size": 200, "workers": Workers(1)}
    with pytest.raises(InterruptError):  # these tiles have no probabilities
        batch.segment_files(path, out, progress=interrupt_at(0.8), **how)
    with pytest.raises(InterruptError):
        written(path, out, progress=interrupt_at(0.6), **how)
    assert [entry.name for entry in out.iterdir()] == [".a.tif.unfinished"]
    redone, segment_tile = [], recipe._segment_tile
    monkeypatch.setattr(recipe, "_segment_tile", lambda *a: redone.append(segment_tile(*a)))
    _, tiled = written(path, out, **how)
    assert len(redone) == 2
    assert np.abs(tiled.read().channels - whole.read().channels).mean() < 0.01


def test_they_are_added_later_and_never_outlive_their_labels(tmp_path):
    path, beside = save(tmp_path / "a.tif", IMAGE), tmp_path / "out" / "a-probabilities.tif"

    def done(n_regions=2, **options):
        return batch.segment_files(path, tmp_path / "out", n_regions=n_regions, **options).done

    assert (done(), beside.exists()) == (1, False)
    assert [done(probabilities=True), done(probabilities=True), done()] == [1, 0, 0]
    assert (done(3), open_image(beside).n_channels) == (1, 3)


def test_no_other_file_is_overwritten(tmp_path):
    iio.imwrite(path := tmp_path / "b.png", IMAGE)
    mine = save(tmp_path / "b-probabilities.tif", IMAGE)
    runs = [batch.segment_files(path, tmp_path, n_regions=2, probabilities=True) for _ in "12"]
    assert [run.done for run in runs] == [1, 0]
    assert_array_equal(tifffile.imread(mine), IMAGE)
    assert open_image(tmp_path / "b-probabilities-2.tif").n_channels == 2


@each_format
def test_later_commands_take_them_for_neither_an_image_nor_labels(tmp_path, file_format):
    path, out = save(tmp_path / "a.tif", IMAGE), tmp_path / "out"
    labels, file = written(path, out, library=library(), file_format=file_format)
    assert batch.list_images(out) == ([labels.path], 1)
    again = batch.segment_files(tmp_path, out, library=library(), file_format=file_format)
    assert (again.done, again.skipped, again.failures) == (0, 1, [])
    for report in (
        batch.measure_files(out),
        batch.measure_files(sorted(out.iterdir())),
        batch.measure_files(path, labels=out),
    ):
        assert (report.table["class"].tolist(), report.failures) == (list(CLASSES), [])
    assert "probabilities" in batch.measure_files(path, labels=file.path).failures[0].cause
