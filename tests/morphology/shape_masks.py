"""Small trees, with or without missing pixels, and their shapes as masks."""

import numpy as np
from hypothesis import strategies as st

from napari_texture import tree_of_shapes
from tests.morphology.definitions import images, pixels_of_shapes


@st.composite
def trees(draw, ndims=(1, 2, 2, 2, 3)):
    """A tree, a mask for each of its shapes, and a random selection."""
    image = draw(images(ndims))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    mask = rng.random(image.shape) > draw(st.sampled_from([0, 0, 0.15]))
    tree = tree_of_shapes(image, channel_axis=None, mask=mask)
    numbers = np.arange(image.size).reshape(image.shape)
    masks = np.array([np.isin(numbers, list(pixels)) for pixels in pixels_of_shapes(tree)])
    return tree, masks, rng.random(len(tree)) < 0.6


def smallest_selected(masks, keep):
    """For each pixel, the smallest selected shape that holds it, or else the root."""
    owner = np.zeros(masks.shape[1:], int)
    for shape in np.flatnonzero(keep):
        owner[masks[shape]] = shape
    return owner
