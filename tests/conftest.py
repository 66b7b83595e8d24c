"""Fixtures that drive the widgets in a real napari."""

import ast
import gc
from importlib import import_module
from pathlib import Path

import pytest

PATIENCE = 300_000  # ms; the first run compiles
REFERENCE = Path(__file__).parents[1] / "docs" / "reference"


def undocumented_names(script):
    """Return what a script takes from the package that the manual's reference does not show."""
    taken = set()
    for node in ast.walk(ast.parse(script)):
        match node:
            case ast.Import():
                taken |= {(alias.name, None) for alias in node.names}
            case ast.ImportFrom():
                taken |= {(node.module, alias.name) for alias in node.names}
            case ast.Attribute(value=ast.Name(id="nt")):
                taken.add(("napari_texture", node.attr))
    pages = {page.read_text("utf-8").split()[1] for page in REFERENCE.glob("*.md")}
    return {
        (module, name)
        for module, name in taken
        if module.startswith("napari_texture")
        if module not in pages or name not in (None, *import_module(module).__all__)
    }


@pytest.fixture
def viewer(make_napari_viewer):
    # napari collects garbage at each removal of a layer, which is slow among all that the
    # earlier tests have imported and compiled.
    gc.collect()
    gc.freeze()
    return make_napari_viewer()


@pytest.fixture
def finish(qtbot):
    """Wait until a widget's work is done and shown."""

    def wait(widget):
        qtbot.wait(1)
        qtbot.waitUntil(lambda: not widget.busy, timeout=PATIENCE)

    return wait


@pytest.fixture
def dock(viewer, finish):
    """Open a widget in the viewer, and let its work end before the viewer closes."""
    widgets = []

    def open_widget(widget_class):
        widgets.append(widget_class(viewer))
        viewer.window.add_dock_widget(widgets[-1], name=f"{widget_class.__name__} {len(widgets)}")
        return widgets[-1]

    yield open_widget
    for widget in widgets:
        widget.tool.cancel()
        finish(widget)


@pytest.fixture
def run_script(qapp):
    """Press a widget's "Copy as Python", run what was copied, and return its variables.

    Every script must keep to the public interface.
    """

    def run(widget):
        qapp.clipboard().clear()
        widget.copy_button.click()
        script, variables = qapp.clipboard().text(), {}
        assert not undocumented_names(script)
        exec(script, variables)
        return variables

    return run


@pytest.fixture
def replies(monkeypatch):
    """The user's answers to the coming dialogs. Each must be asked for, and no other."""
    from qtpy.QtWidgets import QFileDialog, QInputDialog, QMessageBox

    queue = []
    for name in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, name, lambda *_: (str(queue.pop(0)), ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(queue.pop(0)))
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: (queue.pop(0), True))
    for name in ("question", "warning"):
        monkeypatch.setattr(QMessageBox, name, lambda *_: queue.pop(0))
    yield queue
    assert not queue
