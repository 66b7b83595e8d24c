"""The napari plugin. Its public names let a script in napari's console read the window."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
