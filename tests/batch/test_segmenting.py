from pathlib import Path
from types import SimpleNamespace

import imageio.v3 as iio
import numpy as np
import psutil
import pytest
import tifffile
from numpy.testing import assert_array_equal

import napari_texture as nt
from napari_texture._core.units import PixelSize
from napari_texture.batch import (
    ImageFile,
    Reading,
    Workers,
    open_image,
    recipe,
    records,
    segment_files,
    tiles,
)
from napari_texture.segmentation.series import segment_series
from tests.batch.material import CLASSES, InterruptError, interrupt_at, library, pair, save, strokes


def labels_in(path):
    return open_image(path).read().grey


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(("file_format", "name"), [("tiff", "a.tif"), ("zarr", "a.ome.zarr")])
def test_an_output_is_the_functions_result_with_names_settings_and_size(
    tmp_path, file_format, name
):
    image, truth = pair()
    path = save(tmp_path / "a.tif", image, 4.0, "nm")
    segment_files(path, tmp_path / "out", library=library(), smoothness=2, file_format=file_format)
    file = open_image(tmp_path / "out" / name)
    expected = nt.segment(image, library=library(), smoothness=2, spacing=4)
    assert_array_equal(file.read().grey, expected)
    assert np.mean(expected == truth) > 0.9
    assert (file.axes, file.spacing, file.unit) == ("YX", (4, 4), "nm")
    assert file.classes == dict(enumerate(CLASSES, 1))
    assert file.record["settings"]["smoothness"] == 2


def test_only_what_has_changed_is_made_again(tmp_path):
    paths = [save(tmp_path / f"{n}.tif", pair(64, n)[0]) for n in range(2)]

    def done(**how):
        return segment_files(paths, tmp_path / "out", **{"library": library(), **how}).done

    assert [done(), done()] == [2, 0]
    save(paths[0], pair(64, 9)[0])
    assert done() == 1
    output = tmp_path / "out" / "1.tif"
    output.write_bytes(b"")
    assert done() == 1
    assert done(smoothness=2) == 2
    other = library().copy()
    other.rename("brick", "wall")
    assert done(smoothness=2, library=other) == 2
    assert names(tmp_path / "out") == ["0.tif", "1.tif"]


def test_what_the_first_version_made_is_made_again(tmp_path, monkeypatch):
    path = save(tmp_path / "a.tif", pair(64)[0])
    with monkeypatch.context() as patch:
        patch.setattr(records, "version", lambda _: "0.1.0")  # it had another method
        segment_files(path, tmp_path / "out", n_regions=2)
    assert segment_files(path, tmp_path / "out", n_regions=2).done == 1
    assert names(tmp_path / "out") == ["a.tif"]


def test_a_smoothness_for_some_classes_is_used_and_recorded(tmp_path):
    path = save(tmp_path / "a.tif", image := pair()[0])

    def done(**how):
        return segment_files(path, tmp_path / "out", library=library(), **how).done

    assert done(smoothness=0.1, class_smoothness={"brick": 50}) == 1
    expected = nt.segment(image, library=library(), smoothness={1: 50, 2: 0.1})
    assert_array_equal(labels_in(tmp_path / "out" / "a.tif"), expected)
    assert (expected != nt.segment(image, library=library(), smoothness=0.1)).any()
    assert [done(smoothness={2: 0.1, np.uint8(1): 50}), done(smoothness={1: 50})] == [0, 1]


def test_inputs_with_one_stem_never_share_an_output(tmp_path):
    paths = [save(tmp_path / day / "a.tif", pair(64)[0]) for day in ("mon", "tue", "wed")]
    iio.imwrite(tmp_path / "mon" / "A.png", pair(64)[0])
    first = segment_files(paths[0], tmp_path / "out", n_regions=2).outputs
    second = segment_files(paths[1], tmp_path / "out", n_regions=2).outputs
    report = segment_files([tmp_path / "mon", *paths], tmp_path / "out", n_regions=2)
    assert (first | second).items() <= report.outputs.items()
    assert (report.done, report.skipped) == (2, 2)
    assert names(tmp_path / "out") == ["a.tif", "mon-A.tif", "tue-a.tif", "wed-a.tif"]
    (note,) = report.notes
    assert note.endswith("A.png is segmented in mon-A.tif, and likewise 2 more.")


