import pickle

import numpy as np
import pytest
from skimage import data

from napari_texture.library import evaluation as library_validation
from napari_texture.library.collection import Library

NAMES = ["gravel", "brick", "grass"]
TEXTURES = {name: getattr(data, name)() for name in NAMES}


def tile(name, index):
    row, column = divmod(index, 4)
    return TEXTURES[name][128 * row : 128 * row + 128, 128 * column : 128 * column + 128]


@pytest.fixture(scope="module")
def fitted():
    library = Library()
    for index in range(0, 16, 3):
        for name in NAMES:
            library.add(tile(name, index), name, source=f"{name} {index}")
    return library.fit()


@pytest.fixture
def library(fitted):
    return fitted.copy()


@pytest.mark.parametrize("name", NAMES)
def test_an_unseen_tile_gets_its_name_and_all_examples_ranked(library, name):
    match = library.classify(tile(name, 5))
    assert match.label == match.best == name
    assert 0.5 < match.confidence <= 1
    assert {example for example, _ in match.neighbours} == set(library.examples)
    assert match.neighbours[0].example.name == name
    assert np.all(np.diff([neighbour.distance for neighbour in match.neighbours]) >= 0)


def test_an_example_is_its_own_nearest_neighbour(library):
    assert library.classify(tile("grass", 6)).neighbours[0].example.source == "grass 6"


def test_a_stranger_is_unknown(library):
    match = library.classify(data.checkerboard())
    assert match.label is None
    assert match.best in NAMES


def test_each_region_is_classified_as_through_its_mask(library):
    image = np.hstack([tile("brick", 5), tile("grass", 5), tile("gravel", 5)]).astype(float)
    image[:, -20:] = np.nan
    labels = np.repeat([9, 4, 0, 6], [128, 128, 108, 20])[np.newaxis].repeat(128, axis=0)
    matches = library.classify_regions(image, labels)
    assert {label: match.best for label, match in matches.items()} == {4: "grass", 9: "brick"}
    alone = library.classify(image, mask=labels == 4)
    assert matches[4].confidence == pytest.approx(alone.confidence, abs=1e-4)
    assert library.classify_regions(image, labels * 0) == {}


def test_one_example_is_enough_to_classify():
    library = Library()
    library.add(tile("brick", 0), "brick")
    assert library.classify(tile("brick", 0)).label == "brick"


def test_an_example_of_several_crops_is_one_neighbour(library):
    image = np.tile(TEXTURES["brick"], (4, 4))
    mask = np.zeros(image.shape, bool)
    mask[:128, :128] = mask[-128:, -128:] = True
    example = library.add(image, "wall", mask)
    assert len(example.crops) == 2
    neighbours = library.classify(image[-128:, -128:]).neighbours
    assert len(neighbours) == len(library)
    assert dict(neighbours)[example] == pytest.approx(neighbours[0].distance, abs=0.01)


def test_classes_keep_their_order_through_every_change(library):
    assert library.classes == NAMES
    library.remove(library.examples[0])
    library.rename("brick", "wall")
    assert library.classes == ["gravel", "wall", "grass"]
    assert library.classify(tile("brick", 5)).label == "wall"
    library.merge(["gravel", "grass"], "ground")
    assert library.classes == ["ground", "wall"]
    library.merge(["wall"], "ground")
    assert (library.classes, len(library)) == (["ground"], 17)
    library.remove_class("ground")
    assert (library.classes, len(library)) == ([], 0)


def test_a_copy_is_left_alone(library):
    twin, digest = library.copy(), library.digest
    library.rename("brick", "wall")
    assert (twin.classes, twin.digest) == (NAMES, digest)
    assert library.digest != digest


def test_the_same_example_from_the_same_source_is_added_once(library):
    library.add(tile("brick", 0), "brick", source="brick 0")
    assert len(library) == 18
    library.remove(library.examples[1])
    library.add(tile("brick", 0), "brick", source="brick 0")
    library.add(tile("brick", 0), "brick", np.tri(128), source="brick 0")
    assert len(library) == 19


def test_pixel_sizes_are_brought_to_one_unit(library):
    assert library.unit is None
    library.add(tile("brick", 1), "brick", spacing=0.5, unit="micron")
    for _ in range(2):
        added = library.add(tile("brick", 2), "brick", spacing=(250, 500), unit="nm", source="em")
    assert (library.unit, added.unit, len(library)) == ("µm", "µm", 20)
    assert added.spacing == pytest.approx((0.25, 0.5))


def test_two_spellings_of_an_accent_are_one_class():
    library = Library()
    library.add(tile("brick", 0), "gre\u0300s")
    library.add(tile("brick", 1), "gr\u00e8s")
    assert library.classes == ["gre\u0300s"]


def test_a_library_can_be_sent_to_another_process(library):
    sent = pickle.loads(pickle.dumps(library))
    assert sent.digest == library.digest
    assert sent.classify(tile("grass", 5)).label == "grass"


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda library: library.rename("brick", "grass"), "Merge the two"),
        (lambda library: library.rename("moss", "fern"), "no class 'moss'"),
        (lambda library: library.remove(Library().add(np.eye(3), "a")), "own examples"),
        (lambda library: library.add(np.zeros((9, 9, 9)), "a"), "separate libraries"),
        (lambda library: library.classify(np.zeros((9, 9, 9))), "have 2 axes"),
        (lambda library: library.classify(np.zeros((9, 9, 3))), "channel_axis"),
        (lambda _: Library().classify(np.eye(9)), "empty"),
        (lambda _: Library().validate(), "empty"),
    ],
)
def test_misuse_is_explained_and_changes_nothing(library, fitted, misuse, cause):
    with pytest.raises(ValueError, match=cause):
        misuse(library)
    assert library.digest == fitted.digest


def test_validation_shows_an_example_under_the_wrong_name(library):
    library.add(tile("brick", 5), "grass", source="slip")
    library.add(data.checkerboard(), "board")
    validation = library.validate()
    assert validation.confusion.loc["grass"].tolist() == [0, 1, 6, 0]
    assert validation.table.loc[18, ["source", "predicted"]].tolist() == ["slip", "brick"]
    right = np.trace(validation.confusion)
    assert validation.accuracy == right / 19
    assert validation.untested == ["board"]
    assert validation.rounds == validation.sources == 20
    assert f"{right} of 19" in str(validation)


@pytest.mark.parametrize("link", ["name", "pixels"])
def test_validation_never_tests_on_a_source_that_it_learnt_from(library, link):
    for index in range(3):
        if link == "name":
            library.add(data.page()[:, 128 * index :][:, :128], "print", source="page")
        else:
            mask = np.indices(data.page().shape)[1] // 128 == index
            library.add(data.page(), "print", mask, source=f"copy {index}")
    validation = library.validate()
    assert (validation.untested, validation.sources) == (["print"], 19)


def test_a_large_library_is_validated_in_fewer_rounds(library, monkeypatch):
    monkeypatch.setattr(library_validation, "_WORK", 0)
    validation = library.validate()
    assert (validation.rounds, len(validation.table), validation.accuracy) == (5, 18, 1)
    assert "in 5 rounds" in str(validation)


def test_validation_needs_a_second_source():
    library = Library()
    library.add_labels(tile("brick", 0), 1 + np.tri(128), {1: "a", 2: "b"})
    with pytest.raises(ValueError, match="another image"):
        library.validate()
