"""A project is saved as the user goes, and finds its images again."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile

import napari_texture as nt
from napari_texture.project import ProjectInUseError
from tests.project.material import NAMES, field, strokes

STORED = Path(__file__).parent / "format-1"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_edit_is_on_disk_at_once(project):
    mask = strokes() == 2
    project.classes = {1: "α <b>", 2: "pearlite", 7: "spare"}  # noqa: RUF001
    project.colours = {2: "#123456"}
    project.set_options(smoothness={2: 4.0}, texture_size=2)
    project.pixel_size, project.pattern, project.current = "0.5um", "{group}.png", "cold/d.png"
    project.set_left_out("hot/b.png", mask)
    project.exclude("cold/c.png")
    project.set_group("cold/d.png", "odd")

    again = nt.Project(project.path, read_only=True)
    assert again.manifest == project.manifest
    assert (again.colours[2], again.options.smoothness) == ("#123456", {2: 4.0})
    assert np.array_equal(again.strokes("hot/a.png"), strokes())
    assert np.array_equal(again.image("hot/b.png").valid, ~mask)
    assert sorted(again.groups) == ["a", "b", "odd"]


def test_a_killed_program_loses_no_stroke_and_leaves_no_lock(project):
    project.close()
    code = """
import sys, numpy as np, napari_texture as nt
project, painted = nt.Project(sys.argv[1]), np.zeros(96 * 128, np.uint8)
for count in range(1, painted.size):
    painted[:count] = 1
    project.set_strokes("hot/b.png", painted.reshape(96, 128))
    print(count, flush=True)
