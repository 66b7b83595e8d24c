import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage.transform import rescale, rotate
from sklearn import kernel_ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import napari_texture as nt
from napari_texture.recognition import METHODS
from napari_texture.recognition.cross_validation import source_folds
from napari_texture.recognition.kernel_ridge import KernelRidge
from tests.recognition.textures import MADE, NAMES, SIDE, examples, tile, vector

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RNG = np.random.default_rng(0)
ROWS, COLUMNS = np.indices((SIDE, SIDE))
CHANGES = {
    "noisy 12 bits": lambda image: RNG.normal(16.0 * image, 16).clip(0).astype(np.uint16),
    "dimmed": lambda image: image // 2,
    "gamma 0.5": lambda image: (image / 255) ** 0.5,
    "gamma 2": lambda image: (image / 255) ** 2,
    "hot pixel": lambda image: np.where((ROWS == 9) & (COLUMNS == 9), 65535, image.astype(int)),
    "turned": lambda image: rotate(image, 30, order=3, mode="symmetric"),
    "zoomed": lambda image: rescale(image, 1.3, order=3),
    "zoomed twice": lambda image: rescale(image, 2, order=3),
    "out of focus": lambda image: ndimage.gaussian_filter(image, 1),
    "faint and shaded": lambda image: image / 4 + 0.7 * COLUMNS,
    "triangle": lambda image: np.where(ROWS > COLUMNS, image, np.nan),
    "ring": lambda image: np.where(abs(np.hypot(ROWS - 64, COLUMNS - 64) - 44) < 20, image, np.nan),
}


def tinted(name, number, tint):
    return nt.describe(tile(name, number)[..., np.newaxis] * np.array(tint), channel_axis=-1)


