"""Fit the network that merges fragments into objects, on generated scenes alone.

    python -m tools.fit_agglomeration [--scenes 1700]

Fragments are merged in the order that the last network prefers: in one pass as it likes, in the
others only where the truth agrees. Each contact met on the way is an example for the next network.
"""

import json
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import typer
from scipy import ndimage
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from benchmarks.object_scenes import FORMS, LOOKS, grains, particles, texture
from napari_texture.measurement import agglomeration
from napari_texture.measurement.foreground import Foreground, edge_blur
from napari_texture.measurement.fragments import Contrast, Graph, Relief, fragment

_EXAMPLES = 250_000  # drawn in each pass


def scene(seed):
    """Return an image, a mask as faulty as a segmentation's, and the true labels."""
    rng = np.random.default_rng(seed)

    def between(low, high):
        return low * (high / low) ** rng.random()

    is_volume = seed % 20 == 0
    radius = between(4, 9) if is_volume else between(4, 65)
    shape = (40,) * 3 if is_volume else (int(np.clip(9 * radius, 96, 320)),) * 2
    noise = between(0.01, 0.2)
    if seed % 9 == 1:
        count = max(int(np.prod(shape) / (2.4 * radius) ** len(shape)), 6)
        faults = {"gaps": rng.uniform(0, 0.35), "width": rng.integers(1, 3)}
        truth, lines = grains(shape, count, stretch=between(1, 2), seed=seed, **faults)
        tones = rng.random(count + 1)[truth] * rng.choice([0, 0.3, 1])
        is_painted = rng.random() < 0.5
        image = tones - lines * (rng.uniform(0.3, 1) if is_painted or not tones.any() else 0)
        image = ndimage.gaussian_filter(image, 0.8) + noise / 3 * texture(shape, 0, rng)
        return image, ~lines | (not is_painted), truth
    is_dense = rng.random() < 0.4
    if is_dense and not is_volume:
        radius = between(5, 30)
        shape = (int(np.clip(between(9, 20) * radius, 96, 256)),) * 2
    image, truth = particles(
        shape,
        radius=radius,
        spread=rng.uniform(0.05, 0.4 if is_dense else 0.8),
        cover=rng.uniform(0.4, 0.9) if is_dense else rng.uniform(0.15, 0.7),
        overlap=rng.uniform(0.25, 0.55) if is_dense else between(0.01, 0.3),
        sticky=rng.uniform(0.7, 1) if is_dense else rng.uniform(0, 1),
        forms=rng.choice(FORMS, rng.integers(1, 4), p=[0.3, 0.19, 0.17, 0.07, 0.14, 0.07, 0.06]),
        look=rng.choice(LOOKS[1:] if is_dense else LOOKS),
        rough=between(0.02, 0.12 if is_dense else 0.45) * (rng.random() < 0.6),
        blur=between(0.5, 1.2 + radius / 20),
        noise=noise / (2 if is_dense else 1),
        seed=seed,
    )
    soft = ndimage.gaussian_filter(1.0 * (truth > 0), between(0.4, 0.8 + radius / 12))
    mask = soft + between(0.01, 0.1) * texture(shape, 1.5, rng) > rng.uniform(0.2, 0.6)
    nearest = ndimage.distance_transform_edt(truth == 0, None, False, True)
    if not is_dense and rng.random() < 0.3:
        ground = between(0.02, 0.25) * texture(shape, between(1, 4), rng)
        image = np.minimum(image + ground * (1 - soft), between(1, 3))
    if not is_dense and rng.random() < 0.15:
        image = 1.0 * mask
    elif is_dense and rng.random() < 0.6:  # a segmentation misses the pockets between particles
        mask = ndimage.binary_fill_holes(ndimage.gaussian_filter(soft, radius / 3) > 0.4) | mask
        mask |= rng.random() < 0.15
    elif rng.random() < 0.5:
        height, spacing = ndimage.gaussian_filter(image, 0.5 + 5 * noise), (1.0,) * len(shape)
        height = height.astype(np.float32)
        found = Foreground(height, None, spacing, edge_blur(height, None, spacing), 0.05)
        mask = found.mask(1, between(0.1, 0.45)) & ndimage.maximum_filter(truth > 0, 7)
    return image, mask, truth[tuple(nearest)]


