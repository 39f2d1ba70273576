"""Chromium on the real page, for the tests, the benchmark and the pictures."""

import contextlib
import fcntl
import json
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]
WEB = ROOT / "web"
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
# Chromium draws its address bar as web pages, anew for each profile, which doubles a test's cost.
# The flag replaces Playwright's own, so it also names the features that use the network.
UNWANTED = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton,"
    "PreloadTopChromeWebUI,SpareRendererForSitePerProcess,PaintHolding,HttpsUpgrades,Translate,"
    "MediaRouter,DialMediaRouteProvider,OptimizationHints,AutofillServerCommunication"
)
FLAGS = [
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-quic",
    f"--disable-features={UNWANTED}",
]


def build_page():
    """Build the page if its source is newer. The lock is for tests that run side by side."""
    built = ROOT / "src/wakeful/api/page/index.html"
    sources = [*WEB.glob("src/**/*"), *WEB.glob("public/*"), *WEB.glob("*.*")]
    with (WEB / "package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (WEB / "node_modules").exists():
            subprocess.run(["npm", "ci"], cwd=WEB, check=True)
        if not built.exists() or built.stat().st_mtime < max(s.stat().st_mtime for s in sources):
            subprocess.run(["npm", "run", "build"], cwd=WEB, check=True, stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "Chromium must be on PATH; on Debian, apt-get install chromium"
    build_page()
    with (
        sync_playwright() as playwright,
        contextlib.closing(playwright.chromium.launch(executable_path=path, args=FLAGS)) as browser,
    ):
        yield browser


def signed_in(browser, url, token, **options):
    """A browser profile that holds this token."""
    session = {"name": "wakeful.session", "value": json.dumps({"id": None, "token": token})}
    state = {"cookies": [], "origins": [{"origin": url, "localStorage": [session]}]}
    return browser.new_context(
        **{"base_url": url, "storage_state": state, "locale": "en-US", **DESKTOP, **options}
    )


def agent_config(server, *names):
    """Config that gives these names to the agent in agent.py."""
    agent = Path(__file__).with_name("agent.py")
    command = json.dumps([sys.executable, "-I", "-S", "-B", str(agent), str(server.logs)])
    return "".join(f"[agents.{name}]\ncommand = {command}\n" for name in names)


def repository(path, files):
    """A git repository with one commit of these files."""
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
    git(path, "init", "-b", "main")
    git(path, "config", "user.name", "Example")
    git(path, "config", "user.email", "example@example.com")
    git(path, "add", ".")
    git(path, "commit", "-m", "Begin")
    return path


def git(path, *arguments):
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(path)}
    done = subprocess.run(
        ["git", *arguments], cwd=path, env=environment, check=True, capture_output=True, text=True
    )
    return done.stdout
