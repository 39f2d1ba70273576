"""Run as `python -I -S .../keeper/__main__.py VERB RUN_FOLDER`."""

import os
import sys

sys.path.append(os.path.dirname(os.path.dirname(__file__)))
__import__("keeper.start", fromlist=["main"]).main(*sys.argv[1:])
