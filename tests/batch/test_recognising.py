import json
import shutil
from itertools import product

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import napari_texture as nt
from napari_texture import batch, samples
from tests.batch.material import InterruptError, interrupt_at, library, pair, save, strokes


@pytest.fixture
def folder(tmp_path):
    for name in ("brick", "grass"):
        (tmp_path / "in" / name).mkdir(parents=True)
        for n in range(3):
            crop = samples.texture(name)[128 * n :, 128 * n :][:128, :128]
            iio.imwrite(tmp_path / "in" / name / f"{n}.png", crop)
    (tmp_path / "in" / "grass" / "Thumbs.db").touch()
    return tmp_path / "in"


def test_a_folder_is_added_once_and_a_damaged_file_is_named(folder):
    (folder / "grass" / "bad.png").write_bytes(b"\x89PNG")
    made = nt.Library()
    assert (
        str(batch.add_folder(made, folder)) == "6 images done, 1 failed, 1 other file passed over."
    )
    assert batch.add_folder(made, folder / "grass" / "..").skipped == len(made) == 6
    assert made.classes == ["brick", "grass"]
    assert made.examples[0].source == "in/brick/0.png"


def test_an_image_beside_the_classes_is_named(folder):
    iio.imwrite(folder / "loose.png", samples.texture("gravel"))
    (note,) = batch.add_folder(nt.Library(), folder).notes
    assert "loose.png is passed over: it is in no class's subfolder" in note


def test_strokes_become_examples_if_they_have_names(tmp_path):
    image, painted = save(tmp_path / "a.tif", pair()[0], 2), save(tmp_path / "s.tif", strokes())
    made = nt.Library()
    assert "Label 2" in batch.add_examples(made, [image], ["one"], painted).failures[0].cause
    batch.add_examples(made, [image], ["one", "two"], painted)
    assert [(e.name, e.spacing, e.unit) for e in made.examples] == [
        (name, (2, 2), "µm") for name in ("one", "two")
    ]


def test_descriptors_come_back_exactly(folder, tmp_path):
    batch.describe_files(folder, tmp_path / "a.csv", method="sieve")
    table = pd.read_csv(tmp_path / "a.csv")
    expected = [nt.describe(iio.imread(path), "sieve") for path in table["file"]]
    assert_array_equal(table.filter(like="feature").to_numpy(np.float32), expected)
    assert json.loads(table["settings"][0])["method"] == "sieve"


def test_each_plane_is_classified_as_by_the_library(tmp_path):
    planes = np.stack([samples.texture(name)[:128, :128] for name in ("brick", "gravel")])
    table = batch.classify_files(library(), save(tmp_path / "a.tif", planes)).table
    matches = [library().classify(plane) for plane in planes]
    assert table["z"].tolist() == [0, 1]
    assert table["likeliest"].tolist() == [match.best for match in matches] == library().classes
    assert table["confidence"].tolist() == pytest.approx([match.confidence for match in matches])


def test_an_interrupted_table_resumes_unless_the_settings_changed(folder, tmp_path):
    out, alone = tmp_path / "out" / "a.csv", batch.Workers(1)

    def interrupted_then(method):
        with pytest.raises(InterruptError):
            batch.describe_files(
                folder, out, method="si", workers=alone, progress=interrupt_at(0.5)
            )
        return batch.describe_files(folder, out, method=method)

    resumed = interrupted_then("si")
    assert (resumed.done, resumed.skipped) == (3, 3)
    assert_frame_equal(resumed.table, batch.describe_files(folder, method="si").table)
    assert interrupted_then("ai").skipped == 0
    assert list(out.parent.iterdir()) == [out]


def test_a_table_overwrites_no_image_and_a_failed_run_no_table(folder, tmp_path):
    with pytest.raises(ValueError, match=r"ends in \.csv"):
        batch.describe_files(folder, folder / "brick" / "0.png")
    (tmp_path / "a.csv").write_text("earlier")
    assert batch.describe_files(tmp_path / "absent.png", tmp_path / "a.csv").failures
    assert (tmp_path / "a.csv").read_text() == "earlier"


def test_evaluation_on_a_folder_tells_novel_samples_apart(folder):
    shutil.rmtree(folder / "grass")
    for n, period in enumerate((4, 6, 8)):
        squares = np.indices((128, 128)) // period
        save(folder / "chequers" / f"{n}.tif", (200 * (squares.sum(axis=0) % 2)).astype(np.uint8))
    made = nt.Library()
    for name, n in product(("brick", "gravel"), range(4)):
        made.add(samples.texture(name)[384:, 128 * n :][:, :128], name, source=f"{name} {n}")
    evaluation, _ = batch.evaluate_files(made, folder)
    assert evaluation.table["class"].tolist() == ["brick"] * 3 + ["chequers"] * 3
    assert evaluation.table["known"].tolist() == [True] * 3 + [False] * 3
    assert str(evaluation) == (
        "3 of 3 images (100.0%) are recognised. "
        "Of 3 images of classes that the library lacks, 3 are called unknown."
    )


@pytest.mark.parametrize(
    ("values", "names", "classes"),
    [
        ((100, 255), ["a", "b"], ["a", "b"]),
        ((255, 100), {255: "a", 100: "b"}, ["a", "b"]),
        ((1, 3), ["a", "b", "c"], ["a", "c"]),
    ],
)
def test_strokes_of_any_values_are_named(tmp_path, values, names, classes):
    image = save(tmp_path / "a.tif", pair()[0])
    painted = save(tmp_path / "s.tif", np.array([0, *values], np.uint8)[strokes()])
    made = nt.Library()
    assert not batch.add_examples(made, [image], names, painted).failures
    for label, name in enumerate(classes, 1):
        assert_array_equal(made.examples_of(name)[0].crops[0].mask, strokes() == label)
    (failure,) = batch.add_examples(nt.Library(), [image], ["only"], painted).failures
    assert f"in order: {min(values)}, {max(values)}." in failure.cause
