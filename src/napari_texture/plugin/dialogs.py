"""Questions to the user. Their own text is always shown as text, never as markup."""

import re
from collections.abc import Callable
from pathlib import Path

from napari.utils.history import get_open_history
from qtpy.QtWidgets import QFileDialog, QMessageBox, QWidget

from .controls import plain

Button = QMessageBox.StandardButton

_folder: Path | None = None


def start_beside(path: str | Path) -> None:
    """Open the next file dialog in the folder that holds `path`."""
    global _folder
    _folder = Path(path).absolute().parent


def may_drop(parent: QWidget, title: str, question: str, save: Callable[[], bool]) -> bool:
    """Offer to `save` what is about to go, and return whether it may."""
    buttons = Button.Save | Button.Discard | Button.Cancel
    answer = QMessageBox.question(parent, title, plain(question), buttons, Button.Save)
    return save() if answer == Button.Save else answer == Button.Discard


def save_somewhere(
    parent: QWidget,
    path: Path | None,
    write: Callable[[Path], None],
    ask: Callable[[], Path | None],
) -> bool:
    """Write to `path` or, while that fails, where the user says; return whether it was done."""
    while path is not None:
        try:
            write(path)
        except (OSError, ValueError) as error:
            text = f"{path} could not be saved ({error}). Choose another place."
            QMessageBox.warning(parent, "Not saved", plain(text))
            path = ask()
        else:
            return True
    return False


def confirm(parent: QWidget, title: str, question: str) -> bool:
    """Ask a question whose safe answer is no."""
    buttons = Button.Yes | Button.Cancel
    return (
        QMessageBox.question(parent, title, plain(question), buttons, Button.Cancel) == Button.Yes
    )


def ask_where_to_save(parent: QWidget, title: str, stem: str, **kinds: str) -> Path | None:
    """Ask for a file to write. `kinds` describes each allowed suffix; the first is the usual."""
    filters = {f"{kind} (*.{suffix})": f".{suffix}" for suffix, kind in kinds.items()}
    usual = next(iter(filters.values()))
    proposal = Path(_start(), re.sub(r"[^\w .-]", "_", stem) + usual)
    name, chosen = QFileDialog.getSaveFileName(parent, title, str(proposal), ";;".join(filters))
    if not name:
        return None
    path = Path(name)
    if path.suffix.lower() not in filters.values():
        path = Path(name + filters.get(chosen, usual))
        # The dialog only asked about the name as it was typed.
        if path.exists() and not confirm(parent, title, f"{path.name} exists. Replace it?"):
            return None
    start_beside(path)
    return path


def ask_what_to_open(parent: QWidget, title: str, **kinds: str) -> Path | None:
    """Ask for a file to read. `kinds` describes each usual suffix."""
    filters = [f"{kind} (*.{suffix})" for suffix, kind in kinds.items()] + ["All files (*)"]
    name, _ = QFileDialog.getOpenFileName(parent, title, _start(), ";;".join(filters))
    return _remembered(name)


def ask_for_files(parent: QWidget, title: str) -> list[Path]:
    """Ask for any number of files to read."""
    names, _ = QFileDialog.getOpenFileNames(parent, title, _start())
    return [path for path in map(_remembered, names) if path]


def ask_for_folder(parent: QWidget, title: str) -> Path | None:
    """Ask for a folder."""
    return _remembered(QFileDialog.getExistingDirectory(parent, title, _start()))


def _start() -> str:
    return str(_folder or get_open_history()[0])


def _remembered(name: str) -> Path | None:
    if not name:
        return None
    start_beside(name)
    return Path(name)
