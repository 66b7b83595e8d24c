import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from skimage import draw
from skimage.measure import label, regionprops_table

import napari_texture as nt
from benchmarks.discs import discs

ROWS, COLUMNS = np.indices((160, 160))


def across(degrees, spacing=(1, 1)):
    """The distance from a line through the middle, at an angle from the horizontal."""
    angle = np.radians(degrees)
    return (ROWS - 80) * spacing[0] * np.cos(angle) + (COLUMNS - 80) * spacing[1] * np.sin(angle)


def test_pieces_are_those_of_regionprops_and_add_up_to_the_classes():
    labels = np.random.default_rng(0).choice([0, 3, 70_000], (30, 40), p=[0.5, 0.25, 0.25])
    pieces = nt.measure_pieces(labels, spacing=(0.5, 2))
    peer = regionprops_table(label(labels), properties=["area", "centroid"], spacing=(0.5, 2))
    for name, values in peer.items():
        np.testing.assert_allclose(pieces[name], values)
    classes = nt.measure_classes(labels, spacing=(0.5, 2)).set_index("label")
    assert classes["area_fraction"].tolist() == [(labels == k).mean() for k in (3, 70_000)]
    assert classes["count"].tolist() == [label(labels == k).max() for k in (3, 70_000)]
    summed = ["area", "area_fraction", "boundary_length"]
    np.testing.assert_allclose(pieces.groupby("label")[summed].sum(), classes[summed])


@pytest.mark.parametrize("spacing", [(1, 1), (2, 0.5)])
@pytest.mark.parametrize(("degrees", "width"), [(0, 20), (90, 20), (10, 12), (45, 8)])
def test_mean_width_of_a_strip(degrees, width, spacing):
    strip = np.abs(across(degrees, spacing) + 0.2) < width / 2
    assert nt.measure_classes(strip, spacing=spacing)["mean_width"][0] == pytest.approx(width, 0.06)


def test_strips_along_the_border_are_as_wide_as_they_show():
    widths = nt.measure_pieces(1 + (COLUMNS >= 30) + (COLUMNS >= 80), spacing=(3, 0.5))[
        "mean_width"
    ]
    assert widths.tolist() == pytest.approx([15, 25, 40], 0.005)


def test_missing_pixels_end_a_layer_as_the_border_does():
    labels = 1 + (ROWS >= 100)
    table = nt.measure_classes(labels, mask=(ROWS < 130) & (COLUMNS > 9))
    assert table["mean_width"].tolist() == pytest.approx([100, 30], 0.005)
    assert table["area_over_length"].tolist() == pytest.approx([100, 30])


@pytest.mark.parametrize("width", range(1, 7))
def test_even_and_odd_widths_are_exact(width):
    strip = (ROWS >= 9) & (9 + width > ROWS)
    assert nt.measure_classes(strip)["mean_width"][0] == pytest.approx(width)
    wall = np.broadcast_to(strip[:30, :20], (6, 30, 20))
    assert nt.measure_classes(wall, spacing=(10, 1, 1))["mean_width"][0] == pytest.approx(width)


def test_a_disc_and_a_ball_are_as_wide_as_their_diameter():
    disc = np.hypot(ROWS - 80.2, COLUMNS - 79.6) < 50
    assert nt.measure_classes(disc)["mean_width"][0] == pytest.approx(100, abs=1.5)
    ball = np.linalg.norm(np.indices((30, 60, 60)).T * (2, 1, 1) - 29.6, axis=-1).T < 25
    assert nt.measure_classes(ball, spacing=(2, 1, 1))["mean_width"][0] == pytest.approx(
        50, abs=2.5
    )
    assert nt.measure_classes(disc)["area_over_length"].isna().all()


