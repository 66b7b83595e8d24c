"""Strokes teach all images, accepted results stay, and point checks hold or are retired."""

import imageio.v3 as iio
import numpy as np
import pytest

import napari_texture as nt
from napari_texture import samples
from napari_texture.batch import Workers
from tests.batch.test_cluster import cluster  # noqa: F401
from tests.project.material import answer, field, strokes, truth


def test_strokes_of_any_labels_on_any_images_teach_all(project):
    project.set_strokes("hot/a.png", strokes((9, 0)))
    with pytest.raises(ValueError, match="another class"):
        project.update()
    project.set_strokes("cold/c.png", strokes((0, 4)))
    assert project.update().done == 4
    for entry in project:
        assert np.mean(project.result(entry).labels == np.choose(truth(entry), [0, 9, 4])) > 0.85


def test_strokes_on_what_is_left_out_teach_nothing(project):
    before = project.result("cold/c.png").labels
    project.set_strokes("hot/b.png", strokes((2, 1)))
    project.set_left_out("hot/b.png", strokes())
    assert np.array_equal(project.result("cold/c.png").labels, before)


def test_one_painted_image_gives_what_segment_gives(project):
    project.set_options(smoothness={2: 3.0})
    expected = nt.segment(field(0)[0], strokes(), smoothness={2: 3.0})
    assert np.array_equal(project.result("hot/a.png").labels, expected)


def test_only_what_a_result_depends_on_puts_it_out_of_date(project):
    project.update()
    project.classes, project.colours = {1: "a", 2: "b", 3: "c"}, {1: "#000000"}
    project.accept("hot/b.png")
    assert project.update().done == 0
    project.set_left_out("cold/d.png", strokes() == 1)
    assert [project.status(e) for e in project] == [
        "to review",
        "out of date",
        "to review",
        "accepted",
    ]
    project.set_strokes("cold/c.png", strokes())
    assert [project.status(e) for e in project] == ["out of date"] * 3 + ["accepted"]


def test_an_accepted_result_keeps_its_corrections_whatever_is_learned(project):
    correction = np.zeros((96, 128), np.uint8)
    correction[40:50, 5:15] = 2
    project.set_strokes("hot/b.png", correction)
    project.accept("hot/b.png")
    seen = project.result("hot/b.png").labels
    assert (seen[correction > 0] == 2).all()

    project.set_strokes("hot/a.png", strokes((2, 1)))
    project.set_options(smoothness=8)
    table = project.table().set_index(["image", "label"])
    assert np.array_equal(project.result("hot/b.png").labels, seen)
    for entry in project:
        shown = np.mean(project.result(entry).labels == 2)
        assert table.loc[(entry.name, 2), "area_fraction"] == pytest.approx(shown)
    project.reopen("hot/b.png")
    assert np.mean(project.result("hot/b.png").labels == seen) < 0.5


def test_a_missing_image_is_named_and_its_old_result_is_not_counted(project):
    project.accept("cold/c.png")
    project.update()
    for name in "cd":
        (project.path.parent / f"images/cold/{name}.png").unlink()
    table = project.table().groupby("image").first()
    assert table["status"].tolist() == ["accepted", "failed", "to review", "to review"]
    assert table["problem"].str.contains("missing", na=False).tolist() == [True, True, False, False]
    assert project.group_table()["fields"].tolist() == [1, 1, 2, 2]


def test_a_foreign_image_comes_first_and_accepted_ones_last(project, tmp_path):
    iio.imwrite(tmp_path / "gravel.png", samples.texture("gravel")[:96, :128])
    project.add(tmp_path / "gravel.png")
    project.update()
    assert project.doubtful_first()[0].name == "gravel.png"
    assert "unlike the examples" in project.reasons("gravel.png")
    assert not project.reasons("hot/b.png")
    project.accept("gravel.png")
    assert project.doubtful_first()[-1].name == "gravel.png"


def test_a_result_without_a_class_is_flagged(project):
    project.set_strokes("hot/b.png", np.ones((96, 128)))
    project.update()
    assert "pearlite missing" in project.describe("hot/b.png")


def test_its_strokes_become_a_library_that_teaches_another_project(project, tmp_path):
    project.library().save(tmp_path / "steel.texlib")
    with nt.Project.create(tmp_path / "other.texproj") as other:
        other.add(project.path.parent / "images/cold")
        other.classes = {1: "pearlite"}
        other.use_library(nt.Library.load(tmp_path / "steel.texlib"))
        assert other.classes == {1: "pearlite", 2: "ferrite"}
        assert np.array_equal(3 - other.result("c.png").labels, project.result("cold/c.png").labels)


def test_whole_images_are_classified_from_those_given_a_class(tmp_path):
    for name in ("brick", "grass"):
        for n in range(4):
            iio.imwrite(tmp_path / f"{name}_{n}.png", samples.texture(name)[128 * n :][:128, :256])
    with nt.Project.create(tmp_path / "p.texproj", "classify") as project:
        project.add(tmp_path)
        project.classes = {1: "brick", 2: "grass"}
        for n in (0, 2):
            project.assign(f"brick_{n}.png", 1)
            project.assign(f"grass_{n}.png", 2)
        assert project.table()["class"].tolist() == ["brick"] * 4 + ["grass"] * 4
        assert project.group_table()["count"].tolist() == [4, 4]
        assert not project.report(tmp_path / "out/report.html").failures
        project.reopen("brick_0.png")
        assert len(project.library()) == 3


def test_answers_are_saved_teach_nothing_and_outlive_the_results(project):
    project.update()
    check = project.check("hot", seed=0)
    answer(check, 60)
    before = check.fractions()
    true = np.mean([truth(entry) == 1 for entry in check.entries])
    assert before.loc[1, "low"] < true < before.loc[1, "high"]
    assert {project.status(entry) for entry in project} == {"to review"}

    project.set_strokes("hot/a.png", strokes((2, 1)))
    again = nt.Project(project.path, read_only=True).check("hot")
    assert again.fractions().equals(before)
    assert (check.is_of_current_results, again.is_of_current_results) == (True, False)
    verified = project.group_table().set_index(["group", "label"])["verified"]
    assert verified["hot", 1] == before.loc[1, "fraction"]
    assert verified["cold"].isna().all()


def test_a_check_is_retired_while_its_area_is_another(project):
    answer(project.check("hot"), 10)
    project.exclude("cold/c.png")
    assert project.saved_check("hot").n_answered == 10
    for change, back in [
        (lambda: project.exclude("hot/b.png"), lambda: project.exclude("hot/b.png", False)),
        (lambda: project.set_left_out(-1, strokes()), lambda: project.set_left_out(-1, None)),
    ]:
        change()
        assert (project.saved_check("hot"), project.retired_answers("hot")) == (None, 10)
        back()
        assert (project.saved_check("hot").n_answered, project.retired_answers("hot")) == (10, 0)


def test_a_cluster_gives_the_same_results_and_report(project, cluster, tmp_path):  # noqa: F811
    address = cluster.scheduler_address
    assert project.report(tmp_path / "r.html", workers=Workers(scheduler=address)).done == 4
    for entry in project:
        assert np.array_equal(
            project.saved_result(entry).labels, project.learner.result(entry).labels
        )
