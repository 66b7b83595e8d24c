import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from napari_texture._core.atomic import atomic_path, locked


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


def test_the_temporary_folder_is_no_more_private_than_any_other(tmp_path):
    (tmp_path / "plain").mkdir()
    with atomic_path(tmp_path / "file") as temporary:
        assert temporary.parent.stat().st_mode == (tmp_path / "plain").stat().st_mode
        temporary.touch()


@pytest.mark.filterwarnings("ignore:Waiting")
def test_a_lock_admits_one_at_a_time_and_leaves_no_file(tmp_path):
    path = tmp_path / "count"
    write(path, "0")

    def count(_):
        with locked(path), locked(path):
            write(path, str(int(path.read_text()) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(40)))
    assert (path.read_text(), list(tmp_path.iterdir())) == ("40", [path])


def test_waiting_is_announced_can_be_cancelled_and_ends_when_the_holder_dies(tmp_path):
    code = (
        "import sys; from napari_texture._core.atomic import locked\n"
        "with locked(sys.argv[1]): print(flush=True); input()"
    )
    command = [sys.executable, "-c", code, tmp_path / "a"]

    def take():
        with locked(tmp_path / "a", lambda _: sys.exit()):
            pass

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.warns(UserWarning, match="Waiting for another run"), pytest.raises(SystemExit):
            take()
        holder.kill()
    take()
    assert not list(tmp_path.iterdir())
