import numpy as np
import pytest
from skimage.transform import resize

from napari_texture import samples, segment
from napari_texture.segmentation import Segmenter
from tests.segmentation.textures import agreement, grain, halves, matched, mosaic

IMAGE, TRUTH, STROKES = halves()


@pytest.fixture(scope="module")
def live():
    return Segmenter(IMAGE)


@pytest.fixture(scope="module")
def labels():
    return segment(IMAGE, STROKES)


@pytest.mark.parametrize("make", [samples.mosaic, samples.equal_statistics, samples.perspective])
def test_the_samples_come_out_by_every_way_in(make):
    sample = make()
    live, count = Segmenter(sample.image), sample.truth.max()
    assert agreement(live.segment(sample.strokes).labels, sample.truth) > 0.96
    assert matched(live.segment(n_regions=count).labels, sample.truth) > 0.96
    assert matched(live.segment(n_regions="auto").labels, sample.truth) > 0.96


@pytest.mark.parametrize("make", [samples.equal_statistics, samples.perspective])
def test_the_papers_method_separates_two_textures(make):
    sample = make()
    live = Segmenter(sample.image)
    assert matched(live.segment(n_regions=2, method="paper").labels, sample.truth) > 0.94
    assert agreement(live.segment(sample.strokes, method="paper").labels, sample.truth) > 0.94


def test_one_texture_is_one_region():
    assert np.all(segment(grain((320, 320), 1), n_regions="auto") == 1)


def test_labels_and_painted_pixels_are_kept(live):
    strokes = np.choose(STROKES, [0, 70_000, 5])
    strokes[10, 10] = 5
    result = live.segment(strokes).labels
    assert agreement(result, np.choose(TRUTH - 1, [70_000, 5])) > 0.98
    assert np.array_equal(result[strokes > 0], strokes[strokes > 0])


def test_live_results_equal_segment_whatever_came_before(live, labels):
    live.segment(n_regions=2, method="paper")
    assert agreement(live.preview(STROKES), TRUTH) > 0.97
    live.segment(STROKES[::-1, ::-1])
    result = live.segment(STROKES)
    assert np.array_equal(result.labels, labels)
    assert result.shares == pytest.approx({k: (labels == k).mean() for k in (1, 2)})


def test_uncertainty_points_at_a_texture_without_a_stroke():
    truth = TRUTH.copy()
    truth[230:, 100:220] = 3
    doubt = Segmenter(mosaic(truth, (0.6, 2.0, 1.0))).segment(STROKES).uncertainty
    assert doubt[truth == 3].mean() > 2 * doubt[:200].mean()
    assert not doubt[STROKES > 0].any()


