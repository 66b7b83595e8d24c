"""The Shapes widget."""

from collections.abc import Callable
from typing import Any

from napari import Viewer
from qtpy.QtWidgets import QTabBar

from ...progress import Progress, portion
from ..base import TextureWidget
from ..source import Source
from .clicking import ClickPage
from .criteria import Explored
from .outlining import OutlinesPage
from .page import ShapesPage
from .ranges import RangesPanel
from .selecting import FilterPage, SelectPage


class ShapesWidget(TextureWidget):
    """Outlines an image's shapes, and lets the user point at them, select and filter them."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, hint=OutlinesPage.hint)
        self._explored: tuple[Source | None, list[Explored]] = (None, [])
        self._following = False
        self._waiting: Callable[[], None] | None = None

        self.ranges = RangesPanel(self.viewer)
        self.outlines, self.clicking = OutlinesPage(self), ClickPage(self)
        self.selecting, self.filtering = SelectPage(self), FilterPage(self)
        self._pages: dict[str, ShapesPage] = {
            "Outlines": self.outlines,
            "Click": self.clicking,
            "Select": self.selecting,
            "Filter": self.filtering,
        }
        self.tabs = self.add(QTabBar())
        self.tabs.setDrawBase(False)
        self.add(self.ranges).hide()
        for title, page in self._pages.items():
            self.tabs.addTab(title)
            self.add(page).setVisible(page is self.outlines)

        self.tabs.currentChanged.connect(self._turn_page)
        self.ranges.changed.connect(self._enter_page)
        self.runner.idle.connect(self._catch_up)
        self.runner.cancelled.connect(self._stop_following)
        self.listen(self.viewer.layers.events.removed, self._on_removed)

    @property
    def page(self) -> ShapesPage:
        """The open tab."""
        return list(self._pages.values())[self.tabs.currentIndex()]

    def explore(
        self,
        source: Source,
        work: Callable[[list[Explored], Progress], Any],
        show: Callable[[Any], object],
        text: str = "Finding shapes",
    ) -> None:
        """Run `work` on the shapes of each image of `source`, which are kept for the next time."""

        def job(progress: Progress) -> Any:
            known, images = self._explored
            if known != source:
                self._explored = (None, [])
                images = source.map(lambda image, _: Explored(image), portion(progress, 0, 0.3))
                self._explored = (source, images)
            return work(images, portion(progress, 0.3, 1))

        self._stop_following()
        self.run(job, show, source=source, text=text)

    def follow(self, update: Callable[[], None]) -> None:
        """Call `update`, which explores, now or as soon as the last such update is on show.

        Were each move of a drag to supersede the one before, nothing would show until it ended.
        """
        if self._following:
            self._waiting = update
        else:
            with self.explaining():
                update()
            self._following = self.busy

    def image_changed(self) -> None:
        """Bring the open tab up to date."""
        self._stop_following()
        self.clicking.forget()
        self.ranges.is_stale = True
        self._enter_page()

    def changeEvent(self, event: Any) -> None:
        """Let go of the mouse and of the trees when the dock closes."""
        super().changeEvent(event)
        if self.is_closed:
            self.clicking.listen_to_mouse(False)
            self._explored = (None, [])

    def showEvent(self, event: Any) -> None:
        """Take the mouse back from another widget's brush."""
        super().showEvent(event)
        self.clicking.listen_to_mouse(self.page is self.clicking)

    def _turn_page(self) -> None:
        self._stop_following()
        self.ranges.setVisible(self.page in (self.selecting, self.filtering))
        self.clicking.listen_to_mouse(self.page is self.clicking)
        for page in self._pages.values():
            page.setVisible(page is self.page)
            for layer in filter(None, map(page.layer, page.roles)):
                layer.visible = page is self.page
        self.say(self.page.hint)
        self._enter_page()

    def _enter_page(self) -> None:
        if self.layer is not None and not self.is_closed:
            self.follow(self.page.enter)

    def _catch_up(self) -> None:
        update = self._waiting
        self._stop_following()
        if update and not self.is_closed:
            self.follow(update)

    def _stop_following(self) -> None:
        self._following, self._waiting = False, None

    def _on_removed(self) -> None:
        source, _ = self._explored
        if source and source.layer not in self.viewer.layers:
            self._explored = (None, [])