def test_inputs_with_one_stem_in_folders_of_one_name_keep_their_outputs(tmp_path):
    paths = [save(tmp_path / top / "x" / "a.tif", pair(64)[0]) for top in "123"]
    paths.append(save(tmp_path / "x-a.tif", pair(64)[0]))
    first = segment_files(paths, tmp_path / "out", n_regions=2)
    again = segment_files(paths[::-1], tmp_path / "out", n_regions=2)
    assert len(names(tmp_path / "out")) == again.skipped == 4
    assert again.outputs == first.outputs


def test_no_input_and_no_other_file_is_overwritten_and_no_output_is_an_input(tmp_path):
    mine = [save(tmp_path / "a.tif", pair(64)[0]), save(tmp_path / "b.tif", pair(64)[0])]
    iio.imwrite(tmp_path / "b.png", pair(64)[0])
    before = [path.read_bytes() for path in mine]
    segment_files([tmp_path / "a.tif", tmp_path / "b.png"], tmp_path, n_regions=2)
    report = segment_files(tmp_path, tmp_path, n_regions=2)
    assert (report.done, report.skipped, report.strays) == (1, 2, 2)
    assert [path.read_bytes() for path in mine] == before


def test_an_output_that_serves_as_strokes_is_not_overwritten(tmp_path):
    path = save(tmp_path / "a.tif", pair(64)[0])
    first = segment_files(path, tmp_path / "out", n_regions=2).outputs[path]
    assert segment_files(path, tmp_path / "out", strokes=first).outputs[path] != first


def test_strokes_that_number_the_classes_otherwise_than_the_library_are_refused(tmp_path):
    path = save(tmp_path / "a.tif", pair(64)[0])
    named = segment_files(path, tmp_path / "out", library=library()).outputs[path]
    other = library().copy()
    other.merge(["brick"], "wall")
    other.merge([CLASSES[1]], "brick")
    report = segment_files(path, tmp_path / "out", library=other, strokes=named)
    assert "'brick' the label 1, but the library gives it 2" in report.failures[0].cause


def test_a_damaged_file_is_named_and_the_rest_go_on(tmp_path):
    good, cut = (save(tmp_path / name, pair(64)[0]) for name in ("good.tif", "cut.tif"))
    cut.write_bytes(cut.read_bytes()[:999])
    report = segment_files([cut, tmp_path / "absent.png", good], tmp_path / "out", n_regions=2)
    assert [failure.path.name for failure in report.failures] == ["cut.tif", "absent.png"]
    assert "cut short" in report.failures[0].cause
    assert names(tmp_path / "out") == ["good.tif"]


def test_a_full_disk_leaves_the_earlier_output_whole(tmp_path, monkeypatch):
    path = save(tmp_path / "a.tif", pair(64)[0])
    output = segment_files(path, tmp_path / "out", n_regions=2).outputs[path]
    before = output.read_bytes()

    def fill_disk(path, *arguments, **options):
        path.write_bytes(b"II*")
        raise OSError("No space left on device")

    monkeypatch.setattr(tifffile, "imwrite", fill_disk)
    assert "No space" in segment_files(path, tmp_path / "out", n_regions=3).failures[0].cause
    assert output.read_bytes() == before
    assert names(tmp_path / "out") == ["a.tif"]


