import pickle

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal

from napari_texture.io.reading import open_image, open_labels

RNG = np.random.default_rng(0)
GREY = RNG.integers(256, size=(40, 56), dtype=np.uint8)
RGB = RNG.integers(256, size=(40, 56, 3), dtype=np.uint8)
DEEP, DEEP_RGB = GREY * np.uint16(15), RGB * np.uint16(15)
PALETTE = RNG.integers(256, size=(256, 3), dtype=np.uint8)
GREYS = np.repeat(np.arange(256, dtype=np.uint8)[::-1, None], 3, axis=1)
STACK = RNG.integers(256, size=(5, 40, 56), dtype=np.uint8)


def pillow(array, mode=None, palette=None, **options):
    def save(path):
        picture = PIL.Image.fromarray(array)
        if palette is not None:
            picture.putpalette(palette.tobytes())
        (picture.convert(mode) if mode else picture).save(path, **options)

    return save


def tiff(array, **options):
    return lambda path: tifffile.imwrite(path, array, **options)


def png(array):
    return lambda path: path.write_bytes(imagecodecs.png_encode(array))


def with_thumbnail(path):
    with tifffile.TiffWriter(path) as writer:
        writer.write(RGB[:8, :8])
        writer.write(GREY)


def pyramid(path):
    with tifffile.TiffWriter(path, ome=True) as writer:
        writer.write(RGB, subifds=1, tile=(16, 16))
        writer.write(RGB[::2, ::2], subfiletype=1, tile=(16, 16))


PLANES = {
    "upper.PNG": (pillow(GREY), GREY),
    "rgb.bmp": (pillow(RGB), RGB),
    "grey.bmp": (pillow(GREY), GREY),
    "palette.png": (pillow(GREY, palette=PALETTE), PALETTE[GREY]),
    "palette.bmp": (pillow(GREY, palette=PALETTE), PALETTE[GREY]),
    "palette.tif": (pillow(GREY, palette=PALETTE), PALETTE[GREY]),
    "transparent palette.png": (pillow(GREY, palette=PALETTE, transparency=3), PALETTE[GREY]),
    "grey palette.png": (pillow(GREY, palette=GREYS), 255 - GREY),
    "16 bits.png": (png(DEEP), DEEP),
    "16 bits rgb.png": (png(DEEP_RGB), DEEP_RGB),
    "16 bits alpha.png": (png(np.dstack([DEEP, DEEP])), DEEP),
    "1 bit.png": (pillow(GREY > 99), GREY > 99),
    "fax.tif": (pillow(GREY > 99, compression="group4"), GREY > 99),
    "mask.tif": (tiff(GREY > 99), GREY > 99),
    "alpha.png": (pillow(GREY, "LA"), GREY),
    "alpha.tif": (pillow(GREY, "LA"), GREY),
    "rgba.png": (pillow(RGB, "RGBA"), RGB),
    "rgba.tif": (pillow(RGB, "RGBA"), RGB),
    "cmyk.tif": (pillow(RGB, "CMYK"), RGB),
    "lzw.TIFF": (pillow(RGB, compression="tiff_lzw"), RGB),
    "packbits.tif": (pillow(GREY, compression="packbits"), GREY),
    "tiled.tif": (tiff(DEEP, tile=(16, 16), compression="zstd", bigtiff=True), DEEP),
    "big-endian.tif": (tiff(DEEP, byteorder=">"), DEEP),
    "float.tif": (tiff(GREY / 7, compression="zlib", predictor=True), GREY / 7),
    "white.tif": (tiff(255 - GREY, photometric="miniswhite"), GREY),
    "planar.tif": (tiff(np.moveaxis(RGB, 2, 0), photometric="rgb", planarconfig="separate"), RGB),
    "channels.tif": (tiff(np.moveaxis(RGB, 2, 0), imagej=True, metadata={"axes": "CYX"}), RGB),
    "lut.tif": (tiff(GREY, imagej=True, colormap=PALETTE.T * np.uint16(256)), GREY),
    "one row.tif": (tiff(GREY[:1]), GREY[:1]),
    "one column.tif": (tiff(GREY[:, :1]), GREY[:, :1]),
    "thumbnail.tif": (with_thumbnail, GREY),
    "pyramid.ome.tif": (pyramid, RGB),
    "really a tiff.png": (tiff(GREY), GREY),
    "really a png.tif": (png(GREY), GREY),
}


