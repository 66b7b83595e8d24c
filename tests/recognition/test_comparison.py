import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import floyd_warshall
from scipy.spatial.distance import cdist, jensenshannon
from skimage.transform import rescale
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import napari_texture as nt
from napari_texture.recognition import METHODS, geodesic_distances, recall_curve, retrieve
from tests.recognition.textures import NAMES, PHOTOGRAPHS, examples, vector

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("method", METHODS)
def test_distances_are_symmetric_and_bring_classmates_first(method):
    vectors, names = examples(NAMES, range(3), method)
    matrix = nt.distances(vectors, method=method)
    assert_allclose(matrix, matrix.T, atol=1e-4)
    assert_array_equal(matrix == 0, np.eye(len(names)))
    assert_allclose(nt.distances(vectors[4], vectors, method), matrix[4:5], atol=1e-4)
    assert recall_curve(matrix, names)[1] > 0.6  # chance is 0.09


@pytest.mark.parametrize("weights", [None, [3, 0, 1, 2]])
def test_jeffrey_divergence_is_twice_that_of_jensen_and_shannon(weights):
    pair = [vector(name, 0, "si+cth") for name in ("brick", "grass")]
    each = 2 * jensenshannon(*np.reshape(pair, (2, 4, 50)), axis=1) ** 2
    assert_allclose(
        nt.distances(*pair, "si+cth", weights=weights), np.average(each, weights=weights), 1e-4
    )


@pytest.mark.parametrize("n_components", [None, 3])
def test_sieve_distances_are_between_components_of_z_scores(n_components):
    known, queries = (examples(NAMES, numbers, "sieve")[0] for numbers in ([0, 1], [2]))
    steps = [StandardScaler()] + ([PCA(n_components)] if n_components else [])
    transform = make_pipeline(*steps).fit(known).transform
    found = nt.distances(queries, known, "sieve", n_components=n_components)
    assert_allclose(found, cdist(transform(queries), transform(known)), rtol=1e-3)


def test_the_zoom_invariant_sieve_minds_a_zoom_less():
    def relative_distance(method):
        vectors = [
            [nt.describe(rescale(load(), zoom), method) for load in PHOTOGRAPHS.values()]
            for zoom in (0.3, 0.7)
        ]
        matrix = nt.distances(*vectors, method)
        return matrix.diagonal().mean() / matrix.mean()

    assert relative_distance("sieve-zoom") < 0.8 * relative_distance("sieve")


def test_geodesic_distances_are_shortest_paths():
    points = np.random.default_rng(0).normal(size=(40, 2))
    direct = cdist(points, points)
    near = direct <= np.sort(direct, axis=1)[:, 5:6]
    assert_allclose(geodesic_distances(direct, 5), floyd_warshall(direct * near, directed=False))


def test_copies_are_joined_and_islands_come_last():
    points = np.array([[0], [0], [1], [10], [11], [30], [31]])
    paths = geodesic_distances(cdist(points, points), 1)
    assert paths[0, :3].tolist() == [0, 0, 1]
    assert np.isfinite(paths).all()
    assert retrieve(paths)[0].tolist() == list(range(7))


def test_geodesic_paths_lead_through_both_sets():
    vectors, _ = examples(NAMES, range(3), "si")
    expected = geodesic_distances(nt.distances(vectors, method="si"))[:5, 5:]
    assert_allclose(nt.distances(vectors[:5], vectors[5:], "si", geodesic=True), expected)


def test_recall_counts_classmates_and_not_the_query():
    points = np.array([[0], [1], [5], [3], [9]])
    recall = recall_curve(cdist(points, points), list("aaabc"))
    assert_allclose(recall, [1 / 3, 1 / 2, 5 / 6, 1])


@pytest.mark.parametrize(
    ("made_by", "options", "message"),
    [
        ("si", {}, "given to describe"),
        ("default", {"method": "sieve"}, "given to describe"),
        ("si", {"method": "si", "weights": [1, 1]}, "3 numbers"),
        ("si", {"method": "si", "weights": [1, np.nan, 1]}, "3 numbers"),
        ("sieve", {"method": "sieve", "weights": [1]}, "weights is for si, ai"),
        ("si", {"method": "si", "n_components": 2}, "is for sieve"),
        ("si", {"method": "si", "others": np.zeros(200)}, "same options"),
        ("si", {"method": "si", "others": np.full(150, np.nan)}, "finite"),
    ],
)
def test_mismatches_are_explained(made_by, options, message):
    with pytest.raises(ValueError, match=message):
        nt.distances(vector("brick", 0, made_by), **options)
