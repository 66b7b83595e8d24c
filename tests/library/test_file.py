import errno
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from napari_texture.library.collection import Library
from napari_texture.recognition import descriptors

FORMAT_1 = Path(__file__).with_name("format-1.texlib")


def pattern(*shape):
    return (np.arange(np.prod(shape)) ** 2 % 251).reshape(shape)


def format_1_library():
    """What format-1.texlib holds. That file is never written again: it stands for users' files."""
    library = Library()
    library.add(pattern(12, 13).astype(np.uint8), "bark")
    colour = pattern(12, 13, 3).astype(np.uint16) * 16
    options = {"channel_axis": -1, "spacing": (0.5, 0.25), "unit": "µm", "source": "岩/1.tif"}
    library.add_labels(colour, 1 + np.tri(12, 13), {1: "花崗岩", 2: "bark"}, **options)
    library.add(np.where(np.eye(12, 13), np.nan, pattern(12, 13)).astype(np.float32), "=A1")
    wide = pattern(2, 900).astype(np.int16)
    library.add(wide, "bark", np.indices(wide.shape)[1] // 10 == 40, source="strip")
    return library


def assert_same(library, other):
    assert library.classes == other.classes
    for one, two in zip(library.examples, other.examples, strict=True):
        for name in ("name", "source", "spacing", "unit", "grey_range", "channel_ranges"):
            assert getattr(one, name) == getattr(two, name)
        for a, b in zip(one.crops, two.crops, strict=True):
            assert a.origin == b.origin
            np.testing.assert_array_equal(a.image.channels, b.image.channels, strict=True)
            np.testing.assert_array_equal(a.image.valid, b.image.valid, strict=True)
            np.testing.assert_array_equal(a.mask, b.mask, strict=True)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "rocks.texlib"
    format_1_library().save(path)
    return path


def repack(path, members=None, edit=lambda manifest: None, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(content["library.json"])
    edit(manifest)
    content |= {"library.json": json.dumps(manifest), **(members or {})}
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        for name, data in content.items():
            if data is not None:
                archive.writestr(name, data)


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def test_a_file_of_format_1_still_opens_and_classifies():
    library = Library.load(FORMAT_1)
    assert_same(library, format_1_library())
    assert library.classes == ["bark", "花崗岩", "=A1"]
    assert library.examples[-1].crops[0].origin == (0, 304)
    assert library.classify(pattern(12, 13)).neighbours[0].distance == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "i4", "u8", "f2", "f8"])
def test_volumes_of_any_type_come_back_exactly(tmp_path, dtype):
    library = Library()
    library.add(pattern(5, 6, 7).astype(dtype).T, "a", pattern(7, 6, 5) > 99, spacing=(3, 1, 1))
    library.save(tmp_path / "no suffix")
    assert [file.name for file in tmp_path.iterdir()] == ["no suffix"]
    loaded = Library.load(tmp_path / "no suffix")
    assert_same(loaded, library)
    assert loaded.digest == library.digest


def test_names_in_any_script_survive(tmp_path):
    names = ["песчаник", "حجر", "🪨", "../a/b", 'x\n"y" ', "A", "a", "e\u0301", "latin-1 \udce9"]
    library = Library()
    for name in names:
        library.add(pattern(8, 8), name, source=name)
    library.save(tmp_path / "石.texlib")
    assert_same(Library.load(tmp_path / "石.texlib"), library)
    assert library.classes == names


def test_an_empty_library_is_saved_too(path):
    Library().save(path)
    assert len(Library.load(path)) == 0


def test_changes_count_as_unsaved_until_they_are_saved(path):
    library = Library.load(path)
    assert not library.modified
    library.rename("bark", "cork")
    assert library.modified
    library.save(path)
    assert not library.modified


def test_shared_pixels_are_stored_and_loaded_once(path):
    examples = Library.load(path).examples
    assert examples[1].crops[0].image is examples[2].crops[0].image


def test_descriptors_come_from_the_file_only_while_the_method_is_the_same(path, monkeypatch):
    for saved, fresh in zip(Library.load(path).examples, format_1_library().examples, strict=True):
        np.testing.assert_array_equal(saved.crops[0].described[1], fresh.crops[0].describe())
    monkeypatch.setattr(descriptors, "DESCRIPTOR_VERSION", "improved")
    assert all(example.crops[0].described is None for example in Library.load(path).examples)


@pytest.mark.parametrize("cache", [None, b"junk", npy(np.zeros((2, 3), np.float32))])
def test_a_damaged_cache_costs_no_example(path, cache):
    repack(path, {"cache/descriptors.npy": cache})
    library = Library.load(path)
    assert_same(library, format_1_library())
    assert library.examples[0].crops[0].described is None


def test_unknown_keys_and_members_are_passed_over(path):
    repack(path, {"notes.txt": "hello"}, lambda manifest: manifest["examples"][0].update(x=1))
    assert_same(Library.load(path), format_1_library())


def test_a_full_disk_leaves_the_old_file_whole_and_the_changes_unsaved(path, monkeypatch):
    def fill(stream, array, **options):
        stream.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    before, library = path.read_bytes(), Library.load(path)
    library.remove_class("bark")
    monkeypatch.setattr(np, "save", fill)
    with pytest.raises(OSError, match="No space"):
        library.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
    assert library.modified


