"""Fit the two embeddings of the default descriptor on generated textures.

python -m tools.fit_embedding CACHE

Describing the pictures takes about a quarter of an hour on two cores, and is kept in the folder
CACHE. Empty it after a change to the descriptor or the pictures. Fitting takes two minutes.
"""

from pathlib import Path

import numpy as np
import typer
from rich.progress import track
from scipy import linalg, special

import napari_texture as nt
from napari_texture._core.threads import thread_map
from napari_texture.recognition.embedding import WEIGHTS_FILE
from napari_texture.recognition.layout import unpack
from tools.generated_textures import PICTURES, pictures

MATERIALS, CHUNK = 6400, 200

# Chosen on the KTH-TIPS, NEU, UIUC, Outex and Prague textures.
AXES = 256  # of each discriminant analysis
SHRINKAGE = {"invariant": 0.2, "specific": 0.03}  # of the mean variance of the noise, added to each
VIEW_SHARE = 0.2  # of the change between pictures, that the specific embedding discounts too
HIDDEN, OUTPUTS = 512, 128
STEPS, BATCH = 4000, 96  # materials
LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 1.5e-3, 0.3, 0.3
INPUT_NOISE, HALF_NOISE = 0.35, 0.5  # in deviations within a material, and of the way to a half
INVERSE_TEMPERATURE = 20


def descriptors(material: int) -> list[np.ndarray]:
    """Describe the pictures of a material."""
    return [nt.describe(image, mask=True) for image in pictures(material)]


def described(cache: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the tables of each material's pictures, and half the differences of their halves."""
    cache.mkdir(parents=True, exist_ok=True)
    shape = MATERIALS, PICTURES, -1
    tables, errors = [], []
    for start in track(range(0, MATERIALS, CHUNK), "Describing"):
        if not (path := cache / f"{start // CHUNK:02}.npy").exists():
            vectors = thread_map(descriptors, range(start, start + CHUNK))
            np.save(path, np.concatenate(vectors))
        table, error, _ = unpack(np.load(path))
        tables.append(table)
        errors.append(error)
    return np.concatenate(tables).reshape(shape), np.concatenate(errors).reshape(shape)


def robust_covariance(changes: np.ndarray) -> np.ndarray:
    """Return the covariance of changes that are all given the median length."""
    changes = changes.reshape(-1, changes.shape[-1])
    lengths = np.linalg.norm(changes, axis=1, keepdims=True)
    changes = changes * (np.median(lengths) / lengths)
    return changes.T @ changes / len(changes)


def discriminant_axes(
    signal: np.ndarray, noise: np.ndarray, shrinkage: float, knee: float
) -> np.ndarray:
    """Return Fisher's axes, weighted down where their ratio of variances is below `knee`."""
    size, unit = len(noise), np.trace(noise) / len(noise)
    noise = noise / unit + shrinkage * np.eye(size, dtype=np.float32)
    ratios, axes = linalg.eigh(signal / unit, noise, subset_by_index=(size - AXES, size - 1))
    return (axes * ratios / (ratios + knee) / unit**0.5)[:, ::-1]


def contrastive_gradient(outputs: np.ndarray) -> np.ndarray:
    """Return the gradient of the loss of finding a picture's partner among other materials'."""
    lengths = np.linalg.norm(outputs, axis=1, keepdims=True)
    points, material = outputs / lengths, np.arange(len(outputs)) // PICTURES
    logits = INVERSE_TEMPERATURE * (points @ points.T)
    same = material[:, np.newaxis] == material
    partners = same & ~np.eye(len(same), dtype=bool)
    others = np.exp(logits) * ~same
    total = others.sum(axis=1, keepdims=True)
    misses = special.expit(np.log(total) - logits[partners].reshape(len(points), -1))
    by_logit = others * (misses.sum(axis=1, keepdims=True) / total)
    by_logit[partners] = -misses.ravel()
    by_point = (by_logit + by_logit.T) @ points
    return (by_point - points * np.vecdot(by_point, points)[:, np.newaxis]) / lengths


def fit_network(inputs: np.ndarray, errors: np.ndarray) -> dict[str, np.ndarray]:
    """Fit one hidden layer beside a linear map, by Adam with decoupled weight decay."""
    rng = np.random.default_rng(0)

    def normal(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, np.float32)

    start = np.eye(AXES, OUTPUTS, dtype=np.float32)
    weights = {
        "hidden": 0.6 * normal(AXES, HIDDEN) / AXES**0.5,
        "bias": np.zeros(HIDDEN, np.float32),
        "output": 0.06 * normal(HIDDEN, OUTPUTS) / HIDDEN**0.5,
        "linear": np.zeros_like(start),
    }
    means, squares = dict.fromkeys(weights, 0), dict.fromkeys(weights, 0)
    for step in track(range(1, STEPS + 1), "Fitting"):
        chosen = rng.choice(len(inputs), BATCH, replace=False)
        batch = inputs[chosen] + HALF_NOISE * normal(BATCH, PICTURES, 1) * errors[chosen]
        batch = batch.reshape(-1, AXES) + INPUT_NOISE * normal(BATCH * PICTURES, AXES)
        sums = batch @ weights["hidden"] + weights["bias"]
        gates = ((sums > 0) & (rng.random(sums.shape, np.float32) > DROPOUT)) / np.float32(
            1 - DROPOUT
        )
        hidden = sums * gates
        by_output = contrastive_gradient(
            batch @ (start + weights["linear"]) + hidden @ weights["output"]
        )
        by_sum = by_output @ weights["output"].T * gates
        gradients = {
            "hidden": batch.T @ by_sum,
            "bias": by_sum.sum(axis=0),
            "output": hidden.T @ by_output,
            "linear": batch.T @ by_output,
        }
        rate = LEARNING_RATE * float(np.cos(np.pi / 2 * step / STEPS)) ** 2
        for name, gradient in gradients.items():
            means[name] += (gradient - means[name]) / min(step, 10)
            squares[name] += (gradient**2 - squares[name]) / min(step, 1000)
            change = means[name] / (np.sqrt(squares[name]) + 1e-8)
            weights[name] -= rate * (change + WEIGHT_DECAY * weights[name])
    return weights | {"linear": start + weights["linear"]}


def main(cache: Path) -> None:
    """Fit the weights and write them into the package."""
    tables, errors = described(cache)
    centre = tables.mean(axis=(0, 1))
    scale = 1 / np.sqrt(tables.var(axis=1).mean(axis=0) + 1e-9)
    tables, errors = (tables - centre) * scale, errors * scale
    means = tables.mean(axis=1)
    between = means.T @ means / len(means)
    within = robust_covariance(tables - means[:, np.newaxis])
    sampling = robust_covariance(errors)
    sampling *= np.trace(within) / np.trace(sampling)

    invariant = discriminant_axes(between, within, SHRINKAGE["invariant"], knee=1)
    specific = discriminant_axes(
        between + within, sampling + VIEW_SHARE * within, SHRINKAGE["specific"], knee=0.5
    )
    # As bytes, the axes take a quarter of the room. The network learns from the rounded ones.
    axes = np.hstack([invariant, specific])
    steps = np.abs(axes).max(axis=0) / 127
    rounded = np.rint(axes / steps).astype(np.int8)
    invariant = (rounded * steps)[:, :AXES]
    network = fit_network(tables @ invariant, errors @ invariant)
    np.savez_compressed(
        WEIGHTS_FILE,
        centre=centre,
        scale=scale,
        axes=rounded,
        steps=steps,
        **{name: values.astype(np.float16) for name, values in network.items()},
    )


if __name__ == "__main__":
    typer.run(main)