@pytest.mark.parametrize("seed", range(3))
def test_mean_width_is_the_mean_diameter_of_the_largest_disc_over_each_pixel(seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(90, 90)), 7)
    region = np.pad(noise > 0, 2)
    fine = region.repeat(3, 0).repeat(3, 1)
    radius, thickness = ndimage.distance_transform_edt(fine), np.zeros(fine.shape)
    for least in np.arange(1, radius.max(), 0.5):
        thickness[ndimage.distance_transform_edt(radius < least) < least + 1] = 2 * least / 3
    expected = thickness[fine].mean()
    assert nt.measure_classes(region)["mean_width"][0] == pytest.approx(expected, abs=0.7)


def test_no_width_jumps_as_a_scratch_bends():
    bends = [np.abs(COLUMNS - 80 - a * np.sin(ROWS / 25.5)) < 20 for a in range(0, 50, 2)]
    table = pd.concat(nt.measure_classes(bend) for bend in bends)
    for name in ("mean_width", "area_over_length"):
        assert table[name].iloc[0] == pytest.approx(39, 0.01)
        assert table[name].pct_change().abs().max() < 0.04


def test_a_scratch_keeps_its_length_when_it_also_meets_the_sides():
    gap = (np.abs(COLUMNS[:100] - 80) < 20) | (ROWS[:100] == 50)
    assert nt.measure_classes(gap)["area_over_length"][0] == pytest.approx(gap.sum() / 100)


def test_a_data_bar_changes_no_measurement():
    image, labels = discs([6] * 9, ROWS.shape, gap=8)[0], 1 + (COLUMNS > 60)
    barred = np.pad(image, ((0, 30), (0, 0)), constant_values=-3)
    barred[-20:-15, 20:90] = 5
    longer = np.pad(labels, ((0, 30), (0, 0)), "edge")
    table, expected = nt.measure_classes(longer, barred), nt.measure_classes(labels, image)
    same = ["area", "area_fraction", "area_over_length", "boundary_length", "bright_count"]
    pd.testing.assert_frame_equal(table[same], expected[same])
    assert table["mean_width"].tolist() == pytest.approx(expected["mean_width"].tolist())
    assert nt.measure_classes(longer, barred, mask=True)["area"].sum() == barred.size


@pytest.mark.parametrize("spacing", [(1, 1), (2, 0.5)])
@pytest.mark.parametrize("slope", [0, 0.3])
def test_a_ragged_scratch_with_stray_cells_is_its_area_over_its_length(slope, spacing):
    tips = np.random.default_rng(0).integers(-10, 11, (2, 40, 1)).repeat(4, axis=1)
    position = COLUMNS - 80 - slope * (ROWS - 80)
    gap = (position > tips[0] - 35) & (position < tips[1] + 35)
    gap[30::50, 80] = False
    length = 160 * np.hypot(spacing[0], slope * spacing[1])
    expected = pytest.approx(gap.sum() * np.prod(spacing) / length, 0.01)
    assert nt.measure_classes(gap, spacing=spacing)["area_over_length"][0] == expected
    assert nt.measure_pieces(gap.T, spacing=spacing[::-1])["area_over_length"][1] == expected
    sheet = np.broadcast_to(gap, (5, *gap.shape))
    assert nt.measure_classes(sheet, spacing=(3, *spacing))["area_over_length"][0] == expected


def test_a_strip_that_bends_across_the_image_keeps_its_width():
    arc = np.abs(np.hypot(ROWS - 80, COLUMNS - 10) - 90) < 6
    assert nt.measure_classes(arc)["mean_width"][0] == pytest.approx(12, 0.06)


def test_a_line_is_one_pixel_wide():
    assert nt.measure_classes(ROWS == 9, spacing=(0.5, 3))["mean_width"][0] == 0.5


def test_neither_the_border_nor_missing_pixels_are_boundary():
    labels = 1 + (np.hypot(ROWS - 79.5, COLUMNS - 79.5) < 60)
    lengths = nt.measure_classes(labels)["boundary_length"]
    assert lengths.tolist() == pytest.approx([2 * np.pi * 60] * 2, 0.01)
    half = nt.measure_classes(labels, np.where(ROWS < 80, 1.0, np.nan))
    assert half["boundary_length"].tolist() == pytest.approx([np.pi * 60] * 2, 0.01)
    assert half["area_fraction"].sum() == 1


