"""Focus stacking with conditional random fields.

The names in `__init__.pyi` are the public API, with those of `fusekit.mrf`, `fusekit.testing`,
`fusekit.bench` and `fusekit.synthetic`. Each is imported when it is first used.
"""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
