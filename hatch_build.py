"""Builds the page into the package, so that a wheel needs no Node."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PageHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        npm = shutil.which("npm")
        if npm is None:
            raise RuntimeError(
                "Building wakeful from source needs Node.js 20.19 or later, with npm on PATH, "
                "to build its web page. A wheel needs neither."
            )
        web = Path(self.root, "web")
        install = [npm, "ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run(install, cwd=web, check=True)
        subprocess.run([npm, "run", "build"], cwd=web, check=True)
        # Git ignores the page, and so would the wheel.
        build_data["artifacts"].append("/src/wakeful/api/page")