@pytest.mark.parametrize("spacing", [(1, 1), (1.5, 0.75)])
@pytest.mark.parametrize("degrees", [0, 20, 45, 90, 150])
def test_stripes_show_their_direction_in_the_table_and_the_rose(degrees, spacing):
    # A brighter class with an upright boundary must not sway the faint stripes.
    labels = 1 + (COLUMNS > 100)
    image = np.where(labels == 1, np.sin(across(degrees, spacing) / 2), 30)
    table = nt.with_units(nt.measure_classes(labels, image, spacing=spacing), None)
    error = (table["dominant_orientation (° from horizontal)"][0] - degrees + 90) % 180 - 90
    assert abs(error) < 1
    assert table["orientation_strength"][0] > 0.9
    rose = nt.with_units(nt.orientation_rose(image, labels, spacing=spacing), None).query(
        "label == 1"
    )
    assert rose["orientation (° from horizontal)"][rose["share"].idxmax()] == pytest.approx(degrees)
    assert rose["share"].sum() == pytest.approx(1)


def test_noise_has_no_direction_and_a_fibre_its_own():
    noise = np.random.default_rng(0).random(ROWS.shape)
    assert nt.measure_classes(np.ones_like(ROWS), noise)["orientation_strength"][0] < 0.05
    fibre = np.abs(across(30)) < 2
    row = nt.measure_pieces(fibre, fibre).loc[1]
    assert row["dominant_orientation"] == pytest.approx(row["orientation"], abs=0.03)


def test_fibres_in_a_volume():
    z, y, x = np.indices((20, 48, 48)) * np.reshape([2, 1, 1], (3, 1, 1, 1))
    image = np.sin((z - y) / 4) + np.sin(x / 3)
    row = nt.measure_classes(np.ones(image.shape, int), image, spacing=(2, 1, 1)).iloc[0]
    assert row.filter(like="direction").tolist() == pytest.approx([0.707, 0.707, 0], abs=0.05)


def test_each_class_has_the_particles_that_lie_in_it():
    halves = [discs([radius] * n, (96, 96), gap=8)[0] for radius, n in ((5, 6), (12, 3))]
    image, labels = np.hstack([halves[0], -halves[1]]), np.repeat([[1, 2]] * 96, 96, axis=1)
    table = nt.measure_classes(labels, image, spacing=0.5)
    assert table[["bright_count", "dark_count"]].to_numpy().tolist() == [[6, 0], [0, 3]]
    assert [table["bright_d50"][0], table["dark_d50_by_area"][1]] == pytest.approx([5, 12], 0.05)
    within = nt.granulometry(image, spacing=0.5).within(labels == 2)
    assert within.summary()["d50"][1] == table["dark_d50"][1]
    assert not within.labels[:, :96].any()


def test_no_region_gives_an_empty_table_and_a_named_class_a_row():
    image, nothing = np.zeros((20, 20)), np.zeros((20, 20), int)
    image[draw.disk((10, 10), 5)] = 1
    for measure in (nt.measure_classes, nt.measure_pieces):
        for empty in (measure(nothing, image), measure(nothing + 1, image, mask=nothing)):
            assert empty.empty
            assert list(empty) == list(measure(nothing + 1, image))
    assert nt.orientation_rose(image, nothing).empty
    absent = nt.measure_classes(nothing, image, names={4: "pore"})
    assert absent.loc[0, ["label", "class", "area", "count"]].tolist() == [4, "pore", 0, 0]


def test_labels_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="made for this image"):
        nt.measure_classes(np.ones((4, 4), int), np.ones((4, 5)))
    with pytest.raises(ValueError, match="whole numbers"):
        nt.measure_classes(np.full((4, 4), 0.5))
