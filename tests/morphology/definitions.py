"""Slow, obviously right definitions, and the images to try them on."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from scipy import ndimage

INTEGER_TYPES = [np.dtype(f"{kind}{size}") for kind in "ui" for size in (1, 2, 4, 8)]
FLOAT_TYPES = [np.dtype(kind) for kind in (np.float16, np.float32, np.float64, np.longdouble)]
DTYPES = [np.dtype(bool), *INTEGER_TYPES, *FLOAT_TYPES]
_LONGEST_SIDE = {1: 30, 2: 11, 3: 5, 4: 4}

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@st.composite
def images(draw, ndims=(1, 2, 2, 2, 3, 4)):
    """Small images, from all plateaus to all distinct, rough or smooth."""
    ndim = draw(st.sampled_from(ndims))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    field = rng.random(rng.integers(1, _LONGEST_SIDE[ndim] + 1, ndim))
    field = ndimage.gaussian_filter(field, draw(st.sampled_from([0, 0, 0.7])))
    levels = draw(st.sampled_from([2, 3, 5, 12, 1000]))
    return ((field - field.min()) / (np.ptp(field) + 1e-9) * levels).astype(np.int32)


def extreme_values(dtype):
    """Increasing values that a conversion to another type would merge, wrap or reorder."""
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info, one = np.finfo(dtype), dtype.type(1)
        values = [-np.inf, info.min, 0, info.smallest_subnormal, one, one + info.eps, np.inf]
        return np.array(values, dtype)
    info = np.iinfo(dtype)
    return np.array([info.min, info.min + 1, 5, info.max - 1, info.max], dtype)


def shapes_by_definition(image):
    """Map each shape, as the set of its pixels, to its level and whether it is bright."""
    image = np.atleast_2d(image)
    border = np.ones(image.shape, bool)
    border[(slice(1, -1),) * image.ndim] = False
    frame = np.sort(image[border])[(border.sum() - 1) // 2]
    framed = np.pad(image, 1, constant_values=frame)
    full, faces = (ndimage.generate_binary_structure(image.ndim, c) for c in (image.ndim, 1))
    inside = (slice(1, -1),) * image.ndim
    shapes = {}
    levels = np.unique(framed)
    for bright, own, other in ((True, full, faces), (False, faces, full)):
        for level in levels if bright else levels[::-1]:  # the tightest level comes last
            labels, count = ndimage.label(framed >= level if bright else framed <= level, own)
            for label in set(range(1, count + 1)) - {labels.flat[0]}:
                outside, _ = ndimage.label(labels != label, other)
                filled = outside != outside.flat[0]
                shapes[frozenset(np.flatnonzero(filled[inside]))] = (level, bright)
    return shapes, frame


def pixels_of_shapes(tree):
    pixels = [set() for _ in tree.parent]
    for pixel, shape in enumerate(tree.smallest_shape.flat):
        if tree.valid is None or tree.valid.flat[pixel]:
            pixels[shape].add(pixel)
    for shape in range(len(pixels) - 1, 0, -1):
        pixels[tree.parent[shape]] |= pixels[shape]
    return [frozenset(members) for members in pixels]


def area_opening(image, area, valid):
    """Lower each pixel to the highest level at which its component has more than `area` pixels."""
    parts, count = ndimage.label(valid)
    result = image.copy()
    for part in range(1, count + 1):
        result[parts == part] = image[parts == part].min()
    for level in np.unique(image):
        labels, _ = ndimage.label((image >= level) & valid)
        result[(np.bincount(labels.ravel()) > area)[labels] & (labels > 0)] = level
    return result


def sieve_by_definition(image, scales, kind="M", valid=None):
    valid = np.ones(image.shape, bool) if valid is None else valid
    image, outputs = image.astype(np.int64), []
    for area in range(1, scales[-1] + 1):
        for sign in (1, -1) if kind == "M" else (-1, 1):
            image = sign * area_opening(sign * image, area, valid)
        if area in scales:
            outputs.append(image)
    return np.stack(outputs)
