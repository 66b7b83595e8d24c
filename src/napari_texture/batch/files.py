"""The names of `napari_texture.io` that a script over many files needs, offered here too."""

from ..io import ImageFile, Reading, list_classes, list_images, open_image, read_pixel_size

__all__ = ["ImageFile", "Reading", "list_classes", "list_images", "open_image", "read_pixel_size"]
