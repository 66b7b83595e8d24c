"""What the pages of the Library widget have in common."""

from typing import TYPE_CHECKING

from qtpy.QtWidgets import QVBoxLayout, QWidget

if TYPE_CHECKING:
    from .widget import LibraryWidget


class Page(QWidget):
    """A tab of the Library widget, which it asks for the image, the library and a thread."""

    def __init__(self, widget: "LibraryWidget") -> None:
        super().__init__()
        self.widget = widget
        self.shared = widget.shared
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(4, 6, 4, 4)

    def stack(self, *controls: QWidget, growing: QWidget | None = None) -> None:
        """Lay out controls from top to bottom. `growing` takes all the spare height."""
        for control in controls:
            self._column.addWidget(control, stretch=int(control is growing))
