"""The worked example, and the agent of `wakeful demo`. It has no model, and its data is made up."""

import json
import sys
from pathlib import Path

PROMPT = "Review one of last week's incidents, and export a report on it"

_CONFIG = """\
default_agent = "demo"

[agents.demo]
command = [{python}, "-Pm", "wakeful.demo.reviewer"]

# To consult a remote agent, replace `command` with: a2a = "URL"
[agents.specialist]
command = [{python}, "-Pm", "wakeful.demo.specialist"]

# Without this rule you are asked before the incidents are retrieved.
[[rules]]
action = "allow"
kind = "search"
agent = "demo"
"""


def prepare(folder: Path) -> str:
    """Fill the demo's working folder, and return the config that names its agents."""
    folder.mkdir(parents=True, exist_ok=True)
    incidents = folder / "incidents.json"
    if not incidents.exists():
        incidents.write_bytes(Path(__file__).with_name("incidents.json").read_bytes())
    return _CONFIG.format(python=json.dumps(sys.executable, ensure_ascii=False))