def test_the_old_file_is_whole_at_every_moment_of_saving(path):
    before, seen = path.read_bytes(), []
    library = Library.load(path)
    library.rename("bark", "cork")
    library.save(path, progress=lambda _: seen.append(path.read_bytes()))
    assert set(seen) == {before} != {path.read_bytes()}


def first_example(**changes):
    return lambda path: repack(path, edit=lambda m: m["examples"][0].update(changes))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:2]), "cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:-30]), "cut short"),
        (lambda path: path.write_text("file,label\n"), "not a texture library"),
        (lambda path: repack(path, {"library.json": None}), "not a texture library"),
        (lambda path: repack(path, {"library.json": "[1]"}), "not a texture library"),
        (lambda path: repack(path, {"library.json": "{"}), "damaged"),
        (lambda path: repack(path, edit=lambda m: m.update(version=2, classes=0)), "newer"),
        (lambda path: repack(path, edit=lambda m: m.pop("version")), "no format version"),
        (lambda path: repack(path, edit=lambda m: m["classes"].pop()), "classes"),
        (lambda path: repack(path, {"arrays/0.npy": None}), "arrays/0.npy"),
        (lambda path: repack(path, {"arrays/0.npy": npy(np.array([{}]))}), "Object arrays"),
        (lambda path: repack(path, {"arrays/2.npy": npy(np.ones((3, 3), "u1"))}), "does not fit"),
        (lambda path: repack(path, {"zeros": bytes(2**27)}), "would unpack to"),
        (lambda path: repack(path, method=zipfile.ZIP_BZIP2), "other than deflate"),
        (first_example(crops=[]), "crops"),
        (first_example(spacing=[0, 1]), "spacing"),
        (first_example(channel_ranges=[]), "axes"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(path, spoil, cause):
    spoil(path)
    with pytest.raises(ValueError, match=f"rocks.texlib .*{cause}"):
        Library.load(path)


def test_no_changed_byte_gives_other_examples_or_an_unexplained_error(tmp_path):
    whole, expected = FORMAT_1.read_bytes(), format_1_library()
    path, rng, refusals = tmp_path / "rocks.texlib", np.random.default_rng(0), []
    for position in rng.integers(len(whole), size=300):
        spoilt = bytearray(whole)
        spoilt[position] ^= int(rng.integers(1, 256))
        path.write_bytes(spoilt)
        try:
            assert_same(Library.load(path), expected)
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) > 100
    assert all(refusal.startswith(str(path)) for refusal in refusals)


def as_first_written(path):
    """Take out the keys that the first files of format 1 lack."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["library.json"]) | {"cache": None}
    for entry in manifest["examples"]:
        del entry["rgb"], entry["channel_names"], entry["masked"]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"library.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)
    return Library.load(path)


@pytest.mark.parametrize(("fourth", "rgb"), [(255, True), (pattern(60, 60), False), ("dot", False)])
def test_an_early_files_fourth_channel_is_alpha_only_if_constant(tmp_path, fourth, rgb):
    image = pattern(60, 60, 4).astype(np.uint8)
    image[..., 3] = np.arange(3600).reshape(60, 60) == 99 if isinstance(fourth, str) else fourth
    library = Library()
    library.add(image, "a", channel_axis=-1, rgb=False)
    library.save(tmp_path / "a.texlib", describe=False)
    early = as_first_written(tmp_path / "a.texlib")
    assert (early.examples[0].rgb, early.examples[0].n_channels) == (rgb, 3 if rgb else 4)
    assert early.classify(image, channel_axis=-1).best == "a"


def test_an_early_files_example_is_described_without_its_frame_as_a_query_is(tmp_path):
    framed = np.pad(np.random.default_rng(0).normal(100, 10, (90, 90)), 8)
    library = Library()
    library.add(framed, "a", mask=True)
    library.save(tmp_path / "a.texlib", describe=False)
    kept = Library.load(tmp_path / "a.texlib").examples[0].crops[0].describe()
    np.testing.assert_array_equal(kept, descriptors.describe(framed, mask=True))
    early = as_first_written(tmp_path / "a.texlib").examples[0].crops[0].describe()
    np.testing.assert_array_equal(early, descriptors.describe(framed))


def test_saving_keeps_what_another_program_added(path):
    one, other = Library.load(path), Library.load(path)
    other.add(pattern(9, 9), "theirs")
    other.save(path)
    one.remove_class("bark")
    for name in ("ours", "ours too"):
        one.add(pattern(8, 8), name)
        one.save(path)
    assert Library.load(path).classes == ["花崗岩", "=A1", "ours", "ours too", "theirs"]


def test_saving_does_not_undo_another_programs_renaming(path):
    one, other = Library.load(path), Library.load(path)
    other.rename("bark", "cork")
    other.save(path)
    one.add(pattern(8, 8), "ours")
    with pytest.raises(ValueError, match="Save under another name"):
        one.save(path)
    assert one.modified
    assert_same(Library.load(path), other)