def graph_of(seed):
    """Return a scene's graph, and the true object of each of its fragments."""
    image, mask, truth = scene(seed)
    spacing = (1.0,) * mask.ndim
    relief = Relief.of(image.astype(np.float32), None, spacing)
    own, graph = fragment(relief, mask, None, spacing, Contrast.of(relief, mask))
    votes = np.zeros((len(graph.depth), truth.max() + 1), np.int32)
    np.add.at(votes, (own, truth[mask]), 1)
    return graph, votes.argmax(axis=1)


def side_by_side(scenes):
    """Return one graph that holds all the scenes', and the truth."""
    starts = np.cumsum([0, *(len(truth) for _, truth in scenes)])
    graphs = [g._replace(ends=g.ends + at) for (g, _), at in zip(scenes, starts, strict=False)]
    graph = Graph(*(np.concatenate(arrays, axis=-1) for arrays in zip(*graphs, strict=True)))
    return graph, np.concatenate([truth for _, truth in scenes])


def examples(graph, truth, log_odds, is_guided):
    """Yield the features, answers and weights of the contacts that merging comes upon."""
    is_new = np.ones(len(truth), bool)
    while True:
        same = np.equal(*truth[graph.ends])
        fresh = is_new[graph.ends].any(axis=0)
        # A mistake matters as far as the smaller region is a whole object, or a good part of one.
        area = graph.moments[0, 0]
        share = area[graph.ends].min(axis=0) / area[graph.ends].max(axis=0)
        weight = area[graph.ends].min(axis=0) ** 0.4 * (0.5 + share)
        yield agglomeration.contact_features(graph)[fresh], same[fresh], weight[fresh]
        odds = log_odds(graph)
        if is_guided:
            odds = np.where(same, np.maximum(odds / 2 + 2, 0.01), -np.inf)
        if (group := agglomeration.merge_round(graph, odds)) is None:
            return
        by_size = np.argsort(-area, kind="stable")
        largest = by_size[np.unique(group[by_size], return_index=True)[1]]
        graph, is_new, truth = graph.merged(group), np.bincount(group) > 1, truth[largest]


def weakest_edge_first(graph):
    """Return the log-odds that stand in for a network in the first pass."""
    return 4 - 8 * np.minimum(graph.along[1] / graph.along[0], 1)


def fit(scenes, passes=3):
    """Return the layers of a network fitted to the graphs of `scenes`."""
    rng, features, answers = np.random.default_rng(0), [], []
    kinds = {len(graph.moments) for graph, _ in scenes}
    wholes = [side_by_side([s for s in scenes if len(s[0].moments) == kind]) for kind in kinds]
    network = MLPClassifier((64, 32), batch_size=512, learning_rate_init=3e-3, random_state=0)
    log_odds = weakest_edge_first
    for done in range(passes):
        met = [part for whole in wholes for part in examples(*whole, log_odds, done != 1)]
        values, same, weight = map(np.concatenate, zip(*met, strict=True))
        drawn = rng.choice(len(same), _EXAMPLES, p=weight / weight.sum())
        features.append(values[drawn])
        answers.append(same[drawn])
        mean, deviation = features[0].mean(axis=0), features[0].std(axis=0) + 1e-3
        network.set_params(max_iter=4 * len(features), alpha=0.01)
        scaled, wanted = (np.concatenate(features) - mean) / deviation, np.concatenate(answers)
        network.fit(scaled, wanted)
        network._optimizer.learning_rate_init /= 10  # to settle; there is no public schedule
        network.partial_fit(scaled, wanted)
        layers = list(zip(network.coefs_, network.intercepts_, strict=True))
        weights = layers[0][0] / deviation[:, np.newaxis]
        layers[0] = weights, layers[0][1] - mean @ weights
        log_odds = partial(agglomeration.same_object, layers=layers)
        print(f"{len(same)} contacts, loss {network.loss_:.3f}", flush=True)
    return layers


def save(layers):
    """Write the layers into the package."""
    rounded = [[part.astype(float).round(4).tolist() for part in layer] for layer in layers]
    path = Path(agglomeration.__file__).with_suffix(".json")
    path.write_text(json.dumps(rounded, separators=(",", ":")) + "\n")


def main(scenes: int = 1700) -> None:
    """Fit the network to so many scenes, and save it."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    save(fit([graph_of(seed) for seed in range(scenes)]))


if __name__ == "__main__":
    typer.run(main)