@pytest.mark.parametrize("name", PLANES)
def test_a_plane_as_users_save_it(tmp_path, name):
    save, expected = PLANES[name]
    save(tmp_path / name)
    file = pickle.loads(pickle.dumps(open_image(tmp_path / name)))
    channels = np.moveaxis(np.atleast_3d(expected), 2, 0)
    assert (file.axes, file.shape, file.unit) == ("YX", expected.shape[:2], None)
    assert_array_equal(file.read().channels, channels, strict=True)
    assert_array_equal(file.read(np.s_[0:20, 0:33]).channels, channels[:, :20, :33], strict=True)
    assert_array_equal(file.to_dask().compute(), channels, strict=True)
    assert (file.n_channels, file.dtype) == (len(channels), channels.dtype)
    assert file.read().rgb == (expected.ndim == 3 and name != "channels.tif")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("cmyk.JPG", lambda image: pillow(image, "CMYK", quality=95)),
        ("progressive.jpeg", lambda image: pillow(image, progressive=True, quality=95)),
        ("ycbcr.tif", lambda image: tiff(image, compression="jpeg")),
    ],
)
def test_lossy_colours(tmp_path, name, save):
    colour = np.full((32, 32, 3), (200, 90, 30), np.uint8)
    save(colour)(tmp_path / name)
    assert_allclose(open_image(tmp_path / name).read().channels.T, colour, atol=3)


@pytest.mark.parametrize("mode", ["LAB", "YCbCr"])
def test_colours_that_would_be_taken_for_rgb_are_refused(tmp_path, mode):
    pillow(RGB, mode)(tmp_path / "a.tif")
    with pytest.raises(ValueError, match="Save it as RGB"):
        open_image(tmp_path / "a.tif")


def test_a_turned_photograph_lies_as_in_napari_and_remembers_its_turn(tmp_path):
    exif = PIL.Image.Exif()
    exif[PIL.ExifTags.Base.Orientation] = 6
    pillow(RGB, exif=exif)(tmp_path / "phone.jpg")
    file = open_image(tmp_path / "phone.jpg")
    assert (file.shape, file.orientation) == (GREY.shape, 6)


def test_pillows_limit_on_size_does_not_apply(tmp_path, monkeypatch):
    pillow(GREY)(tmp_path / "large.png")
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", 10)
    assert_array_equal(open_image(tmp_path / "large.png").read().grey, GREY)


@pytest.mark.parametrize("name", ["labels.png", "labels.tif"])
def test_labels_are_the_indices_of_a_palette(tmp_path, name):
    pillow(GREY % 4, palette=PALETTE)(tmp_path / name)
    assert_array_equal(open_labels(tmp_path / name).read().grey, GREY % 4)


