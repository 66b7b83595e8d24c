"""Questions to the user. Their own text is always shown as text, never as markup."""

from pathlib import Path

from napari.utils.history import (
    get_open_history,
    get_save_history,
    update_open_history,
    update_save_history,
)
from qtpy.QtWidgets import QFileDialog, QMessageBox, QWidget

from .controls import plain

Button = QMessageBox.StandardButton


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
    proposal = Path(get_save_history()[0], stem + usual)
    name, chosen = QFileDialog.getSaveFileName(parent, title, str(proposal), ";;".join(filters))
    if not name:
        return None
    path = Path(name)
    if path.suffix.lower() not in filters.values():
        path = Path(name + filters.get(chosen, usual))
        # The dialog only asked about the name as it was typed.
        if path.exists() and not confirm(parent, title, f"{path.name} exists. Replace it?"):
            return None
    update_save_history(str(path))
    return path


def ask_what_to_open(parent: QWidget, title: str, **kinds: str) -> Path | None:
    """Ask for a file to read. `kinds` describes each usual suffix."""
    filters = [f"{kind} (*.{suffix})" for suffix, kind in kinds.items()] + ["All files (*)"]
    name, _ = QFileDialog.getOpenFileName(parent, title, get_open_history()[0], ";;".join(filters))
    return _remembered(name)


def ask_for_folder(parent: QWidget, title: str) -> Path | None:
    """Ask for a folder."""
    return _remembered(QFileDialog.getExistingDirectory(parent, title, get_open_history()[0]))


def _remembered(name: str) -> Path | None:
    if not name:
        return None
    update_open_history(name)
    return Path(name)
