import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

import napari_texture as nt
from napari_texture import batch, samples

DYES = {
    "DAPI": samples.texture("brick")[:96, :96],
    "GFP": samples.texture("grass")[:96, :96] // 3,
    "RFP": samples.texture("gravel")[:96, :96] // 2,
}


def stained(*dyes, names=None, **options):
    stack = np.stack([DYES[dye] for dye in dyes])
    return nt.prepare(stack, channel_axis=0, channel_names=names or dyes, **options)


def bare(count, **options):
    return nt.prepare(np.stack(list(DYES.values())[:count]), channel_axis=0, **options)


def library_of(*images):
    library = nt.Library()
    for number, image in enumerate(images):
        library.add(image, str(number))
    return library


@pytest.mark.parametrize(
    "image",
    [
        stained("GFP", "DAPI"),
        stained("RFP", "GFP", "DAPI"),
        stained("GFP", "DAPI", names=["gfp ", "Dapi"]),
        bare(2),
    ],
)
def test_channels_are_found_by_name_or_else_by_order(image, tmp_path):
    library_of(stained("DAPI", "GFP")).save(tmp_path / "a.texlib")
    library = nt.Library.load(tmp_path / "a.texlib")
    assert_array_equal(library.match_channels(image).channels, stained("DAPI", "GFP").channels)
    assert library.classify(image).neighbours[0].distance == pytest.approx(0, abs=1e-2)


@pytest.mark.parametrize(
    ("example", "image", "cause"),
    [
        (stained("DAPI", "GFP"), stained("DAPI"), "has no GFP"),
        (stained("DAPI", "GFP"), stained("DAPI", "RFP"), "has no GFP"),
        (stained("DAPI", "GFP"), bare(1), "the image has one channel"),
        (stained("DAPI", "GFP", "RFP"), bare(3), "the image is RGB"),
        (bare(2), bare(3), "have 2 unnamed channels"),
        (bare(1), bare(3, rgb=False), "has 3 unnamed channels"),
        (bare(3, rgb=False), bare(1), "the image has one channel"),
    ],
)
def test_other_channels_are_refused(example, image, cause):
    library = library_of(example)
    with pytest.raises(ValueError, match=cause):
        library.classify(image)
    with pytest.raises(ValueError, match=cause):
        library.extend(library_of(image).examples)
    assert len(library) == 1


def test_grey_and_rgb_serve_each_other():
    for example, image in [(bare(1), bare(3)), (bare(3), bare(1))]:
        assert library_of(example).match_channels(image) is image


def test_unnamed_channels_are_weighted_as_the_examples_are(tmp_path):
    library_of(bare(3, rgb=False)).save(tmp_path / "a.texlib")
    assert not nt.Library.load(tmp_path / "a.texlib").match_channels(bare(3)).rgb
    assert library_of(bare(3)).match_channels(stained("DAPI", "GFP", "RFP")).rgb


def test_another_librarys_examples_are_put_in_order():
    library = library_of(stained("DAPI", "GFP"))
    library.extend(library_of(stained("GFP", "DAPI")).examples)
    first, second = library.examples
    assert (second.channel_names, second.channel_ranges) == (("DAPI", "GFP"), first.channel_ranges)
    assert_array_equal(second.crops[0].image.channels, first.crops[0].image.channels)


@pytest.mark.parametrize("tile_size", [None, 64])
def test_files_are_segmented_by_their_channels_names(tmp_path, tile_size):
    truth = 1 + (np.indices((96, 96))[1] > 40)
    noise = np.random.default_rng(0).normal(40, 8, (2, 96, 96))
    both = (noise + 120 * (truth == [[[1]], [[2]]])).clip(0).astype(np.uint8)
    library = nt.Library()
    image = nt.prepare(both, channel_axis=0, channel_names=["DAPI", "GFP"])
    library.add_labels(image, truth, {1: "nuclei", 2: "cytoplasm"})
    for name, dyes in {"swapped": ["GFP", "DAPI"], "other": ["GFP", "Cy5"]}.items():
        metadata = {"axes": "CYX", "Channel": {"Name": dyes}}
        tifffile.imwrite(tmp_path / f"{name}.tif", both[::-1], ome=True, metadata=metadata)
    report = batch.segment_files(tmp_path, tmp_path / "out", library=library, tile_size=tile_size)
    assert np.mean(tifffile.imread(*report.outputs.values()) == truth) > 0.95
    assert "has no DAPI" in report.failures[0].cause
    renamed = batch.Reading(channel_names=["GFP", "DAPI"])
    assert not batch.classify_files(library, tmp_path / "other.tif", reading=renamed).failures
