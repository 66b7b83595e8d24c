import numpy as np
import pytest
from skimage.transform import rescale

from napari_texture import Library, segment
from napari_texture.segmentation import PixelSizeWarning, Segmenter, library_samples, pixel_features
from tests.segmentation.textures import agreement, halves, mosaic

IMAGE, TRUTH, STROKES = halves()
OTHER = halves(seed=5)[0]


@pytest.fixture(scope="module")
def library():
    library = Library()
    library.add(IMAGE, "coarse", mask=STROKES == 2, spacing=0.5)
    library.add(IMAGE, "fine", mask=STROKES == 1, spacing=0.5)
    return library


@pytest.mark.parametrize(
    ("image", "axis"), [(OTHER, None), (OTHER * 16.0 + 9, None), (np.dstack([OTHER] * 3), -1)]
)
def test_strokes_from_one_image_segment_another_in_the_librarys_order(library, image, axis):
    assert agreement(segment(image, library=library, channel_axis=axis), 3 - TRUTH) > 0.98


def test_whole_examples_are_found_whatever_else_the_image_holds():
    library = Library()
    for k in (1, 2, 3):
        library.add(mosaic(np.full((160, 160), k), seed=9), str(k))
    assert agreement(segment(OTHER, library=library), TRUTH) > 0.98
    assert agreement(segment(mosaic(np.full((320, 320), 3)), library=library), 3) > 0.99


def test_a_texture_and_its_quarter_turn_stay_two_classes():
    grains = (0.5, 4), (4, 0.5)
    library = Library()
    library.add_labels(mosaic(TRUTH, grains, seed=7), STROKES, {1: "lying", 2: "standing"})
    assert agreement(segment(mosaic(TRUTH.T, grains), library=library), TRUTH.T) > 0.97


def test_volumes_with_unequal_sides_and_signals_can_be_examples():
    truth = np.broadcast_to(1 + np.arange(96) // 48, (10, 48, 96))
    for labels, spacing in ((truth, (4, 2, 1)), (truth[0, 0].repeat(100), 1)):
        library = Library()
        library.add_labels(mosaic(labels, seed=7), labels, {1: "a", 2: "b"}, spacing=spacing)
        assert agreement(segment(mosaic(labels), library=library, spacing=spacing), labels) > 0.9


def test_a_large_example_is_read_only_near_its_strokes_and_once_for_a_folder(monkeypatch):
    image, _, strokes = halves(1000)
    strokes[400:] = 0
    library, read = Library(), []
    library.add_labels(image, strokes, {1: "fine", 2: "coarse"})
    library.add(np.tile(mosaic(np.ones((250, 250), int), seed=3), (8, 8)), "fine")

    def features(piece, **options):
        read.append(piece.grey.size)
        return pixel_features(piece, **options)

    monkeypatch.setattr(library_samples, "pixel_features", features)
    assert agreement(segment(OTHER, library=library), TRUTH) > 0.98
    assert 0 < sum(read) < 2000**2
    read.clear()
    assert agreement(segment(OTHER[::-1] * 3.0, library=library.copy()), TRUTH[::-1]) > 0.98
    assert not read


def test_a_stranger_is_left_unknown_or_painted_as_a_new_class(library):
    truth = 3 - TRUTH
    truth[200:, 90:230] = 3
    live = Segmenter(mosaic(truth, (2.0, 0.6, (0.5, 4)), seed=3))
    assert live.segment(library=library).labels.all()
    result = live.segment(library=library, leave_unknown=True)
    assert agreement(result.labels, truth % 3) > 0.94
    assert result.shares[0] == pytest.approx((truth == 3).mean(), abs=0.05)
    strokes = np.zeros_like(truth)
    strokes[230:300, 158:162] = 3
    assert agreement(live.segment(strokes, library=library).labels, truth) > 0.96


@pytest.mark.parametrize("factor", [2, 3])
def test_an_image_is_analysed_at_the_librarys_pixel_size(library, factor):
    closer = rescale(OTHER, factor, order=3)
    with pytest.warns(PixelSizeWarning, match="analysed at the library's"):
        labels = segment(closer, library=library, spacing=0.5 / factor)
    assert agreement(labels[::factor, ::factor], 3 - TRUTH) > 0.97


def test_equal_or_unknown_pixel_sizes_need_no_note(library):
    for spacing in (None, 0.5):
        assert not Segmenter(OTHER, spacing=spacing).segment(library=library).notes


def test_an_unfit_library_is_refused(library):
    with pytest.raises(ValueError, match="empty"):
        segment(IMAGE, library=Library())
    with pytest.raises(TypeError, match=r"Library\.load"):
        segment(IMAGE, library="rocks.texlib")
    with pytest.raises(ValueError, match="plane by plane"):
        segment(np.zeros((5, 9, 9)), library=library)
    with pytest.raises(ValueError, match="one unit"):
        segment(IMAGE, library=library, spacing=500)
    single = library.copy()
    single.remove_class("fine")
    with pytest.raises(ValueError, match="one class"):
        segment(IMAGE, library=single)
    assert agreement(segment(OTHER, library=single, leave_unknown=True), TRUTH - 1) > 0.9
