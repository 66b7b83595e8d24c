"""Images are ranked by how much they hold of a texture that is painted on one."""

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest

import napari_texture as nt
from napari_texture import samples
from tests.batch.material import pair, strokes
from tests.cli.test_commands import run


@pytest.fixture
def project(tmp_path):
    brick, gravel = (samples.texture(name)[-128:, -128:] for name in ("brick", "gravel"))
    for name, image in {"brick": brick, "both": pair()[0], "gravel": gravel, "z": gravel}.items():
        iio.imwrite(tmp_path / f"{name}.png", image)
    with nt.Project.create(tmp_path / "p.texproj") as made:
        made.add(tmp_path)
        made.classes = {1: "brick", 2: "gravel", 3: "grass"}
        made.set_strokes("both.png", strokes())
        made.exclude("z.png")
        yield made


def test_the_image_with_the_most_comes_first(project):
    before = project.manifest
    table = project.rank_similar("both.png", "gravel")
    assert list(table["image"])[-1] == "brick.png"
    assert sorted(table["image"]) == ["both.png", "brick.png", "gravel.png"]
    own = np.mean(nt.similarity_map(pair()[0], strokes() == 2) >= 0.5)
    assert table.set_index("image")["area_fraction"]["both.png"] == pytest.approx(own)
    for example in (2, strokes() == 2):
        pd.testing.assert_frame_equal(project.rank_similar("both.png", example), table)
    assert project.manifest is before


@pytest.mark.parametrize("example", ["grass", "moss", 3])
def test_a_class_without_strokes_is_refused(project, example):
    with pytest.raises(ValueError, match="has no stroke of"):
        project.rank_similar("both.png", example)


def test_the_command_names_a_missing_image_and_ranks_the_rest(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gravel.png").unlink()
    result = run("project similar p.texproj both.png gravel --out ranks.csv", 1)
    assert "gravel.png: It is missing" in result.stderr
    assert result.stdout.split()[1::2] == ["both.png", "brick.png"]
    assert list(pd.read_csv("ranks.csv")["image"]) == ["both.png", "brick.png", "gravel.png"]
