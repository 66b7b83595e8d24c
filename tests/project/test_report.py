"""The report, the figures and the commands."""

import re
import shlex
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats
from skimage import morphology
from typer.testing import CliRunner

import napari_texture as nt
from napari_texture import io
from napari_texture._core.units import PixelSize
from napari_texture.cli import app
from napari_texture.measurement import Edit
from napari_texture.project.pictures import ScaleBar
from tests.project.material import answer, field, strokes, write_images

ODD = "=<script>$x^$ & _µ"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += f" {data}"


def test_the_page_stands_alone_and_has_the_numbers_of_its_tables(project, tmp_path):
    project.classes, project.pixel_size = {1: ODD, 2: "pearlite"}, "0.5 um"
    project.accept("hot/a.png")
    answer(project.check("cold"), 30)
    project.report(tmp_path / "steel.html")

    page = Page(tmp_path / "steel.html")
    assert (page.tags.count("img"), page.tags.count("svg"), page.tags.count("script")) == (4, 1, 0)
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert page.text.count(ODD) >= 7
    assert (page.text.count("not accepted"), page.text.count("10 µm")) == (3, 4)
    for words in ("4 images in 2 groups", "0.5 µm", "smoothness 1", "30 random points", "Olofsson"):
        assert words in page.text

    groups, images, measured, points = (
        pd.read_csv(tmp_path / f"steel-{name}.csv")
        for name in ("groups", "images", "measurements", "points")
    )
    assert groups["class"][0] == f"'{ODD}"
    for column in ("area_fraction", "area (µm²)"):
        assert np.allclose(images[column], measured[column])
    shares = [np.mean(project.result(entry).labels == 2) for entry in project.groups["cold"]]
    row = groups.iloc[1]
    assert (row["mean"], row["deviation"]) == pytest.approx(
        (np.mean(shares), np.std(shares, ddof=1))
    )
    ends = stats.ttest_1samp(shares, 0).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(np.clip(ends, 0, 1))
    assert f"{100 * row['verified_low']:.1f} to {100 * row['verified_high']:.1f}" in page.text
    by_stratum = points.assign(hit=points["answer"] == "pearlite").groupby("stratum")
    assert by_stratum["hit"].mean() @ by_stratum["stratum_share"].first() == pytest.approx(
        row["verified"]
    )


def test_the_page_names_missing_and_excluded_images(project, tmp_path):
    project.exclude("cold/c.png")
    (project.path.parent / "images/hot/b.png").unlink()
    assert len(project.report(tmp_path / "r.html").failures) == 1
    text = Page(tmp_path / "r.html").text
    assert "hot/b.png : It is missing" in text
    assert "Excluded: cold/c.png" in text
    assert not re.search(r"\bnan\b", text)


def test_what_is_left_out_of_a_colour_image_is_in_no_number(project, tmp_path):
    Image.fromarray(field(1)[0]).convert("RGB").save(tmp_path / "colour.png")
    project.add(tmp_path / "colour.png")
    project.set_left_out("colour.png", field(1)[1] == 2)
    assert not project.report(tmp_path / "r.html").failures
    for name in ("images", "measurements"):
        own = pd.read_csv(tmp_path / f"r-{name}.csv").query("image == 'colour.png'")
        assert own["area (px²)"].sum() == np.sum(field(1)[1] == 1)


