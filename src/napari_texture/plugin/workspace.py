"""The model behind the widgets: one workspace for each viewer.

The workspace holds all that the user has chosen, painted and found, and says through signals when
it changes. A widget only shows it, so closing one loses nothing and stops nothing.
"""

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakSet

import napari
from napari.layers import Layer
from qtpy.QtCore import QEvent, QObject
from qtpy.QtWidgets import QOpenGLWidget, QWidget

from . import dialogs
from .classes import PaintedClasses
from .left_out import LeftOut
from .objects import Objects
from .open_library import open_library
from .options import SegmentSettings
from .picker import ImagePicker
from .scene import Scene
from .source import Extent
from .values import Value

AnyTool = TypeVar("AnyTool")

_OLDEST_NAPARI = "0.7"
_PAINTING_EXTENTS = (Extent.PLANES, Extent.PLANE, Extent.VOLUME, Extent.VOLUMES)


class Workspace(QObject):
    """The work in one viewer. It belongs to the window, and asks before that closes on any of it.

    Attributes
    ----------
    scene : Scene
        The layers, and the active image.
    left_out : LeftOut
        What is not specimen.
    classes : PaintedClasses
        The classes, and each image's strokes.
    library : OpenLibrary
    options : SegmentSettings
        How images are segmented, here and in a project.
    objects : Objects
        Which objects are measured in each image, and their edits.
    project_image : Value
        The layer of the project's image, if one is on show. The project segments it.
    is_segmenting : Value of bool
    drafts : set of Layer
        The segmentations that are only a step towards a result.
    """

    def __init__(self, viewer: napari.Viewer, window: QWidget) -> None:
        super().__init__(window)
        self.viewer = viewer
        self.scene = Scene(viewer, self)
        self.library = open_library(viewer)
        self.left_out = LeftOut(self.scene)
        painting = ImagePicker(self.scene, self.left_out, _PAINTING_EXTENTS)
        self.classes = PaintedClasses(painting, self.library)
        self.options, self.objects = SegmentSettings(), Objects()
        for model in (self.classes, self.library):
            model.renamed.connect(self.options.follow_renaming)
        self.project_image = Value()
        self.is_segmenting = Value(False)
        self.drafts: WeakSet[Layer] = WeakSet()
        self._tools: dict[type, Any] = {}

        self.scene.image.changed.connect(self._start_dialogs_at_image)
        self._start_dialogs_at_image()
        viewer.layers.events.removing.connect(self._make_canvas_current)
        window.installEventFilter(self)

    def tool(self, widget: type, make: Callable[["Workspace"], AnyTool]) -> AnyTool:
        """Return the settings, work and results of one kind of widget, made on first use."""
        if widget not in self._tools:
            self._tools[widget] = make(self)
        return self._tools[widget]

    def eventFilter(self, window: Any, event: QEvent | None) -> bool:
        """Keep the window open until the user has settled what is not saved."""
        if event is None or event.type() != QEvent.Type.Close:
            return False
        # A window that is not on show belongs to a script: there is nobody to ask.
        if window.isVisible() and not (
            self.classes.may_drop(window) and self.library.may_drop(window)
        ):
            event.ignore()
            return True
        return False

    def _start_dialogs_at_image(self) -> None:
        if (image := self.scene.image.value) is not None and image.source.path:
            dialogs.start_beside(image.source.path)

    def _make_canvas_current(self) -> None:
        # napari frees a removed layer's textures in whichever OpenGL context is current. After
        # a dock has been redrawn that is the window's own, and a later redraw can crash.
        if canvas := self.viewer.window._qt_window.findChild(QOpenGLWidget):
            canvas.makeCurrent()


def workspace_of(viewer: napari.Viewer) -> Workspace:
    """Return the viewer's workspace."""
    if _release(napari.__version__) < _release(_OLDEST_NAPARI):
        raise RuntimeError(
            f"napari-texture needs napari {_OLDEST_NAPARI} or later, and this is "
            f"{napari.__version__}. Upgrade it with: pip install --upgrade napari"
        )
    # napari's proxy wraps each layer anew, and layers are told apart by identity here.
    viewer = getattr(viewer, "__wrapped__", viewer)
    window = viewer.window._qt_window  # napari has no public signal for the window's closing
    return window.findChild(Workspace) or Workspace(viewer, window)


def _release(version: str) -> list[int]:
    return [int(number) for number in version.split(".")[:2]]
