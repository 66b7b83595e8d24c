import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import draw, measure

import napari_texture as nt
from benchmarks import object_scenes as scenes
from benchmarks.discs import discs
from benchmarks.objects import distance_watershed, score
from napari_texture.measurement.splitting import without_splinters


def balls(centres, radius, shape, spacing=1):
    grid = np.indices(shape).T * spacing
    return np.any([radius > np.linalg.norm(grid - centre, axis=-1).T for centre in centres], axis=0)


def noisy(image):
    soft = ndimage.gaussian_filter(1.0 * image, 1)
    return soft + np.random.default_rng(0).normal(0, 0.03, image.shape)


@pytest.mark.parametrize("with_image", [False, True])
@pytest.mark.parametrize("radius", [6, 15, 40])
def test_discs_that_overlap_are_split_at_their_necks(radius, with_image):
    centres = radius * np.array([(2, 2), (2, 3.7), (3.6, 4.5)])
    mask = balls(centres, radius, (6 * radius, 7 * radius))
    objects = nt.label_objects(noisy(mask) if with_image else None, mask)
    assert_array_equal(objects > 0, mask)
    assert_allclose(nt.measure_objects(objects)["equivalent_diameter"], [2 * radius] * 3, 0.06)


def test_balls_are_split_whatever_the_spacing():
    mask = balls([(20, 16, 16), (20, 24, 35)], 12, (20, 42, 52), (2, 1, 1))
    objects = nt.label_objects(noisy(mask), mask, spacing=(2, 1, 1))
    table = nt.measure_objects(objects, spacing=(2, 1, 1))
    assert_allclose(table[["equivalent_diameter", "feret_diameter_max"]], [[24, 24.6]] * 2, 0.04)


def long_and_ragged():
    rows, columns = np.indices((160, 260)) - [[[80]], [[130]]]
    radius, angle = np.hypot(rows, columns), np.arctan2(rows, columns)
    return {
        "rod": (np.abs(rows - 0.3 * columns) < 5) & (np.abs(columns) < 110),
        "wave": (np.abs(rows - 25 * np.sin(columns / 25)) < 6) & (np.abs(columns) < 110),
        "arc": (np.abs(radius - 55) < 6) & (rows < 20),
        "ellipse": np.hypot(rows / 18, columns / 100) < 1,
        "ragged": radius < 45 + 5 * np.cos(9 * angle) + 4 * np.sin(4 * angle),
    }


@pytest.mark.parametrize("name", long_and_ragged())
def test_long_and_ragged_objects_stay_whole(name):
    mask = long_and_ragged()[name]
    assert nt.label_objects(noisy(mask), mask).max() == nt.label_objects(None, mask).max() == 1


@pytest.mark.parametrize("look", ["rim", "dome"])
def test_an_agglomerate_is_parted_by_its_edges(look):
    dense = {"cover": 0.7, "overlap": 0.4, "sticky": 1}
    image, truth = scenes.particles(radius=14, look=look, seed=7001, **dense)
    solid = ndimage.binary_fill_holes(truth > 0)
    assert score(distance_watershed(solid), truth)["F1"] < 45
    assert score(nt.label_objects(image, solid), truth)["F1"] > 70
    assert score(nt.label_objects(-image, solid), truth)["F1"] > 70


def test_the_ground_around_an_agglomerate_is_no_particle():
    dense = {"cover": 0.7, "overlap": 0.45, "sticky": 1, "rough": 0.04}
    image, truth = scenes.particles(
        (384, 384), radius=15, forms=scenes.FORMS[2:4], seed=5000, **dense
    )
    found = nt.granulometry(image).summary()
    assert found["count"][0] > 0.4 * truth.max() > 10 * found["count"][1]


def test_strokes_bring_back_small_objects_and_true_edges():
    image, diameters = discs([14] * 8 + [4] * 20, (256, 256), seed=1)
    region = ndimage.distance_transform_edt(image > 0.5) > 5
    strokes, region = region, ndimage.binary_dilation(region, iterations=3)
    assert nt.label_objects(image, region).max() == 8
    table = nt.measure_objects(nt.label_objects(image, region, scribbles=strokes))
    assert_allclose(np.sort(table["equivalent_diameter"]), np.sort(diameters), 0.06)


def test_strokes_on_a_texture_leave_its_edge_alone():
    region = balls([(50, 50), (130, 120)], 30, (180, 180))
    image = np.random.default_rng(0).normal(0, 1 + 3 * region)
    strokes = ndimage.binary_erosion(region, iterations=20)
    assert_array_equal(nt.label_objects(image, region, scribbles=strokes) > 0, region)


def test_splinters_join_a_neighbour_unless_as_small_objects_lie_free():
    labels = np.zeros((40, 200), np.int32)
    for k in range(1, 8):
        labels[10:30, 25 * k - 20 : 25 * k] = k
    labels[10:14, 175:179], labels[10:14, 179:182] = 8, 9
    assert_array_equal(without_splinters(labels), labels.clip(0, 7))
    labels[34:37, 5:8], labels[34:37, 15:18] = 10, 11
    assert_array_equal(without_splinters(labels), labels)


def test_nothing_everything_and_bad_input():
    image = np.zeros((20, 30))
    assert nt.measure_objects(nt.label_objects(image, image, scribbles=image), image).empty
    assert nt.label_objects(image, image + 1).max() == 1
    with pytest.raises(ValueError, match="shape of the region"):
        nt.label_objects(image, image.T)
    with pytest.raises(ValueError, match="shape of the scribbles"):
        nt.label_objects(image, image, scribbles=image.T)


