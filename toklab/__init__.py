"""Compare, debug, train and publish tokenizers.

The names in `__init__.pyi` are the public API; every other module is private. Each name is imported
on first use, so `import toklab` is instant.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)

# The widgets need an extra, so `from toklab import *` leaves them out.
__all__ = [name for name in _names if name != "widgets"]
