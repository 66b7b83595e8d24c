import numpy as np
import pytest

from napari_texture import samples


@pytest.mark.parametrize(
    "name", ["micrograph", "mosaic", "equal_statistics", "perspective", "particles"]
)
def test_every_class_has_a_stroke_that_lies_within_it(name):
    sample = getattr(samples, name)()
    painted = sample.strokes > 0
    classes = list(range(1, len(sample.names) + 1))
    assert (
        np.unique(sample.truth).tolist() == np.unique(sample.strokes[painted]).tolist() == classes
    )
    np.testing.assert_array_equal(sample.strokes[painted], sample.truth[painted])
    assert painted.mean() < 0.02
    np.testing.assert_array_equal(sample.image, getattr(samples, name)().image)


def test_the_equal_pair_cannot_be_told_apart_by_grey_level():
    sample = samples.equal_statistics()
    first, second = (sample.image[sample.truth == label] for label in (1, 2))
    assert first.mean() == pytest.approx(second.mean(), abs=0.01)
    assert first.std() == pytest.approx(second.std(), abs=0.01)


def test_an_unknown_texture_is_refused_rather_than_downloaded():
    with pytest.raises(ValueError, match="brick"):
        samples.texture("brain")
