import pytest

from napari_texture.io.folders import gather_images, list_classes, list_images


@pytest.fixture
def folder(tmp_path):
    for name in [
        *("bark/b.PNG", "bark/a.tif", "bark/more/c.jpg", "砂/d[1].png", "砂/e.zarr/zarr.json"),
        *("bark/.DS_Store", "bark/._a.tif", "bark/Thumbs.db", "notes.txt", "__MACOSX/bark/a.tif"),
        *("empty/notes.txt", "loose.png"),
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def names(paths):
    return [path.name for path in paths]


def test_strays_are_passed_over_and_counted(folder):
    images, strays = list_images(folder)
    assert names(images) == ["a.tif", "b.PNG", "c.jpg", "loose.png", "d[1].png", "e.zarr"]
    assert strays == 6


def test_a_subfolder_is_a_class(folder):
    classes, strays, notes = list_classes(folder)
    assert {name: len(paths) for name, paths in classes.items()} == {"bark": 3, "砂": 2}
    assert strays == 7
    assert notes == [f"{folder / 'loose.png'} is passed over: it is in no class's subfolder."]
    with pytest.raises(ValueError, match="subfolder"):
        list_classes(folder / "砂")


def test_files_folders_and_wildcards_name_each_image_once(folder):
    given = [
        folder / "砂" / "d[1].png",
        folder / "*" / "*.tif",
        folder / "砂",
        folder / "absent.png",
    ]
    assert names(gather_images(given).images) == ["d[1].png", "a.tif", "e.zarr", "absent.png"]
    with pytest.raises(ValueError, match="No image"):
        gather_images(folder / "empty")
