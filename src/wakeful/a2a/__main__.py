import os
import sys
from functools import partial

from wakeful.sdk import serve

try:
    from wakeful.a2a.bridge import relay
    from wakeful.a2a.remote import read_settings
except ModuleNotFoundError as error:
    sys.exit(f"A remote agent needs wakeful's extra `a2a`, which is not installed ({error})")

if len(sys.argv) != 2:
    sys.exit("Usage: python -m wakeful.a2a URL")
try:
    settings = read_settings(sys.argv[1], os.environ)
except ValueError as error:
    sys.exit(str(error))
serve(partial(relay, settings))
