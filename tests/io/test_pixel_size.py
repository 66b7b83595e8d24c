import numpy as np
import pytest
import tifffile

from napari_texture._core.units import PixelSize
from napari_texture.batch import open_image, read_pixel_size


def imagej(per_unit, **metadata):
    return {"imagej": True, "resolution": per_unit, "metadata": metadata}


def vendor(code, *lines):
    text = "\r\n".join(lines).encode("cp1252")
    return {"resolution": (72, 72), "extratags": [(code, "s", 0, text, True)]}


def ome(**metadata):
    return {"ome": True, "metadata": metadata}


def gatan(unit):
    units = [(code, "s", 0, unit, True) for code in (65003, 65004)]
    return {"extratags": [*units, (65009, "d", 1, 0.25, True), (65010, "d", 1, 0.5, True)]}


def tvips():
    first, second = (
        np.zeros((), header)
        for header in (tifffile.TIFF.TVIPS_HEADER_V1, tifffile.TIFF.TVIPS_HEADER_V2)
    )
    first["Version"], second["Magic"] = 2, 0xAAAAAAAA
    second["PixelSizeX"], second["PixelSizeY"], second["PhysicalPixelSizeX"] = 0.25, 0.5, 15600
    header = first.tobytes() + second.tobytes()
    return {"extratags": [(37706, "B", len(header), header, True)]}


FILES = {
    "imagej": (imagej((4, 2), unit="micron", spacing=3), {"Z": 3, "Y": 0.5, "X": 0.25}, "µm"),
    "escaped": (imagej((2, 2), unit="\\u00B5m"), {"Y": 0.5, "X": 0.5}, "µm"),
    "z unit": (imagej((1, 1), unit="nm", zunit="um", spacing=2), {"Z": 2e3, "Y": 1, "X": 1}, "nm"),
    "a ruler": (imagej((100, 100), unit="cm"), {"Y": 0.01, "X": 0.01}, "cm"),
    "ome": (ome(PhysicalSizeX=0.3, PhysicalSizeY=0.4), {"Y": 0.4, "X": 0.3}, "µm"),
    "mixed units": (
        ome(PhysicalSizeX=5, PhysicalSizeXUnit="nm", PhysicalSizeZ=0.05),
        {"Z": 50, "Y": 5, "X": 5},
        "nm",
    ),
    "fei": (
        vendor(34682, "[Scan]", "PixelWidth=4.6e-009", "PixelHeight=5e-009"),
        {"Y": 5, "X": 4.6},
        "nm",
    ),
    "zeiss": (
        vendor(34118, "0", "AP_IMAGE_PIXEL_SIZE", "Image Pixel Size = 1.5 µm"),
        {"Y": 1.5, "X": 1.5},
        "µm",
    ),
    "200 dpi, typed": (imagej((1 / 127,) * 2, unit="um"), {"Y": 127, "X": 127}, "µm"),
    "400 dpi, stated": (ome(PhysicalSizeX=63.5), {"Y": 63.5, "X": 63.5}, "µm"),
    "300 dpi, rounded": (ome(PhysicalSizeX=84.67), {"Y": 84.67, "X": 84.67}, "µm"),
    "400 dpi, by a microscope": (
        vendor(34682, "[Scan]", "PixelWidth=6.35e-005"),
        {"Y": 63.5, "X": 63.5},
        "µm",
    ),
    "dots a centimetre, with unit=um": (
        imagej((20000, 40000), unit="um") | {"resolutionunit": "CENTIMETER"},
        {"Y": 0.25, "X": 0.5},
        "µm",
    ),
    "fei navigation": (
        vendor(34682, "[IRBeam]", "HFW=0.2048", "[Image]", "ResolutionX=2048"),
        {"Y": 100, "X": 100},
        "µm",
    ),
    "gatan": (gatan("nm"), {"Y": 0.5, "X": 0.25}, "nm"),
    "tvips": (tvips(), {"Y": 0.5, "X": 0.25}, "nm"),
    "older zeiss": (
        vendor(34118, "0", "AP_PIXEL_SIZE", "Pixel Size = 26 nm"),
        {"Y": 13, "X": 13},
        "nm",
    ),
}
UNCALIBRATED = {
    "plain": {},
    "72 dpi": {"resolution": (72, 72), "resolutionunit": "INCH"},
    "dots a centimetre": {"resolution": (118, 118), "resolutionunit": "CENTIMETER"},
    "imagej pixels": imagej((1, 1), unit="pixel"),
    "imagej without unit": imagej((72, 72)),
    "300 dpi through imagej": imagej((300, 300), unit="inch"),
    "72 dpi through bio-formats": ome(PhysicalSizeX=352.7778, PhysicalSizeY=352.7778),
    "300 dpi in centimetres": imagej((118.11, 118.11), unit="cm"),
    "1 dpi through bio-formats": ome(PhysicalSizeX=25400),
    "diffraction": gatan("1/nm"),
    "zero": ome(PhysicalSizeX=0),
    "fei camera": vendor(34682, "[Scan]", "PixelWidth="),
}


@pytest.mark.parametrize("name", FILES)
def test_a_stated_size(tmp_path, name):
    options, sizes, unit = FILES[name]
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 2048), np.uint8), **options)
    assert read_pixel_size(tmp_path / "a.tif") == PixelSize(sizes, unit)
    assert open_image(tmp_path / "a.tif").read().spacing == (sizes["Y"], sizes["X"])


@pytest.mark.parametrize("name", UNCALIBRATED)
def test_what_is_no_pixel_size(tmp_path, name):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 8), np.uint8), **UNCALIBRATED[name])
    assert read_pixel_size(tmp_path / "a.tif") is None


def test_a_file_that_cannot_be_read_has_no_size(tmp_path):
    assert read_pixel_size(tmp_path / "absent.tif") is None


@pytest.mark.parametrize("text", ["0.5um", " 0.5 µm ", ".5 microns", "5e-1um/px", "0.5 X 0.5 um"])
def test_a_typed_size(text):
    assert PixelSize.parse(text) == PixelSize({"Y": 0.5, "X": 0.5}, "µm")


@pytest.mark.parametrize("text", ["0.5", "0,5um", "0um", "-1x2um", "72dpi", "1x1x1x1nm", "um", ""])
def test_a_doubtful_size_is_refused(text):
    with pytest.raises(ValueError, match=r"Write it as 0\.5um"):
        PixelSize.parse(text)