"""
    with subprocess.Popen(
        [sys.executable, "-c", code, project.path], stdout=subprocess.PIPE
    ) as run:
        for _ in range(20):
            saved = int(run.stdout.readline())
        with pytest.raises(ProjectInUseError):
            nt.Project(project.path)
        run.kill()
        saved = int([saved, *run.stdout.read().split()][-1])
    with nt.Project(project.path) as again:
        assert again.strokes("hot/b.png").sum() in (saved, saved + 1)
    assert len(list(project.path.glob("data/*"))) == 2  # the earlier states have been cleared away


def test_only_the_first_to_open_it_can_change_it(project):
    with pytest.raises(ProjectInUseError, match="another window"):
        nt.Project(project.path)
    reader = nt.Project(project.path, read_only=True)
    with pytest.raises(ValueError, match="reading only"):
        reader.exclude(0)
    project.close()
    with nt.Project(project.path), pytest.raises(ValueError, match="closed"):
        project.exclude(0)
    with pytest.raises(FileExistsError):
        nt.Project.create(project.path)


def test_a_failed_save_changes_nothing(project, monkeypatch):
    def full(*_, **__):
        raise OSError("No space left on device")

    before = project.manifest
    monkeypatch.setattr(Path, "write_text", full)
    with pytest.raises(OSError, match="No space"):
        project.set_strokes("hot/a.png", strokes((2, 1)))
    assert project.manifest == before == nt.Project(project.path, read_only=True).manifest


@pytest.mark.parametrize("alone", [False, True])
def test_it_opens_when_moved_with_or_without_its_images(project, tmp_path, alone):
    project.close()
    (tmp_path / "new").mkdir()
    moved = Path(shutil.copytree(project.path, tmp_path / "new" / "renamed.texproj"))
    if not alone:
        shutil.copytree(tmp_path / "work" / "images", tmp_path / "new" / "images")
        shutil.rmtree(tmp_path / "work")
    with nt.Project(moved) as again:
        assert not again.verify()
        assert np.array_equal(again.image("hot/b.png").grey, field(1)[0])


def test_swapped_images_are_named_and_relinked_by_their_contents(project):
    folder = project.path.parent / "images"
    (folder / "hot/a.png").rename(folder / "spare.png")
    (folder / "hot/b.png").rename(folder / "hot/a.png")
    problems = project.verify()
    assert [(name, text.split()[2]) for name, text in problems.items()] == [
        ("hot/a.png", "changed"),
        ("hot/b.png", "missing."),
    ]
    with pytest.raises(ValueError, match=r"hot/a\.png: It has changed"):
        project.result("cold/c.png")  # rather than learn from strokes on other pixels
    assert not project.relink(folder / "cold")
    assert len(project.relink(folder)) == 2
    assert np.array_equal(project.image("hot/a.png").grey, field(0)[0])
    assert not project.verify()


def edit(**fields):
    return lambda text: json.dumps(json.loads(text) | fields)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[]", "not that of a napari-texture project"),
        (edit(version=2), "newer napari-texture, in format 2"),
        (edit(classes={}), "label 1 is in use"),
        (edit(pixel_size="large"), "not a pixel size"),
        (edit(pattern="*"), "must have"),
        (edit(library={"file": "../../x", "labels": {}}), "library.file"),
        (edit(library={"file": "0" * 32, "labels": {}}), "is missing"),
    ],
)
def test_a_damaged_or_newer_project_is_refused_and_left_alone(project, damage, cause):
    project.close()
    manifest = project.path / "project.json"
    manifest.write_text(damage(manifest.read_text()))
    before = contents(project.path)
    with pytest.raises(ValueError, match=cause):
        nt.Project(project.path)
    assert contents(project.path) == before


def test_damaged_strokes_are_named_and_a_damaged_cache_is_made_again(project):
    before = project.result("hot/a.png").labels
    (cached,), (painted,) = project.path.glob("cache/*"), project.path.glob("data/*")
    cached.write_bytes(cached.read_bytes()[:100])
    assert np.array_equal(project.result("hot/a.png").labels, before)
    painted.write_bytes(painted.read_bytes()[:-1])
    with pytest.raises(ValueError, match=f"{painted.name} is damaged"):
        project.strokes("hot/a.png")


def test_format_1_opens_whole(tmp_path):
    with nt.Project(shutil.copytree(STORED, tmp_path / "copy") / "steel.texproj") as project:
        assert not project.verify()
        assert (project.classes, project.colours[2]) == (NAMES, "#123456")
        assert (project.pixel_size, project.options.smoothness) == ("0.5 x 0.5 µm", {2: 2.0})
        assert [project.status(entry) for entry in project] == ["accepted", "new", "excluded"]
        assert np.bincount(project.strokes("a.png").ravel()).tolist() == [1376, 80, 80]
        assert project.left_out("b.png").sum() == 4 * 48
        frozen = project.result("a.png")
        assert frozen.summary.counts == dict(enumerate(np.bincount(frozen.labels.ravel())[1:], 1))
        check = project.check()
        assert (check.n_answered, len(check.answers)) == (20, 21)
        assert check.fractions().loc[1, "low"] < 0.5 < check.fractions().loc[1, "high"]
        assert len(project.library()) == 4


def test_adding_names_what_it_cannot_read_and_takes_each_plane_once(project, tmp_path):
    more = tmp_path / "more"
    (more / "hot").mkdir(parents=True)
    (more / "broken.png").write_bytes(b"no picture")
    iio.imwrite(more / "hot/a.png", field(3)[0])
    size = {"axes": "ZYX", "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25}
    tifffile.imwrite(more / "stack.tif", [field(1)[0], field(2)[0]], ome=True, metadata=size)
    report = project.add([more, project.path.parent / "images"])
    assert (report.done, report.skipped) == (3, 4)
    assert [failure.path.name for failure in report.failures] == ["broken.png"]
    assert [e.name for e in project][4:] == [
        "more/hot/a.png",
        "more/stack.tif [0]",
        "more/stack.tif [1]",
    ]
    assert np.array_equal(project.image("more/stack.tif [1]").grey, field(2)[0])

    project.pixel_size = "500 nm"
    assert project.unit == "nm"
    assert [project.image(n).pixel_size for n in (0, -1)] == [(500, 500), (250, 250)]


@pytest.mark.skipif(sys.platform != "linux", reason="others refuse such a name")
def test_a_name_that_is_no_utf8_is_kept(project, tmp_path):
    (tmp_path / "old").mkdir()
    shutil.copy(project.path.parent / "images/hot/b.png", tmp_path / "old" / "5 \udcb5m.png")
    assert project.add(tmp_path / "old").done == 1
    assert nt.Project(project.path, read_only=True).image(-1).shape == (96, 128)


def test_bad_edits_are_refused_with_their_cause(project):
    before = project.manifest
    for change, cause in [
        (lambda: project.set_strokes(0, np.zeros((3, 3))), "shape"),
        (lambda: project.set_strokes(0, np.full((96, 128), 300)), "up to 255"),
        (lambda: project.set_strokes("x.png", strokes()), "no image 'x.png'"),
        (lambda: project.set_options(smoothness=0), "smoothness"),
        (lambda: project.set_left_out(0, np.ones((96, 128))), "leaves nothing"),
        (lambda: setattr(project, "classes", {1: "ferrite"}), "'pearlite' is in use"),
        (lambda: setattr(project, "classes", {1: "a", 2: "a"}), "one name"),
        (lambda: setattr(project, "colours", {1: "red;x"}), "colour"),
        (lambda: setattr(project, "task", "classify"), "has begun"),
    ]:
        with pytest.raises(ValueError, match=cause):
            change()
    assert project.manifest == before