@pytest.mark.parametrize(
    "options", [{"imagej": True}, {"ome": True}, {"ome": True, "compression": "lzw"}]
)
def test_a_hyperstack(tmp_path, options):
    data = RNG.integers(4096, size=(2, 3, 4, 20, 24), dtype=np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", data, metadata={"axes": "TZCYX"}, **options)
    file = open_image(tmp_path / "a.tif")
    assert (file.axes, file.shape) == ("TZYX", (2, 3, 20, 24))
    assert_array_equal(file.read().channels, np.moveaxis(data, 2, 0))
    assert_array_equal(file.read((1, 2)).channels, data[1, 2])
    assert_array_equal(file.read((1,)).channels, np.moveaxis(data[1], 1, 0))
    assert_array_equal(file.to_dask()[3, 1, ::2, 5:].compute(), data[1, ::2, 3, 5:])


@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.parametrize("kind", ["ome", "imagej", "plain"])
def test_fluorescence_channels_are_all_kept_and_weighted_alike(tmp_path, count, kind):
    data, names = STACK[:count].astype(np.float32), ("DAPI", "GFP", "Cy3", "647")[:count]
    data[-1] = 7
    options = {
        "ome": {"ome": True, "metadata": {"axes": "CYX", "Channel": {"Name": names}}},
        "imagej": {"imagej": True, "metadata": {"axes": "CYX", "Labels": names}},
        "plain": {"photometric": "minisblack", "planarconfig": "separate"},
    }
    tifffile.imwrite(tmp_path / "a.tif", data, **options[kind])
    image = open_image(tmp_path / "a.tif").read()
    assert (image.rgb, image.channel_names) == (False, None if kind == "plain" else names)
    assert_allclose(image.grey, data.mean(axis=0), atol=1e-4)


@pytest.mark.parametrize(
    "labels", [["c:1/2 - a", "c:2/2 - a"], ["a1.tif", "a2.tif"], ["Ch1", "Ch2"], ["GFP", "gfp"]]
)
def test_what_names_no_channel(tmp_path, labels):
    metadata = {"axes": "CYX", "Labels": labels}
    tifffile.imwrite(tmp_path / "a.tif", STACK[:2], imagej=True, metadata=metadata)
    assert open_image(tmp_path / "a.tif").channel_names is None


@pytest.mark.parametrize(
    ("kind", "metadata", "step"),
    [
        ("imagej", {"finterval": 2, "tunit": "min"}, 120),
        ("imagej", {"finterval": 0.5}, 0.5),
        ("ome", {"TimeIncrement": 250, "TimeIncrementUnit": "ms"}, 0.25),
        ("ome", {}, None),
    ],
)
def test_the_time_step(tmp_path, kind, metadata, step):
    tifffile.imwrite(tmp_path / "a.tif", STACK, metadata={"axes": "TYX"} | metadata, **{kind: True})
    assert open_image(tmp_path / "a.tif").time_step == step


def test_the_levels_of_a_pyramid(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=True) as writer:
        writer.write(RGB, subifds=1, tile=(16, 16), metadata={"PhysicalSizeX": 0.5})
        writer.write(RGB[::2, ::2], subfiletype=1, tile=(16, 16), compression="zlib")
    fine, coarse = open_image(tmp_path / "a.tif").levels
    assert (fine.spacing, coarse.spacing) == ((0.5, 0.5), (1, 1))
    assert_array_equal(coarse.read().channels, np.moveaxis(RGB[::2, ::2], 2, 0))
    assert_array_equal(coarse.to_dask()[0, 3:9].compute(), RGB[::2, ::2][3:9, :, 0])


@pytest.mark.parametrize(("options", "axes"), [({}, "ZYX"), ({"ome": True}, "RYX")])
def test_series_of_one_shape_are_a_stack(tmp_path, options, axes):
    with tifffile.TiffWriter(tmp_path / "a.tif", **options) as writer:
        for plane in STACK:
            writer.write(plane)
    file = open_image(tmp_path / "a.tif")
    assert file.axes == axes
    assert_array_equal(file.read().grey, STACK)
    assert_array_equal(file.read((3,)).grey, STACK[3])
    assert_array_equal(file.read((slice(1, 3),)).grey, STACK[1:3])


def test_series_of_different_shapes_are_refused(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=True) as writer:
        writer.write(GREY)
        writer.write(GREY[:30])
    with pytest.raises(ValueError, match=r"different images.*\(30, 56\)"):
        open_image(tmp_path / "a.tif")
    assert_array_equal(open_image(tmp_path / "a.tif", series=1).read().grey, GREY[:30])
    with pytest.raises(ValueError, match="no series 2"):
        open_image(tmp_path / "a.tif", series=2)


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr(tmp_path, version):
    group = zarr.create_group(tmp_path / "a.ome.ZARR", zarr_format=version)
    group.create_array("s0", data=STACK[None, None], chunks=(1, 1, 1, 16, 16))
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    scale = [{"type": "scale", "scale": [1, 1, 2, 0.5, 0.25]}]
    ome = {
        "multiscales": [
            {"axes": axes, "datasets": [{"path": "s0", "coordinateTransformations": scale}]}
        ]
    }
    group.update_attributes({"ome": ome} if version == 3 else ome)
    file = open_image(tmp_path / "a.ome.ZARR")
    assert (file.axes, file.spacing, file.unit) == ("ZYX", (2, 0.5, 0.25), "µm")
    assert_array_equal(file.read((2,)).grey, STACK[2])
    assert file.read((2,)).spacing == (0.5, 0.25)


def pages(path):
    first, *others = map(PIL.Image.fromarray, STACK)
    first.save(path, save_all=True, append_images=others, compression="tiff_lzw")


WHOLE = {
    "a.png": pillow(GREY),
    "rgb.png": pillow(RGB),
    "a.jpg": pillow(RGB, quality=100),
    "a.bmp": pillow(GREY),
    "a.tif": tiff(GREY),
    "tiled.tif": tiff(GREY, tile=(16, 16), compression="zlib"),
    "pages.tif": pages,
    "plain.tif": tiff(STACK, metadata=None),
    "imagej.tif": tiff(STACK, imagej=True, metadata={"axes": "ZYX"}),
    "a.ome.tif": tiff(STACK, metadata={"axes": "ZYX"}),
}


@pytest.mark.parametrize("name", WHOLE)
@pytest.mark.parametrize("share", [0, 0.002, 0.3, 0.6, 0.9])
def test_a_cut_file_is_refused(tmp_path, name, share):
    path = tmp_path / name
    WHOLE[name](path)
    assert open_image(path).read().shape[-2:] == GREY.shape
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=r"empty|cut short|cannot be read|not a PNG"):
        open_image(path).read()


def test_a_missing_file_and_a_text_are_refused(tmp_path):
    with pytest.raises(ValueError, match="No such file"):
        open_image(tmp_path / "a.png")
    (tmp_path / "a.png").write_text("<html>")
    with pytest.raises(ValueError, match="not a PNG"):
        open_image(tmp_path / "a.png")
