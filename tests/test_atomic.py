import pytest

from napari_texture.atomic import atomic_path


def write(path, text, error=None):
    with atomic_path(path) as temporary:
        temporary.write_text(text)
        if error:
            raise error


@pytest.mark.parametrize("error", [OSError("No space left"), KeyboardInterrupt()])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, error):
    path = tmp_path / "old.txt"
    write(path, "old")
    with pytest.raises(type(error)):
        write(path, "new", error)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_is_written_through_a_link_and_keeps_its_permissions(tmp_path):
    path, link = tmp_path / "file", tmp_path / "link"
    write(path, "old")
    path.chmod(0o640)
    mode = path.stat().st_mode
    try:
        link.symlink_to(path)
    except OSError:
        pytest.skip("this account may not make links")
    write(link, "new")
    assert (path.read_text(), path.stat().st_mode, link.is_symlink()) == ("new", mode, True)


def test_a_folder_replaces_a_folder_but_a_file_does_not(tmp_path):
    path = tmp_path / "folder"
    for name in ("first", "second"):
        with atomic_path(path) as temporary:
            temporary.mkdir()
            (temporary / name).touch()
    with pytest.raises(OSError, match="folder"):
        write(path, "text")
    assert [entry.name for entry in path.iterdir()] == ["second"]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent does not exist"):
        write(tmp_path / "absent" / "file", "text")