@parametrize_with_checks(
    [
        nt.TextureClassifier(),
        nt.TextureClassifier("si"),
        nt.TextureClassifier("sieve", n_neighbors=3, n_components=2),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", METHODS[1:])
def test_the_papers_methods_take_the_nearest_example(method):
    known, names = examples(NAMES, [0, 1], method)
    queries, _ = examples(NAMES, [2], method)
    found = nt.TextureClassifier(method).fit(known, names).assess(queries)
    matrix = nt.distances(queries, known, method)
    assert_allclose(found.distances, matrix)
    assert_array_equal(found.label, names[matrix.argmin(axis=1)])


def test_neighbours_vote():
    known, queries = np.random.default_rng(0).normal(size=(2, 60, 30))
    names, scale = np.arange(60) % 2, StandardScaler().fit(known).transform
    ours = nt.TextureClassifier("sieve", n_neighbors=5).fit(known, names).predict(queries)
    assert_array_equal(
        ours, KNeighborsClassifier(5).fit(scale(known), names).predict(scale(queries))
    )


@pytest.mark.parametrize("change", CHANGES)
def test_one_example_a_class_names_changed_images(change):
    classifier = nt.TextureClassifier().fit(*examples(NAMES, [0]))
    queries = [nt.describe(CHANGES[change](tile(name, 5))) for name in NAMES]
    assert classifier.predict(queries).tolist() == list(NAMES)


@pytest.mark.parametrize("count", [1, 4])
def test_novel_samples_are_unknown_and_the_known_keep_their_name(count):
    known, novel = (
        ("grass", "gravel", "blobs", "specks", "cells"),
        ("brick", "streaks", "ridges"),
    )
    classifier = nt.TextureClassifier().fit(*examples(known, range(count)))
    queries, names = examples(known, range(4, 12))
    found = classifier.assess(queries)
    assert np.mean(found.known & (found.label == names)) >= 0.95
    assert found.confidence.mean() > 0.95
    assert np.mean(found.probability >= 0.9) >= 0.7
    others = classifier.assess(examples(novel, range(4))[0])
    assert others.known.mean() <= 0.2
    assert others.probability.max() < 0.9
    assert (others.probability <= others.confidence).all()


@pytest.mark.parametrize("method", ["default", "si+cth", "sieve"])
def test_an_unknown_texture_is_never_probable(method):
    classifier = nt.TextureClassifier(method).fit(*examples(MADE, range(3), method))
    found = classifier.assess(examples(NAMES, [4, 5], method)[0])
    assert 0 < found.known.sum() < len(found.known)
    assert found.probability[~found.known].max() < 0.5


def test_textures_that_differ_only_in_size_are_told_apart():
    def blobs(width, seed):
        noise = np.random.default_rng(seed).normal(size=(SIDE, SIDE))
        return nt.describe(ndimage.gaussian_filter(noise, width))

    widths = [1.5, 2.2, 3.3]
    classifier = nt.TextureClassifier().fit([blobs(w, n) for n, w in enumerate(widths)], [0, 1, 2])
    queries = [blobs(width, seed) for width in widths for seed in range(5, 9)]
    assert_array_equal(classifier.predict(queries), np.repeat([0, 1, 2], 4))


@pytest.mark.parametrize(("most_centres", "tolerance"), [(2000, 1e-6), (100, 0.1)])
def test_the_regression_is_that_of_scikit_learn(most_centres, tolerance, monkeypatch):
    monkeypatch.setattr("napari_texture.recognition.kernel_ridge._MOST_CENTRES", most_centres)
    points, queries = np.random.default_rng(0).normal(size=(2, 200, 3))
    points, queries = (p / np.linalg.norm(p, axis=1, keepdims=True) for p in (points, queries))
    classes = points.argmax(axis=1)
    theirs = kernel_ridge.KernelRidge(0.015, kernel="rbf", gamma=1).fit(points, np.eye(3)[classes])
    ours = KernelRidge(points, classes, steepness=1)
    assert_allclose(ours.predict(queries), theirs.predict(queries), atol=tolerance + 1e-5)


def test_two_names_for_one_texture_get_even_odds():
    confidences = []
    for name in ("blobs", "ridges", "specks"):  # twelve examples of one can split well by chance
        vectors, _ = examples([name, "cells"], range(12))
        classifier = nt.TextureClassifier().fit(vectors, ["a", "b"] * 6 + ["cells"] * 12)
        found = classifier.assess(examples([name], range(12, 20))[0])
        assert set(found.label) <= {"a", "b"}
        confidences.append(found.confidence)
    assert 0.4 < np.mean(confidences) < 0.8


@pytest.mark.parametrize("count", [1, 3])
def test_a_single_class_knows_its_own(count):
    classifier = nt.TextureClassifier().fit(*examples(["gravel"], range(count)))
    found = classifier.assess([vector("gravel", 0), vector("gravel", 9), vector("streaks")])
    assert found.known.tolist() == [True, True, False]
    assert found.confidence.tolist() == [1, 1, 1]


def test_copies_of_examples_do_not_make_everything_novel():
    vectors, names = examples(MADE, [0] * 4)
    found = nt.TextureClassifier().fit(vectors, names).assess(examples(MADE, [1])[0])
    assert found.known.all()


def test_flat_examples_are_harmless():
    flat = nt.describe(np.zeros((8, 8)))
    assert nt.TextureClassifier().fit([flat, flat], [0, 1]).predict_proba([flat]) == pytest.approx(
        0.5, abs=0.01
    )
    found = nt.TextureClassifier().fit([flat], ["flat"]).assess([flat, vector("brick")])
    assert found.known.tolist() == [True, False]


@pytest.mark.parametrize("other", [(1, 0.8, 0.6), (1, 1, 1)])
@pytest.mark.parametrize("count", [1, 3])
def test_colour_tells_equal_textures_apart(other, count):
    tints = {"green": (0.6, 1, 0.7), "other": other}
    names = np.repeat(list(tints), count)
    known = [tinted("gravel", number, tints[name]) for number, name in enumerate(names)]
    classifier = nt.TextureClassifier().fit(known, names)
    for name, tint in tints.items():
        queries = [tinted("gravel", number, np.divide(tint, 2)) for number in range(8, 12)]
        assert set(classifier.predict(queries)) == {name}


def test_texture_decides_when_only_one_side_has_colour_or_the_light_is_warmer():
    tints = np.random.default_rng(0).uniform(0.5, 1, (len(NAMES), 3))
    pairs = list(zip(NAMES, tints, strict=True))
    in_colour = nt.TextureClassifier().fit([tinted(n, 0, tint) for n, tint in pairs], NAMES)
    warmer = [tinted(name, 5, tint * (1.15, 1, 0.8)) for name, tint in pairs]
    assert in_colour.score(examples(NAMES, [5])[0], NAMES) == 1
    assert in_colour.score(warmer, NAMES) == 1
    assert nt.TextureClassifier().fit(*examples(NAMES, [0])).score(warmer, NAMES) == 1


def test_a_large_library_names_and_ranks():
    vectors, names = (np.concatenate([a] * 50) for a in examples(NAMES, range(4)))
    vectors += 0.003 * np.random.default_rng(0).normal(size=vectors.shape) * (vectors != 0)
    classifier = nt.TextureClassifier().fit(vectors, names, groups=np.arange(len(names)) % 32)
    found = classifier.assess(examples(NAMES, [5])[0])
    assert found.label.tolist() == list(NAMES)
    assert found.known.all()
    assert classifier.assess(vectors[[77]]).distances.argmin() == 77


def test_the_sources_of_a_rare_class_go_to_different_folds():
    classes, sources = np.array([0] * 6 + [1, 1]), np.array([0, 1, 2, 3, 4, 5, 0, 5])
    tested = np.concatenate([tested for _, tested in source_folds(classes, sources, 5)])
    assert sorted(tested) == list(range(8))


def test_a_source_is_never_tested_against_itself():
    classes, sources = np.repeat([0, 1, 2], 6), np.array([0, 0, 1, 1, 2, 2] + [3, 4] * 3 + [5] * 6)
    folds = list(source_folds(classes, sources, 5))
    assert not any(np.isin(sources[tested], sources[kept]).any() for kept, tested in folds)
    assert sorted(np.concatenate([tested for _, tested in folds])) == list(range(12))


@pytest.mark.parametrize(
    ("options", "groups", "message"),
    [
        ({"method": "lbp"}, None, "one of default"),
        ({"n_neighbors": 0}, None, "whole number"),
        ({"method": "si"}, None, "not histograms"),
        ({}, [0], "source of each"),
    ],
)
def test_bad_options_are_explained(options, groups, message):
    with pytest.raises(ValueError, match=message):
        nt.TextureClassifier(**options).fit(*examples(MADE, [0]), groups=groups)