def test_objects_are_pooled_by_group_with_each_images_edits(tmp_path):
    discs = np.kron(np.ones((3, 4)), np.pad(morphology.disk(8), 8)[:32, :32])
    for name in ("a_1", "a_2", "b_1"):
        Image.fromarray(np.uint8(60 + 120 * discs)).save(tmp_path / f"{name}.png")
    with nt.Project.create(tmp_path / "p.texproj") as project:
        project.add(tmp_path)
        project.pattern, project.pixel_size = "{group}_*", "0.5 um"
        project.set_strokes(0, 1 + discs)
        rejecting = nt.ObjectOptions(2, edits=[Edit("reject", [(16, 16)])])
        project.set_object_options("a_2.png", rejecting)
        project.set_object_options("a_2.png", nt.ObjectOptions("dark"))
        project.set_object_options("b_1.png", nt.ObjectOptions(2, {"area": (1, None)}))
    assert not nt.Project(project.path, read_only=True).report(tmp_path / "r.html").failures
    pooled = pd.read_csv(tmp_path / "r-object-statistics.csv", index_col=["statistic", "group"])
    assert pooled.loc["count", "value"].to_dict() == {"a": 23, "b": 12}
    assert pooled.loc[("d50", "a"), "value"] == pytest.approx(8, rel=0.1)
    assert len(pd.read_csv(tmp_path / "r-objects.csv")) == 35
    assert "Objects of Class 2 (area (µm²) from 1)" in Page(tmp_path / "r.html").text


def test_figures_are_white_and_keep_their_text(project, tmp_path):
    project.classes = {1: ODD, 2: "pearlite"}
    for image in (None, "hot/b.png"):
        for suffix in ("png", "svg", "pdf"):
            project.save_figure(tmp_path / f"figure.{suffix}", image)
        with Image.open(tmp_path / "figure.png") as picture:
            assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.1)
            assert picture.getpixel((0, 0)) == (255, 255, 255, 255)
        assert ODD in Page(tmp_path / "figure.svg").text
        assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(ValueError, match="one of the project's images"):
        project.save_figure(project.path.parent / "images/hot/a.png")


@pytest.mark.parametrize(
    ("size", "share", "text"),
    [("0.3 um", 50 / 300, "50 µm"), ("0.001 mm", 0.2, "200 µm"), (None, 0.2, "200 px")],
)
def test_a_scale_bar_has_a_round_length(size, share, text):
    assert ScaleBar.of(1000, size and PixelSize.parse(size)) == (pytest.approx(share), text)


def test_the_whole_job_from_the_command_line(tmp_path, monkeypatch):
    def run(line, status=0):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    monkeypatch.chdir(tmp_path)
    write_images(tmp_path / "images")
    Image.fromarray(strokes()).save("strokes.png")
    assert "4 images done" in run("project new p.texproj images")
    assert "Paint a stroke" in run("project run p.texproj", 1)
    run("project strokes p.texproj hot/a.png strokes.png")
    run("project set p.texproj --pixel-size 0.5um --smoothness 2")
    run("project exclude p.texproj cold/d.png")
    run("project accept p.texproj hot/b.png")
    assert "2 images done, 1 already done" in run("project run p.texproj")
    assert re.search(r"hot/b.png +hot +accepted +Class 1 \d", run("project info p.texproj"))
    run("project library p.texproj --out p.texlib")
    (tmp_path / "images").rename("moved")
    assert "It is missing" in run("report p.texproj --out out/r.html", 1)
    assert "Found 4" in run("project relink p.texproj moved")
    with nt.Project("p.texproj") as project:  # as if a window had it open
        run("report p.texproj --out out/r.html --figures svg --labels labels")
        assert "another window" in run("project reopen p.texproj hot/b.png", 1)
        saved = io.open_labels("labels/hot_b-labels.tif")
        assert np.array_equal(saved.read().channels[0], project.result("hot/b.png").labels)
        assert (saved.classes, saved.unit) == (project.classes, "µm")
    assert len(list(tmp_path.glob("out/r-figures/*.svg"))) == 4
    run("measure moved/hot --labels labels --out again.csv")
    assert np.allclose(
        pd.read_csv("again.csv")["area_fraction"],
        pd.read_csv("out/r-images.csv")["area_fraction"][2:],
    )


def test_the_samples_strokes_find_its_phases(tmp_path):
    from napari_texture.project.sample import sample_project, steel_field

    with sample_project(tmp_path) as project:
        assert [len(own) for own in project.groups.values()] == [4, 4]
        assert np.mean(project.result(1).labels == steel_field(1, 0.65, 0.25).truth) > 0.9
