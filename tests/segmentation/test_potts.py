from itertools import product

import numpy as np
import pytest

from napari_texture.segmentation import potts
from napari_texture.segmentation.potts import solve_potts


@pytest.mark.parametrize("seed", range(8))
def test_a_line_gets_the_labelling_of_least_energy(seed):
    rng = np.random.default_rng(seed)
    costs, lengths = rng.random((3, 7), np.float32), rng.uniform(0.1, 0.6, 7).astype(np.float32)

    def energy(labels):
        return costs[labels, range(7)].sum() + lengths[:-1] @ (np.diff(labels) != 0)

    members = solve_potts(costs, lengths, (1,), iterations=2000)
    best = min(energy(labels) for labels in product(range(3), repeat=7))
    assert energy(members.argmax(axis=0)) == pytest.approx(best, abs=1e-4)
    np.testing.assert_allclose(members.sum(axis=0), 1, atol=1e-3)


@pytest.mark.parametrize("spacing", [(1, 1), (2, 1), (1, 1, 1), (3, 1, 1)])
@pytest.mark.parametrize(("factor", "left"), [(0.6, 1), (1.3, 0)])
def test_a_ball_survives_only_if_its_evidence_pays_for_its_surface(spacing, factor, left):
    radius = 12
    axes = np.ix_(*(np.arange(-24, 25, step) for step in spacing))
    ball = sum(axis**2 for axis in axes) <= radius**2
    costs = np.stack([ball, ~ball]).astype(np.float32)
    found = solve_potts(costs, factor * radius / len(spacing), spacing).argmax(axis=0)
    assert found.sum() / ball.sum() == pytest.approx(left, abs=0.15)


def test_nothing_passes_through_invalid_cells():
    costs = np.zeros((2, 30, 68), np.float32)
    costs[1, :, :30], costs[0, :, 38:] = 1, 0.05
    valid = np.ones((30, 68), bool)
    assert not solve_potts(costs, 3.0, (1, 1), valid, iterations=400).argmax(axis=0).any()
    valid[:, 30:38] = False
    assert solve_potts(costs, 3.0, (1, 1), valid).argmax(axis=0)[:, 38:].all()


@pytest.mark.parametrize("shape", [(1500,), (40, 70), (3, 700), (6, 25, 30)])
def test_steps_that_follow_each_other_in_runs_equal_whole_steps(shape):
    costs = np.random.default_rng(0).random((3, *shape), np.float32)
    found = solve_potts(costs, 1.0, (1,) * len(shape), iterations=7, is_local=True)

    axes, unit = range(1, costs.ndim), 2 * potts._BALANCE
    costs = (costs - costs.min(axis=0)) / unit
    members = ahead = 1.0 * (costs == 0)
    duals, multiplier = np.zeros((len(shape), *costs.shape)), 0
    for _ in range(7):
        multiplier = multiplier + (ahead.sum(axis=0) - 1) / 3
        duals += [np.diff(ahead, axis=a, append=ahead.take([-1], a)) / 2 for a in axes]
        duals /= np.maximum(1, 2 * unit * np.linalg.norm(duals, axis=0))
        divergence = sum(np.diff(duals[a - 1], axis=a, prepend=0) for a in axes)
        moved = (members - (costs + multiplier - divergence) / (2 * len(shape) + 1)).clip(0)
        members, ahead = moved, 2 * moved - members
    np.testing.assert_allclose(found, members, atol=1e-4)
