"""Each image is measured once, and with its own labels."""

import shutil

import numpy as np
import pytest
import tifffile

from napari_texture import batch
from tests.batch.material import library, pair, save
from tests.io.material import add_zarr_labels, save_in_parts, save_zarr

IMAGE, TRUTH = pair()


@pytest.mark.parametrize("labels", ["labels", "labels/a.tif"])
def test_labels_of_another_image_are_refused_but_those_of_a_moved_one_serve(tmp_path, labels):
    own = save(tmp_path / "mon" / "a.tif", IMAGE)
    other = save(tmp_path / "tue" / "a.tif", IMAGE[::-1])
    batch.segment_files(own, tmp_path / "labels", library=library())
    (failure,) = batch.measure_files(other, labels=tmp_path / labels).failures
    assert "another image, ../mon/a.tif" in failure.cause
    moved = shutil.move(own.parent, tmp_path / "archive")
    assert batch.measure_files(moved, labels=tmp_path / labels).done == 1


def test_labels_of_another_plane_are_refused(tmp_path):
    path, out = save(tmp_path / "a.tif", np.stack([IMAGE, IMAGE.T])), tmp_path / "out"
    batch.segment_files(path, out, library=library(), reading=batch.Reading(plane=0))
    (failure,) = batch.measure_files(path, labels=out, reading=batch.Reading(plane=1)).failures
    assert "made of plane 0" in failure.cause


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("labels", ["a.zarr/labels/cells", "a.zarr/labels", "a.zarr", "cells"])
def test_the_labels_in_an_ome_zarr_image(tmp_path, monkeypatch, labels, version):
    monkeypatch.chdir(tmp_path)
    save_zarr(tmp_path / "a.zarr", IMAGE, "yx", [1, 1], version=version)
    add_zarr_labels(tmp_path / "a.zarr", "cells", TRUTH.astype(np.uint32), version)
    table = batch.measure_files("a.zarr", labels=labels).table
    assert table["class"].tolist() == ["nucleus", "cytoplasm"]
    assert table["area_fraction"][0] == pytest.approx(np.mean(TRUTH == 1))


def test_ome_zarr_labels_alone_and_with_another_image(tmp_path):
    for name in ("a.zarr", "b.zarr"):
        save_zarr(tmp_path / name, IMAGE, "yx", [1, 1])
    add_zarr_labels(tmp_path / "a.zarr", "cells", TRUTH.astype(np.uint8))
    cells = tmp_path / "a.zarr" / "labels" / "cells"
    assert batch.measure_files(cells).table["class"].tolist() == ["nucleus", "cytoplasm"]
    (failure,) = batch.measure_files(tmp_path / "b.zarr", labels=cells).failures
    assert "not to this image" in failure.cause


def test_an_image_in_three_files_is_done_once_and_again_when_one_changes(tmp_path):
    paths = save_in_parts(tmp_path, np.stack([IMAGE] * 3))

    def run():
        report = batch.segment_files(paths, tmp_path / "out", library=library())
        return report.done, report.skipped

    assert (run(), run()) == ((1, 0), (0, 1))
    with tifffile.TiffFile(paths[2]) as tiff:
        description = tiff.pages.first.description
    tifffile.imwrite(paths[2], IMAGE[::-1], description=description, metadata=None)
    assert run() == (1, 0)
    assert batch.describe_files(paths, method="si").table["t"].tolist() == [0, 1, 2]
