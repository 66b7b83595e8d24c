"""The napari widgets: the only code that imports napari and Qt."""
