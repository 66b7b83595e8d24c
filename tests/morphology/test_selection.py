import numpy as np
import pytest
from hypothesis import given

import napari_texture as nt
from tests.morphology.definitions import seeded
from tests.morphology.shape_masks import smallest_selected, trees


def nest(tree, outer, inner):
    while inner > outer:
        inner = tree.parent[inner]
    return inner == outer


@seeded
@given(trees())
def test_each_rule_takes_its_favourite_and_drops_what_nests_with_it(case):
    tree, _, keep = case
    strength = nt.shape_table(tree, extra=["edge_strength"])["edge_strength"].to_numpy()
    preferences = {
        "outermost": lambda shape: shape,
        "innermost": lambda shape: -shape,
        "best contrasted": lambda shape: (-strength[shape], shape),
    }
    for rule, preference in preferences.items():
        expected = []
        for shape in sorted(set(np.flatnonzero(keep)) - {0}, key=preference):
            if not any(nest(tree, *sorted((shape, other))) for other in expected):
                expected.append(shape)
        assert np.flatnonzero(nt.select_shapes(tree, keep, rule)).tolist() == sorted(expected)


@seeded
@given(trees())
def test_labels_number_the_rows_and_the_chain_is_all_that_holds_a_pixel(case):
    tree, masks, keep = case
    rows = np.r_[0, np.flatnonzero(keep[1:]) + 1]
    np.testing.assert_array_equal(rows[nt.shape_labels(tree, keep)], smallest_selected(masks, keep))
    pixel = tuple(length // 2 for length in masks.shape[1:])
    holders = np.flatnonzero(masks[(slice(None), *pixel)])
    assert nt.enclosing_shapes(tree, pixel).tolist() == holders[::-1].tolist()


def test_a_condition_on_a_sorted_table_means_the_same_shapes():
    tree = nt.tree_of_shapes(np.random.default_rng(0).integers(9, size=(12, 12)))
    table = nt.shape_table(tree)
    labels = [nt.shape_labels(tree, t["area"] > 2) for t in (table, table.sort_values("area"))]
    np.testing.assert_array_equal(*labels)


def test_bad_selections_are_refused():
    tree = nt.tree_of_shapes(np.pad([[1]], 1))
    with pytest.raises(TypeError, match="true or false"):
        nt.select_shapes(tree, [0, 1])
    with pytest.raises(ValueError, match="has 2 shapes"):
        nt.select_shapes(tree, [True])
    with pytest.raises(ValueError, match="outermost"):
        nt.select_shapes(tree, [True, True], "largest")
    with pytest.raises(ValueError, match="one entry a shape"):
        nt.select_shapes(tree, [True, True], "best contrasted", edge_strength=[1.0])
    with pytest.raises(ValueError, match="not in an image"):
        nt.enclosing_shapes(tree, (-1, 0))
