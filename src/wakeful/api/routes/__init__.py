"""The handlers, one module for each kind of thing. Importing a module adds its routes."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
