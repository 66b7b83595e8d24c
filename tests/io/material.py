"""Files as other programs write them."""

import numpy as np
import tifffile
import zarr

_AXES = {"t": {"type": "time", "unit": "minute"}, "c": {"type": "channel"}}


def save_zarr(path, data, axes, scale, shift=None, names=(), version=3, **more):
    group = zarr.create_group(path, zarr_format=version)
    group.create_array("0", data=data)
    steps = [{"type": "scale", "scale": scale}]
    steps += [{"type": "translation", "translation": shift}] if shift else []
    space = {"type": "space", "unit": "micrometer"}
    image = {
        "axes": [{"name": name} | _AXES.get(name, space) for name in axes],
        "datasets": [{"path": "0", "coordinateTransformations": steps}],
    }
    ome = {"multiscales": [image], "omero": {"channels": [{"label": n} for n in names]}, **more}
    group.update_attributes({"ome": ome} if version == 3 else ome)


def add_zarr_labels(path, name, labels, version=3):
    listed = {"labels": [name]}
    attributes = {"ome": listed} if version == 3 else listed
    zarr.create_group(path / "labels", zarr_format=version, attributes=attributes)
    about = {
        "properties": [
            {"label-value": 1, "name": "nucleus"},
            {"label-value": 2, "class": "cytoplasm"},
        ],
        "colors": [{"label-value": 1, "rgba": [255, 0, 16, 255]}],
    }
    more = {"image-label": about}
    save_zarr(path / "labels" / name, labels, "yx", [1, 1], version=version, **more)


def save_in_parts(folder, planes):
    """Write an OME-TIFF with a file for each time point, each of which describes them all."""
    paths = [folder / f"t{t}.ome.tif" for t in range(len(planes))]
    links = "".join(
        f'<TiffData FirstT="{t}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="{path.name}">urn:uuid:{t}</UUID></TiffData>'
        for t, path in enumerate(paths)
    )
    count, height, width = np.shape(planes)
    for t, path in enumerate(paths):
        xml = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{t}"><Image ID="Image:0"><Pixels ID="Pixels:0" Type="uint8" '
            f'DimensionOrder="XYCZT" SizeX="{width}" SizeY="{height}" SizeC="1" SizeZ="1" '
            f'SizeT="{count}"><Channel ID="Channel:0:0" SamplesPerPixel="1"/>{links}'
            "</Pixels></Image></OME>"
        )
        tifffile.imwrite(path, planes[t], description=xml, metadata=None)
    return paths


def save_fei(path, image, scanned_rows):
    text = f"[Image]\r\nResolutionX={image.shape[1]}\r\nResolutionY={scanned_rows}"
    tifffile.imwrite(path, image, extratags=[(34682, "s", 0, text, True)])
    return path
