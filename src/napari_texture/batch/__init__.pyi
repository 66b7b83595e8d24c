from .folders import list_classes as list_classes
from .folders import list_images as list_images
from .image_file import ImageFile as ImageFile
from .pixel_size import PixelSize as PixelSize
from .reading import open_image as open_image
from .reading import read_pixel_size as read_pixel_size
