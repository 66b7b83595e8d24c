from .grid import Grid as Grid
from .layers import read_labels as read_labels
from .layers import read_regions as read_regions
from .open_library import current_library as current_library
