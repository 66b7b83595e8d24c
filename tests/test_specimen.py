"""What an instrument drew is left out, and all of a specimen stays."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage import data

import napari_texture as nt
from napari_texture._core.specimen import find_specimen, prepare_specimen, scan_specimen

SIDE = 384
Y, X = np.indices((SIDE, SIDE))
DISCS = (Y % 48 - 24) ** 2 + (X % 48 - 24) ** 2 <= 49
NOISE = np.random.default_rng(0).normal(size=(SIDE, SIDE))
SPECIMENS = {
    "gravel": data.gravel()[:SIDE, :SIDE],
    "brick": data.brick()[:SIDE, :SIDE].T,
    "faint discs": (100 + 30 * ndimage.gaussian_filter(1.0 * DISCS, 1) + 3 * NOISE).astype("u1"),
}


def written(image, place, text, ink, size=13):
    picture = Image.fromarray(image)
    ImageDraw.Draw(picture).text(place, text, ink, ImageFont.load_default(size))
    return np.array(picture)


def bar(ground=0, ink=255, width=SIDE, ruled=False):
    lines = np.full((43, width), ground, np.uint8)
    lines = written(lines, (8, 6), "HV 5.00 kV   WD 4.0 mm   ETD\nmag 1200 x   spot 3.0", ink)
    lines[14:18, -110:-20] = ink
    if ruled:
        lines[[0, -1]] = lines[:, [0, -130, -1]] = ink
    return lines


def jpeg(image, quality):
    if quality is None:
        return image
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file))


def box(top, bottom, left=0, right=SIDE):
    return slice(top, bottom), slice(left, right)


@pytest.mark.parametrize("name", SPECIMENS)
@pytest.mark.parametrize("quality", [None, 90, 60])
@pytest.mark.parametrize("ruled", [False, True])
@pytest.mark.parametrize(("ground", "ink"), [(0, 255), (255, 0), (60, 255), (200, 0)])
def test_a_data_bar_is_found_to_the_row(name, quality, ruled, ground, ink):
    specimen, lines = SPECIMENS[name][:381], bar(ground, ink, ruled=ruled)
    below = find_specimen(jpeg(np.vstack([specimen, lines]), quality))
    above = find_specimen(jpeg(np.vstack([lines, specimen]), quality))
    assert (below.box, below.left_out) == (box(0, 381), ("data bar",))
    assert (above.box, above.left_out) == (box(43, 424), ("data bar",))


@pytest.mark.parametrize(
    "convert",
    [lambda a: a.astype(">u2") * 257, lambda a: a / 255e6, lambda a: a.astype("i4") - 2**30],
)
def test_any_type_has_the_same_bar(convert):
    assert find_specimen(convert(np.vstack([SPECIMENS["gravel"], bar()]))).box == box(0, SIDE)


def test_colour_images_and_volumes():
    image = np.vstack([SPECIMENS["gravel"], bar()])
    assert find_specimen(np.dstack([image] * 3), channel_axis=-1).box == box(0, SIDE)
    mask = find_specimen(np.stack([image] * 5)).mask()
    assert mask.shape == (5, *image.shape)
    assert mask[:, :SIDE].all()
    assert not mask[:, SIDE:].any()


def test_a_bar_drawn_just_inside_the_image():
    image = SPECIMENS["gravel"].copy()
    image[-45:-2, 2:-2] = bar(243, 0, SIDE - 4, ruled=True)
    assert find_specimen(image).box == box(0, SIDE - 45)


@pytest.mark.parametrize("specimen", [np.zeros((SIDE, SIDE), "u1"), np.uint8(90 + 90 * DISCS)])
def test_letters_tell_a_bar_from_a_clean_image(specimen):
    assert find_specimen(np.vstack([specimen, bar(ruled=True)])).box == box(0, SIDE)


@pytest.mark.parametrize("name", SPECIMENS)
@pytest.mark.parametrize(("value", "quality"), [(0, None), (255, None), (110, None), (0, 75)])
def test_a_frame(name, value, quality):
    framed = np.pad(SPECIMENS[name], ((30, 11), (19, 60)), constant_values=value)
    found = find_specimen(jpeg(framed, quality))
    assert (found.box, found.left_out) == (box(30, 30 + SIDE, 19, 19 + SIDE), ("frame",))


def test_a_frame_of_one_pixel_and_a_letterbox():
    assert find_specimen(np.pad(SPECIMENS["gravel"], 1)).box == box(1, SIDE + 1, 1, SIDE + 1)
    letterbox = np.pad(SPECIMENS["gravel"], ((0, 0), (40, 40)))
    assert find_specimen(letterbox).box == box(0, SIDE, 40, SIDE + 40)


@pytest.mark.parametrize("ground", [0, 255])
def test_a_frame_and_a_bar_in_either_order(ground):
    specimen, inside = SPECIMENS["gravel"], box(20, SIDE + 20, 20, SIDE + 20)
    around = np.pad(np.vstack([specimen, bar(ground, 255 - ground)]), 20)
    above = np.vstack([np.pad(specimen, 20), bar(ground, 255 - ground, SIDE + 40)])
    assert find_specimen(around).box == find_specimen(above).box == inside


@pytest.mark.parametrize("name", SPECIMENS)
@pytest.mark.parametrize(("ink", "quality"), [(255, None), (0, None), (255, 90)])
def test_a_scale_bar_goes_with_its_label(name, ink, quality):
    specimen = SPECIMENS[name] // 2 + 64
    image = written(specimen, (285, 335), "20 um", ink, size=18)
    image[360:366, 260:360] = ink
    found = find_specimen(jpeg(image, quality))
    assert found.left_out == ("scale bar",)
    assert not found.mask()[image == ink].any()
    assert found.mask().mean() > 0.98


def test_a_scale_bar_on_a_specimen_that_is_as_bright():
    image = np.clip(SPECIMENS["gravel"] * 1.4, 0, 255).astype(np.uint8)
    image[360:366, 260:360] = 255
    found = find_specimen(image)
    assert not found.mask()[360:366, 260:360].any()
    assert found.mask().mean() > 0.95


GRAVEL = SPECIMENS["gravel"]
ALL_SPECIMEN = {
    "blank": np.zeros((SIDE, SIDE)),
    "missing": np.full((SIDE, SIDE), np.nan),
    "a flat layer": np.where(Y > 330, 0, GRAVEL),
    "a flat half": np.where(X > 190, 128, GRAVEL),
    "two unlike layers": np.where(Y > 330, 0, np.where(Y < 53, 255, GRAVEL)),
    "resin under a rough surface": np.where(330 + 5 * np.sin(X / 20) < Y, 255 * DISCS, GRAVEL),
    "a saturated background": np.where(np.hypot(Y - 192, X - 192) > 170, 255, GRAVEL),
    "a textured square": np.pad(GRAVEL[:192, :192], 96),
    "particles on black": DISCS * GRAVEL,
    "square particles on black": ((Y % 48 > 14) & (X % 48 > 14)) * GRAVEL,
    "clean discs": DISCS,
    "clean discs on two grounds": 100 * DISCS + 50 * (Y > 335),
    "a clean square": np.pad(np.ones((300, 300)), 20),
    "a clean rod": np.pad(np.ones((6, 100)), ((350, 28), (142, 142))),
    "a blurred rod": ndimage.gaussian_filter(
        np.pad(np.ones((14, 160)), ((340, 30), (112, 112))), 1
    ),
    "clean stripes": Y // 16 % 2,
    "noisy stripes": Y // 16 % 2 * 100 + NOISE,
    "a chequerboard": (Y // 16 + X // 16) % 2,
    "saturated rods": np.where((Y % 40 // 5 == 3) & (X % 128 > 40) & (X < 380), 255, GRAVEL // 2),
    "a vignette": np.clip(np.minimum.reduce([Y, X, 383 - Y, 383 - X]) - 20, 0, 40) * (GRAVEL / 40),
    "a line": NOISE[0],
    "text": data.text(),
    "page": data.page(),
    "coins": data.coins(),
    "camera": data.camera(),
    "cell": data.cell(),
}


@pytest.mark.parametrize("name", ALL_SPECIMEN)
def test_a_specimen_loses_no_pixel(name):
    found = find_specimen(ALL_SPECIMEN[name])
    assert not found.left_out
    assert found.mask().all()


def test_a_huge_image_is_read_only_at_its_corners():
    shape, tile, areas = (100_000, 80_000), np.vstack([np.tile(GRAVEL, (3, 1)), bar()]), []

    def read(window):
        rows, columns = (np.arange(axis.start, axis.stop) for axis in window)
        areas.append(len(rows) * len(columns))
        rows = np.where(rows < shape[0] - 43, rows % SIDE, rows - shape[0])
        return nt.prepare(tile[np.ix_(rows, columns % SIDE)])

    found = scan_specimen(read, shape)
    assert found.box == box(0, shape[0] - 43, 0, shape[1])
    assert sum(areas) < 0.003 * np.prod(shape)
    assert found.mask(box(shape[0] - 44, shape[0] - 42, 0, 1)).tolist() == [[True], [False]]


def test_a_mask_replaces_the_default():
    image = np.vstack([GRAVEL, bar()])
    assert prepare_specimen(image).valid.sum() == GRAVEL.size
    assert prepare_specimen(nt.prepare(image)).valid.sum() == GRAVEL.size
    assert prepare_specimen(image, mask=True).valid is None
    assert prepare_specimen(nt.prepare(image, mask=True)).valid is None
    assert prepare_specimen(image, mask=np.ones(image.shape)).valid is None


def test_the_tree_and_the_sieve_leave_nothing_out():
    image = np.vstack([GRAVEL, bar()])
    assert nt.tree_of_shapes(image).valid is None
    assert nt.sieve(image, scales=[4]).valid is None
