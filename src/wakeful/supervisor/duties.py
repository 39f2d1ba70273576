"""The server's background duties, each in a module of its own.

A duty is called once, before any task is looked at, to add its listeners and spawn its work.
"""

import importlib
import importlib.util

_NAMES = ("logs", "disk", "workspaces", "notifications", "search", "telemetry", "retention")
_MODULES = (f"wakeful.supervisor.{name}" for name in _NAMES)
_FOUND = [importlib.import_module(name) for name in _MODULES if importlib.util.find_spec(name)]
DUTIES = [module.duty for module in _FOUND if hasattr(module, "duty")]