def test_the_table_agrees_with_scikit_image():
    labels = 3 * scenes.particles(forms=scenes.FORMS, seed=1)[1]
    image = np.random.default_rng(0).random(labels.shape)
    ours = nt.measure_objects(labels, image, spacing=0.5)
    names = ("label", "area", "centroid", "intensity_mean", "feret_diameter_max")
    theirs = measure.regionprops_table(labels, image, names, spacing=(0.5, 0.5))
    assert_array_equal(ours.index, theirs.pop("label"))
    for name, values in theirs.items():
        # Its calliper is laid on a hull that was rasterised again.
        assert_allclose(ours[name], values, atol=0.45 * name.startswith("feret"))


def test_ferets_and_circularity_of_known_forms():
    labels = np.zeros((200, 300), int)
    labels[draw.disk((60, 60), 40)] = 1
    labels[draw.ellipse(110, 200, 8, 80, rotation=0.5)] = 2
    table = nt.measure_objects(labels)
    assert_allclose(table.filter(like="feret"), [[80, 80], [160, 16]], atol=1.1)
    assert_allclose(table["circularity"], [1, 0.24], atol=0.02)


def scattered(rng, side=100, count=12):
    """Discs of 6 or of 24 pixels, as many of each, placed without regard to the border."""
    labels = np.zeros((side + 60,) * 2, int)
    for k, cell in enumerate(np.ndindex(6, 6)):
        centre = np.multiply(cell, 26) + 13
        labels[draw.disk(centre, rng.choice([3, 12]), shape=labels.shape)] = k + 1
    top, left = rng.integers(0, 26, 2) + 13
    return labels[top : top + side, left : left + side]


@pytest.mark.parametrize("is_round", [False, True])
def test_the_border_biases_neither_the_number_nor_the_sizes(is_round):
    rng = np.random.default_rng(0)
    mask = balls([(49.5, 49.5)], 55, (100, 100)) if is_round else np.ones((100, 100), bool)
    tables = [nt.measure_objects(scattered(rng), mask=mask) for _ in range(120)]
    found = nt.object_statistics(tables, [mask.sum()] * len(tables))["value"]
    assert found["number_per_area"] == pytest.approx(1 / 26**2, rel=0.06)
    assert found["mean_equivalent_diameter"] == pytest.approx(14.7, rel=0.04)
    whole = np.concatenate([t.query("not touches_border")["equivalent_diameter"] for t in tables])
    assert whole.mean() < 13.5


def test_intervals_hold_the_truth_as_often_as_they_say():
    rng, template = np.random.default_rng(0), nt.measure_objects(np.pad([[1]], 2))
    hits = []
    for _ in range(200):
        count = rng.poisson(60)
        table = template.iloc[[0] * count].assign(
            equivalent_diameter=rng.lognormal(0, 0.5, count), weight=1.0
        )
        found = nt.object_statistics(table, 2).loc[["number_per_area", "d10", "d50", "d90"]]
        truth = [30, *np.exp(0.5 * np.array([-1.2816, 0, 1.2816]))]
        hits.append((found["low"] <= truth) & (truth <= found["high"]))
    assert 0.93 <= np.mean(hits, axis=0).min() <= np.mean(hits) < 0.99


def test_fields_that_differ_widen_the_pooled_interval():
    tables = [nt.measure_objects(discs([r] * 40, (256, 256))[0] > 0.5) for r in (4, 6, 9)]
    pooled = nt.object_statistics(tables, [256**2] * 3).loc["mean_equivalent_diameter"]
    assert pooled["low"] < 8 < 18 < pooled["high"]


def test_edits_reject_split_and_merge():
    labels = np.zeros((40, 90), int)
    labels[5:35, 5:40], labels[5:35, 40:60], labels[5:35, 65:80] = 1, 2, 3
    edits = [
        nt.Edit("split", [(6, 20), (36, 20)]),
        nt.Edit("merge", [(20, 30), (20, 50)]),
        nt.Edit("reject", [(20, 70)]),
        nt.Edit("reject", [(-5, 500)]),
    ]
    areas = nt.measure_objects(nt.edit_objects(labels, edits))["area"]
    assert_allclose(areas, [15.5 * 30, 39.5 * 30], atol=15)
    assert areas.sum() == 55 * 30
    assert labels.max() == 3


def test_options_survive_json_and_filter_what_they_find():
    image = nt.prepare(discs([5] * 9 + [12] * 4, (200, 200))[0])
    found = nt.ObjectOptions("bright", {"equivalent_diameter": (15, None)}).find(image)
    edit = nt.Edit("reject", found.table.filter(like="centroid").to_numpy()[:1])
    options = nt.ObjectOptions("bright", {"equivalent_diameter": (15, None)}, [edit])
    assert nt.ObjectOptions.from_json(json.loads(json.dumps(options.to_json()))) == options
    assert [len(found.table), len(options.find(image).table)] == [4, 3]
    assert len(np.unique(found.labels)) == 5


@pytest.mark.parametrize(
    "data", [[], {}, {"source": "tone"}, {"source": 1, "edits": [{"kind": "merge", "points": 3}]}]
)
def test_damaged_options_are_refused(data):
    with pytest.raises(ValueError, match=r"options|source|edit"):
        nt.ObjectOptions.from_json(data)
