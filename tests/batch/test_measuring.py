import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import napari_texture as nt
from napari_texture.batch import Reading, measure_files, segment_files
from napari_texture.measurement import measure_classes, with_units
from tests.batch.material import CLASSES, library, pair, save


def table_of(*arguments, **options):
    report = measure_files(*arguments, **options)
    assert not report.failures
    return report.table


def test_each_way_in_gives_the_functions_table(tmp_path):
    image = pair()[0]
    path = save(tmp_path / "images" / "a.tif", image, 0.5)
    labels = nt.segment(image, library=library(), spacing=0.5)
    names = dict(enumerate(CLASSES, 1))
    expected = with_units(measure_classes(labels, image, names=names, spacing=0.5), "µm")
    segment_files(path, tmp_path / "labels", library=library())
    for options in ({"library": library()}, {"labels": tmp_path / "labels"}):
        assert_frame_equal(table_of(path, **options)[list(expected)], expected)
    outline = list(expected)[:7]
    alone = table_of(tmp_path / "labels", tmp_path / "table.csv")
    assert_frame_equal(alone[outline], expected[outline])
    saved = pd.read_csv(tmp_path / "table.csv")
    assert saved["class"].tolist() == ["brick", "'=A1 砂"]
    assert saved["unit"].tolist() == ["µm", "µm"]
    assert library().digest in saved["segmented_with"][0]


def test_one_column_never_mixes_units(tmp_path):
    truth = pair(40)[1].astype(np.uint8)
    save(tmp_path / "a.tif", truth)
    save(tmp_path / "b.tif", truth, 0.5, "um")
    save(tmp_path / "c.tif", truth, 250, "nm")
    table = table_of(tmp_path).query("label == 1")
    assert table["unit"].tolist() == ["px", "µm", "µm"]
    assert_allclose(table["area (px²)"], [720, np.nan, np.nan])
    assert_allclose(table["area (µm²)"], [np.nan, 180, 45])


def test_a_stack_by_planes_and_as_a_volume(tmp_path):
    labels = np.zeros((3, 20, 20), np.uint8)
    labels[1:, :5, :4] = 1
    path = save(tmp_path / "a.tif", labels, 0.5, spacing=3.0)
    planes = table_of(path)
    assert planes[["z", "area (µm²)"]].to_numpy().tolist() == [[1, 5], [2, 5]]
    assert table_of(path, reading=Reading(volume=True))["volume (µm³)"].tolist() == [30]


def test_segmenting_and_measuring_in_tiles_leaves_only_the_table(tmp_path):
    path = save(tmp_path / "a.tif", pair(200)[0])
    table = table_of(path, tmp_path / "out" / "a.csv", library=library(), tile_size=100)
    assert_allclose(table["area_fraction"], [0.45, 0.55], atol=0.05)
    assert [entry.name for entry in (tmp_path / "out").iterdir()] == ["a.csv"]


def test_labels_from_elsewhere_are_found_by_their_stem(tmp_path):
    image, truth = pair(40)
    for name in ("a", "b"):
        save(tmp_path / "images" / f"{name}.tif", image)
    (tmp_path / "labels").mkdir()
    iio.imwrite(tmp_path / "labels" / "a.png", truth.astype(np.uint8))
    report = measure_files(tmp_path / "images", labels=tmp_path / "labels")
    assert report.table["area (px²)"].tolist() == [720, 880]
    assert [failure.path.name for failure in report.failures] == ["b.tif"]


@pytest.mark.parametrize("options", [{}, {"tile_size": 64}])
def test_an_image_is_not_taken_for_its_segmentation(tmp_path, options):
    report = measure_files(save(tmp_path / "a.tif", pair()[0]), **options)
    assert "looks like an image" in report.failures[0].cause
