"""Fixtures that drive the widgets in a real napari."""

import gc

import pytest

PATIENCE = 300_000  # ms; the first run compiles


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
    """Press a widget's "Copy as Python", run what was copied, and return its variables."""

    def run(widget):
        qapp.clipboard().clear()
        widget.copy_button.click()
        variables = {}
        exec(qapp.clipboard().text(), variables)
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
