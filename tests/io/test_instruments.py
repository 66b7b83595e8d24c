"""Files laid out as instruments write them."""

import pickle
import struct
import sys

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from napari_texture.io import list_images, open_image, read_pixel_size
from tests.io.material import save_fei, save_in_parts

RNG = np.random.default_rng(0)
RGB = RNG.integers(256, size=(40, 56, 3), dtype=np.uint8)
DEEP = RNG.integers(4096, size=(3, 2, 40, 56), dtype=np.uint16)


@pytest.mark.parametrize(("scanned", "bar"), [(33, 7), (40, 0), (80, 0)])
def test_the_data_bar_that_fei_states(tmp_path, scanned, bar):
    assert open_image(save_fei(tmp_path / "a.tif", RGB[..., 0], scanned)).data_bar == bar


def test_olympus_sis_gives_the_measured_values_and_not_their_copy_for_display(tmp_path):
    path, blank = tmp_path / "a.tif", b"SIS0".ljust(200, b"\0")
    with tifffile.TiffWriter(path) as writer:
        writer.write(RGB, metadata=None)
        writer.write(DEEP[0, 0], metadata=None, extratags=[(33560, "B", 200, blank, True)])
    content = path.read_bytes()
    header = struct.pack("<4s54xHhhI", b"SIS0", 1, 1, 0, content.index(blank) + 68)
    header += struct.pack("<10xhdd", -9, 0.25, 0.5)
    path.write_bytes(content.replace(blank, header.ljust(200, b"\0")))
    file = open_image(path)
    assert (file.spacing, file.unit) == ((0.5, 0.25), "nm")
    assert_array_equal(file.read().grey, DEEP[0, 0])


def test_an_aperio_slide_with_a_thumbnail_as_large_as_itself(tmp_path):
    options = {"description": "Aperio Image Library\r\n|AppMag = 20|MPP = 0.499", "metadata": None}
    with tifffile.TiffWriter(tmp_path / "a.svs") as writer:
        writer.write(RGB, tile=(16, 16), **options)
        writer.write(RGB[::-1], **options)
    file = open_image(tmp_path / "a.svs")
    assert (file.axes, file.spacing, file.rgb) == ("YX", (0.499, 0.499), True)


def test_a_leica_slide_without_its_overview(tmp_path):
    images = "".join(
        f'<image name="{ifd}"><pixels><dimension r="0" ifd="{ifd}"/></pixels>'
        f'<view sizeX="{side}" sizeY="{side}"/></image>'
        for ifd, side in enumerate([900, 28])
    )
    xml = f'<scn><collection sizeX="900" sizeY="900">{images}</collection></scn>'
    options = {"metadata": None, "tile": (16, 16), "resolutionunit": "CENTIMETER"}
    with tifffile.TiffWriter(tmp_path / "a.scn") as writer:
        writer.write(np.tile(RGB, (2, 2, 1)), description=xml, resolution=(600, 600), **options)
        writer.write(RGB, resolution=(20000, 20000), **options)
    file = open_image(tmp_path / "a.scn")
    assert (file.shape, file.spacing, file.rgb) == ((40, 56), (0.5, 0.5), True)


def test_folders_count_slides_and_instrument_files(tmp_path):
    for suffix in ("ndpi", "QPTIFF", "scn", "czi", "nd2", "lif"):
        (tmp_path / f"a.{suffix}").touch()
    assert len(list_images(tmp_path).images) == 6


def test_an_image_in_three_files_is_listed_once_and_needs_them_all(tmp_path):
    paths = save_in_parts(tmp_path, np.moveaxis(RGB, 2, 0))
    assert list_images(tmp_path) == ([paths[0]], 0)
    assert_array_equal(open_image(paths[1]).read((2,)).grey, RGB[..., 2])
    paths[2].unlink()
    with pytest.raises(ValueError, match="planes are missing"):
        open_image(paths[0])


def test_a_renamed_copy_is_an_image_of_its_own(tmp_path):
    (path,) = save_in_parts(tmp_path, RGB[np.newaxis, ..., 0])
    (tmp_path / "copy.ome.tif").write_bytes(path.read_bytes())
    assert len(list_images(tmp_path).images) == 2


def test_without_bioio_the_message_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "bioio", None)
    (tmp_path / "a.ND2").write_bytes(b"\xda\xce\xbe\x0a")
    with pytest.raises(ValueError, match="pip install bioio bioio-nd2"):
        open_image(tmp_path / "a.ND2")


