"""The public API, listed in `__init__.pyi`. Any other name may change between releases.

Each name is imported on first use, so that a job loads only the libraries that it needs.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
