"""Reading and writing files, and running the same work on many files, planes and tiles."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
