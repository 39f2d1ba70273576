"""Run as `python -I -S .../keeper/__main__.py VERB RUN_FOLDER`."""

import os
import sys

sys.path.append(os.path.dirname(os.path.dirname(__file__)))
module = {"keep": "keeper.start", "relay": "keeper.tools"}.get(sys.argv[1], "keeper.remote")
__import__(module, fromlist=["main"]).main(*sys.argv[1:])
