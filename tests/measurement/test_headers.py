import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import napari_texture as nt

POWERS = {"(µm)": 1, "(µm²)": 2, "(µm³)": 3}


def all_tables(image, size):
    checked = nt.prepare(image, spacing=size)
    found, labels = nt.granulometry(checked), image > image.mean()
    return [
        nt.shape_table(nt.tree_of_shapes(image), size, extra=["perimeter", "edge_strength"]),
        nt.granule_table(nt.sieve(image), size),
        nt.measure_classes(labels, checked),
        nt.measure_pieces(labels, checked),
        found.particles,
        found.summary(),
        found.distribution(),
    ]


@pytest.mark.parametrize("ndim", [2, 3])
def test_every_column_grows_with_the_pixel_as_its_header_says(ndim):
    image = ndimage.gaussian_filter(np.pad(np.full((5, 7, 6)[:ndim], 90.0), 6), 0.8).round()
    for small, large in zip(all_tables(image, 1), all_tables(image, 2), strict=True):
        small, large = (
            nt.with_units(t, "µm", ndim).select_dtypes("number") for t in (small, large)
        )
        assert len(small)
        for name in small:
            power = POWERS.get(name.split()[-1], 0)
            np.testing.assert_allclose(large[name], small[name] * 2**power, atol=1e-9, err_msg=name)


def test_angles_are_anticlockwise_from_the_horizontal_on_the_screen():
    rising = np.pad(np.fliplr(np.eye(5)), 1)
    table = nt.with_units(nt.shape_table(nt.tree_of_shapes(rising)), None)
    assert table.loc[1, ["shape", "area (px²)", "orientation (° from horizontal)"]].tolist() == [
        1,
        5,
        45,
    ]


def test_a_volume_has_volumes_and_surfaces():
    table = pd.DataFrame(columns=["area", "perimeter", "area_fraction"])
    assert list(nt.with_units(table, "nm", 3)) == [
        "volume (nm³)",
        "surface (nm²)",
        "volume_fraction",
    ]