def create_czi(path):
    pytest.importorskip("bioio_czi")
    return pytest.importorskip("pylibCZIrw.czi").create_czi(str(path))


def test_a_czi_stack(tmp_path):
    with create_czi(tmp_path / "a.czi") as czi:
        for z, c in np.ndindex(DEEP.shape[:2]):
            czi.write(DEEP[z, c], plane={"Z": z, "C": c})
        sizes = {"scale_x": 2.5e-7, "scale_y": 5e-7, "scale_z": 2e-6}
        czi.write_metadata(channel_names={0: "DAPI", 1: "GFP"}, **sizes)
    file = pickle.loads(pickle.dumps(open_image(tmp_path / "a.czi")))
    assert (file.axes, file.channel_names, file.rgb) == ("ZYX", ("DAPI", "GFP"), False)
    assert (file.spacing, read_pixel_size(tmp_path / "a.czi").unit) == ((2, 0.5, 0.25), "µm")
    assert_array_equal(file.read().channels, DEEP.swapaxes(0, 1))
    assert_array_equal(file.read(np.s_[1, 5:9]).channels, DEEP[1, :, 5:9])


def test_a_czi_in_colour(tmp_path):
    with create_czi(tmp_path / "a.czi") as czi:
        czi.write(RGB[..., ::-1].copy())  # as Bgr24
    image = open_image(tmp_path / "a.czi").read()
    assert image.rgb
    assert_array_equal(image.channels, np.moveaxis(RGB, 2, 0))


def save_lif(path, *stacks):
    pytest.importorskip("bioio_lif")
    elements, blocks = "", b""
    for n, data in enumerate(map(np.ascontiguousarray, stacks)):
        axes = zip((3, 2, 1), data.shape, (2e-6, 5e-7, 5e-7), data.strides, strict=True)
        dimensions = "".join(
            f'<DimensionDescription DimID="{number}" NumberOfElements="{count}" Origin="0" '
            f'Length="{(count - 1) * size}" Unit="m" BitInc="0" BytesInc="{stride}"/>'
            for number, count, size, stride in axes
        )
        elements += (
            f'<Element Name="{n}" UniqueID="{n}"><Data><Image><ImageDescription><Channels>'
            '<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" Max="65535" '
            'NameOfMeasuredQuantity="" Unit="" LUTName="Green" IsLUTInverted="0" BytesInc="0" '
            f'BitInc="0"/></Channels><Dimensions>{dimensions}</Dimensions></ImageDescription>'
            f'</Image></Data><Memory Size="{data.nbytes}" MemoryBlockID="MemBlock_{n}"/></Element>'
        )
        blocks += struct.pack("<IIBQBI", 0x70, 34, 0x2A, data.nbytes, 0x2A, 10)
        blocks += f"MemBlock_{n}".encode("utf-16-le") + data.tobytes()
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="a"><Data><Experiment/></Data>'
        f"<Children>{elements}</Children></Element></LMSDataContainerHeader>"
    )
    header = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml))
    path.write_bytes(header + xml.encode("utf-16-le") + blocks)
    return path


def test_lif_scenes_of_one_shape_are_a_stack(tmp_path):
    file = open_image(save_lif(tmp_path / "a.lif", DEEP[:, 0], DEEP[:, 1]))
    assert (file.axes, file.spacing) == ("RZYX", pytest.approx((1, 2, 0.5, 0.5)))
    assert_array_equal(file.read().grey, DEEP.swapaxes(0, 1))


def test_one_of_different_lif_scenes_must_be_chosen(tmp_path):
    path = save_lif(tmp_path / "a.lif", DEEP[:, 0], DEEP[:, 1, :30])
    with pytest.raises(ValueError, match="--series"):
        open_image(path)
    assert_array_equal(open_image(path, series=1).read().grey, DEEP[:, 1, :30])


@pytest.mark.parametrize("suffix", ["czi", "nd2", "lif"])
def test_a_damaged_instrument_file_is_refused(tmp_path, suffix):
    pytest.importorskip(f"bioio_{suffix}")
    (tmp_path / f"a.{suffix}").write_bytes(b"not an image" * 99)
    with pytest.raises(ValueError, match="cannot be read"):
        open_image(tmp_path / f"a.{suffix}")
