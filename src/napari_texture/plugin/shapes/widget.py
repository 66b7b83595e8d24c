"""The Shapes widget."""

from typing import Any

from napari import Viewer
from qtpy.QtWidgets import QTabBar

from ..base import TextureWidget
from .clicking import ClickPage
from .outlining import OutlinesPage
from .page import ShapesPage
from .ranges import RangesPanel
from .selecting import FilterPage, SelectPage
from .tool import ShapesTool


class ShapesWidget(TextureWidget):
    """Outlines an image's shapes, and lets the user point at them, select and filter them."""

    tool_type = ShapesTool
    tool: ShapesTool
    first_hint = OutlinesPage.hint

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        tool = self.tool
        self.ranges = RangesPanel(tool)
        self.outlines, self.clicking = OutlinesPage(tool), ClickPage(tool)
        self.selecting = SelectPage(tool, self.ranges)
        self.filtering = FilterPage(tool, self.ranges)
        self._pages: dict[str, ShapesPage] = {
            "Outlines": self.outlines,
            "Click": self.clicking,
            "Select": self.selecting,
            "Filter": self.filtering,
        }
        self.tabs = self.add(QTabBar())
        self.tabs.setDrawBase(False)
        self.add(self.ranges)
        for title, page in self._pages.items():
            self.tabs.addTab(title)
            self.add(page)

        self._tab = tool.setting("tab", 0)
        self.tabs.setCurrentIndex(self._tab.value)
        self._show_page()
        self.tabs.currentChanged.connect(self._turn_page)
        self.ranges.changed.connect(self._enter_page)
        self.listen(tool.source_changed, self._on_source)
        self.listen(self.is_in_front.changed, self._catch_up)

    @property
    def page(self) -> ShapesPage:
        """The open tab."""
        return list(self._pages.values())[self.tabs.currentIndex()]

    def set_open(self, is_open: bool) -> None:
        """Let go of the mouse and of the trees when the dock closes."""
        super().set_open(is_open)
        if not is_open:
            self.clicking.listen_to_mouse(False)
            self.tool.free()

    def showEvent(self, event: Any) -> None:
        """Take the mouse back from another widget's brush."""
        super().showEvent(event)
        self.clicking.listen_to_mouse(self.page is self.clicking)

    def _on_source(self) -> None:
        self.tool.stop_following()
        self.ranges.is_stale = True
        self._catch_up()

    def _catch_up(self) -> None:
        """Turn to a new image only when in front, or a filter would cover it unasked."""
        if self.ranges.is_stale and self.is_in_front.value:
            self._enter_page()

    def _turn_page(self, index: int) -> None:
        self._tab.value, self.tool.hint.value = index, None
        self.tool.stop_following()
        for page in self._pages.values():
            for layer in filter(None, map(self.tool.find, page.roles)):
                layer.visible = page is self.page
        self._show_page()

    def _show_page(self) -> None:
        self.ranges.setVisible(self.page in (self.selecting, self.filtering))
        self.clicking.listen_to_mouse(self.page is self.clicking)
        for page in self._pages.values():
            page.setVisible(page is self.page)
        self.first_hint = self.page.hint
        self.show_hint()
        self._enter_page()

    def _enter_page(self) -> None:
        if self.layer is not None:
            self.tool.follow(self.page.enter)