def test_a_texture_is_found_in_places_without_a_stroke():
    rows, columns = np.indices((384, 384)) // 128
    truth = (rows + columns) % 3 + 1
    strokes = np.zeros_like(truth)
    strokes[60:64] = truth[60:64] * (np.arange(384) % 128 // 32 % 3 > 0)
    assert agreement(segment(mosaic(truth), strokes), truth) > 0.95


def test_thin_bands_survive():
    truth = np.where((np.indices((384, 384)) % 128 // 16 == 4).any(axis=0), 2, 1)
    strokes = np.zeros_like(truth)
    strokes[100:104, 90:180], strokes[70:74, 20:140], strokes[90:150, 70:74] = 1, 2, 2
    result = segment(mosaic(truth, (2.0, 0.6)), strokes)
    assert (result[truth == 2] == 2).mean() > 0.85
    assert agreement(result, truth) > 0.92


def test_a_correcting_stroke_mends_its_surroundings_and_little_else():
    truth = TRUTH.copy()
    truth[220:, :90] = 3
    live, wanted = Segmenter(mosaic(truth, (0.6, 2.0, 1.8))), np.where(truth == 3, 1, truth)
    assert agreement(live.segment(STROKES).labels[truth == 3], 1) < 0.5
    strokes = STROKES.copy()
    strokes[240:300, 40:44] = 1
    mended = live.segment(strokes).labels
    assert agreement(mended[truth == 3], 1) > 0.9
    assert agreement(mended[truth != 3], wanted[truth != 3]) > 0.94


def test_a_nudge_at_a_boundary_changes_nothing_elsewhere(live, labels):
    strokes = STROKES.copy()
    edge = np.argmax(labels[40] == 2)
    strokes[32:48, edge : edge + 6] = 1
    changed = np.argwhere(live.segment(strokes).labels != labels)
    assert len(changed) > 90
    assert np.abs(changed - (40, edge)).max() < 40


def test_a_class_may_have_two_looks_that_lie_either_side_of_another():
    truth = np.indices((320, 384))[1] // 128 + 1
    wanted = np.where(truth == 2, 2, 1)
    strokes = np.zeros_like(truth)
    strokes[100:220] = wanted[100:220] * (np.arange(384) % 128 // 4 == 16)
    assert agreement(segment(mosaic(truth, (0.6, 1.2, 2.4)), strokes), wanted) > 0.96


def test_more_smoothness_removes_islands():
    truth = TRUTH.copy()
    truth[np.hypot(*(np.indices(truth.shape).T - (270, 60)).T) < 22] = 2
    live = Segmenter(mosaic(truth))
    found = [live.segment(STROKES, smoothness=factor).labels[270, 60] for factor in (1 / 4, 4)]
    assert found == [2, 1]


@pytest.mark.parametrize("side", [80, 1280])
def test_a_resized_image_needs_no_setting(side):
    image, truth, strokes = halves(side)
    assert agreement(segment(resize(IMAGE, image.shape, order=3), strokes), truth) > 0.96


@pytest.mark.parametrize("size", [0.25, 0.7, 4])
def test_any_texture_size_works(size):
    assert agreement(segment(IMAGE, STROKES, texture_size=size), TRUTH) > 0.95


@pytest.mark.parametrize("channels", [2, 3, 5])
def test_a_tint_alone_is_evidence(channels):
    image = np.dstack([grain(TRUTH.shape, 1)] * channels)
    image += 0.2 * np.random.default_rng(0).normal(size=image.shape)
    image[..., 0] += 0.3 * (TRUTH == 2)
    assert agreement(segment(image, STROKES, channel_axis=-1), TRUTH) > 0.97


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image.astype(">u2") * 16 + 100,
        lambda image: np.asfortranarray(image * 1e-9 - 1),
        lambda image: np.where(np.arange(image.size).reshape(image.shape) == 7, np.inf, image),
    ],
)
def test_bit_depth_gain_and_a_hot_pixel_do_not_matter(convert, labels):
    assert agreement(segment(convert(IMAGE), STROKES), labels) > 0.997


@pytest.mark.parametrize("options", [{"scribbles": STROKES}, {"n_regions": 2}])
def test_missing_pixels_get_0_and_their_values_do_not_count(options):
    mask = np.hypot(*np.indices(IMAGE.shape) - 160) < 150
    mask[150:155] = False
    result = segment(IMAGE, mask=mask, **options)
    assert np.array_equal(result > 0, mask)
    assert matched(result[mask], TRUTH[mask]) > 0.98
    assert np.array_equal(result, segment(np.where(mask, IMAGE, 255), mask=mask, **options))
    assert agreement(segment(np.where(mask, IMAGE, np.nan), **options), result) > 0.999


@pytest.mark.parametrize(("depth", "spacing"), [(72, None), (8, (10, 1, 1)), (1, None)])
def test_strokes_on_one_plane_segment_a_volume(depth, spacing):
    _, truth, strokes = halves(96)
    truth = np.broadcast_to(truth, (depth, 96, 96))
    widths = [np.divide(width, spacing or (1, 1, 1)) for width in (0.6, 2.0)]
    image, painted = mosaic(truth, widths), np.zeros(truth.shape, np.uint8)
    painted[depth // 2] = strokes
    live = Segmenter(image, spacing=spacing)
    assert agreement(live.segment(painted).labels, truth) > 0.95
    assert agreement(live.preview(painted), truth) > 0.9
    assert matched(live.segment(n_regions=2).labels, truth) > 0.95


@pytest.mark.parametrize("shape", [(2,), (300,), (1, 2), (50, 1), (3, 3), (2, 2, 2), (2, 3, 5, 6)])
@pytest.mark.parametrize("flat", [True, False])
@pytest.mark.parametrize("method", ["learned", "paper"])
def test_tiny_and_flat_images_are_segmented(shape, flat, method):
    live = Segmenter(np.zeros(shape) if flat else grain(shape, 0))
    strokes = np.zeros(shape, int)
    strokes.flat[[0, -1]] = 3, 4
    assert set(live.segment(strokes, method=method).labels.flat) == {3, 4}
    assert set(live.segment(n_regions=2, method=method).labels.flat) <= {1, 2}
    assert set(live.preview(n_regions="auto").flat) >= {1}


@pytest.mark.parametrize("method", ["learned", "paper"])
def test_an_image_without_a_valid_pixel_has_no_region(method):
    assert not segment(np.full((20, 20), np.nan), n_regions=2, method=method).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Paint a stroke"),
        ({"scribbles": 0 * STROKES}, "Paint a stroke"),
        ({"scribbles": STROKES == 1}, "at least two"),
        ({"scribbles": STROKES, "mask": TRUTH == 1}, "only label 1"),
        ({"scribbles": STROKES[1:]}, "shape"),
        ({"scribbles": IMAGE}, "each texture, not one for each object"),
        ({"scribbles": STROKES, "n_regions": 2}, "Leave it out"),
        ({"n_regions": 0}, "whole number"),
        ({"n_regions": 2.5}, "whole number"),
        ({"n_regions": 3, "method": "paper"}, "two regions"),
        ({"n_regions": 2, "method": "forest"}, "method must be"),
        ({"n_regions": 2, "smoothness": 0}, "smoothness"),
        ({"n_regions": 2, "texture_size": np.nan}, "texture_size"),
        ({"n_regions": 2, "leave_unknown": True}, "needs a library"),
    ],
)
def test_bad_input_is_refused_with_what_to_do(options, message):
    with pytest.raises(ValueError, match=message):
        segment(IMAGE, **options)


def test_progress_rises_to_1_and_cancelling_leaves_the_segmenter_usable(labels):
    def cancel(fraction):
        if fraction > 0.1:
            raise InterruptedError

    live, seen = Segmenter(IMAGE), []
    with pytest.raises(InterruptedError):
        live.segment(STROKES, progress=cancel)
    assert np.array_equal(live.segment(STROKES, progress=seen.append).labels, labels)
    assert seen == sorted(seen)
    assert seen[-1] == 1