class TestStacks:
    images = np.stack([pair(96, 20 * n)[0] for n in range(4)])
    painted = np.zeros_like(images)
    painted[1] = strokes(96)

    def segment(self, tmp_path, **options):
        path = save(tmp_path / "a.tif", self.images, 0.5, spacing=2.0)
        painted = save(tmp_path / "strokes.tif", self.painted)
        report = segment_files(path, tmp_path / "out", strokes=painted, **options)
        assert not report.failures
        return open_image(report.outputs[path])

    @pytest.mark.parametrize("file_format", ["tiff", "zarr"])
    def test_strokes_on_one_plane_segment_every_plane(self, tmp_path, file_format):
        file = self.segment(tmp_path, file_format=file_format)
        planes = [nt.prepare(image, spacing=0.5) for image in self.images]
        assert (file.axes, file.spacing) == ("ZYX", (2, 0.5, 0.5))
        assert_array_equal(file.read().grey, segment_series(planes, self.painted))
        assert np.mean(file.read().grey == pair(96)[1]) > 0.85

    def test_one_plane(self, tmp_path):
        file = self.segment(tmp_path, reading=Reading(plane=1))
        assert_array_equal(file.read().grey, nt.segment(self.images[1], strokes(96), spacing=0.5))

    def test_true_3d_with_a_typed_pixel_size_and_the_files_depth(self, tmp_path):
        reading = Reading(volume=True, pixel_size=PixelSize.parse("1000nm"))
        file = self.segment(tmp_path, reading=reading)
        assert file.spacing == (2000, 1000, 1000)
        expected = nt.segment(self.images, self.painted, spacing=file.spacing)
        assert_array_equal(file.read().grey, expected)

    def test_the_papers_method_takes_each_plane_alone(self, tmp_path):
        labels = self.segment(tmp_path, method="paper").read().grey
        expected = nt.segment(self.images[1], strokes(96), method="paper", spacing=0.5)
        assert_array_equal(labels[1], expected)

    def test_a_time_series_keeps_its_axes_and_is_no_volume(self, tmp_path):
        path = save(tmp_path / "a.tif", self.images[:2], 0.5, axes="TYX")
        report = segment_files(path, tmp_path / "out", n_regions=2)
        assert open_image(report.outputs[path]).axes == "TYX"
        report = segment_files(path, tmp_path / "out", n_regions=2, reading=Reading(volume=True))
        assert "no volume" in report.failures[0].cause


class TestTiles:
    image = np.tile(pair(400)[0], (1, 2))

    def segment(self, tmp_path, out, **options):
        path = save(tmp_path / "a.tif", self.image)
        report = segment_files(path, tmp_path / out, library=library(), **options)
        assert not report.failures
        return labels_in(report.outputs[path])

    def test_tiles_agree_with_the_whole_and_resume(self, tmp_path, monkeypatch):
        options = {"tile_size": 200, "workers": Workers(1)}
        tiled = self.segment(tmp_path, "tiled", **options)
        assert np.mean(tiled == self.segment(tmp_path, "whole")) >= 0.99
        with pytest.raises(InterruptError):
            self.segment(tmp_path, "resumed", progress=interrupt_at(0.6), **options)
        assert names(tmp_path / "resumed") == [".a.tif.unfinished"]
        redone, segment_tile = [], recipe._segment_tile
        monkeypatch.setattr(recipe, "_segment_tile", lambda *a: redone.append(segment_tile(*a)))
        assert_array_equal(self.segment(tmp_path, "resumed", **options), tiled)
        assert 0 < len(redone) <= 4
        assert names(tmp_path / "resumed") == ["a.tif"]

    @pytest.mark.parametrize("free", [10**8, 10**12])
    def test_the_shape_alone_decides_on_tiles(self, monkeypatch, free):
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=free))

        def side(*shape):
            file = ImageFile(Path(), np.broadcast_to(0, shape), "YX")
            return tiles.tile_side(Reading().arrange(file), None, margin=(192, 192))

        assert (side(4096, 4096), side(6000, 6000)) == (None, 1152)


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({}, "Say how"),
        ({"library": nt.Library()}, "empty"),
        ({"strokes": "a.tif"}, "one image"),
        ({"n_regions": 3, "method": "paper"}, "two regions"),
        ({"n_regions": 2, "file_format": "png"}, "tiff or zarr"),
    ],
)
def test_a_request_that_cannot_work_is_refused_before_any_file(tmp_path, how, message):
    with pytest.raises(ValueError, match=message):
        segment_files(["a.png", "b.png"], tmp_path / "out", **how)
    assert not (tmp_path / "out").exists()
