"""Finding where an image is like an example, and where it departs from its own texture."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
