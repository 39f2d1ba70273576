"""Settings that point each real agent at the fake model, in a scratch HOME."""

import json
import os
import platform
import shutil
import sys
from pathlib import Path

MODULES = Path(__file__).parent / "node_modules"
OWN_NODE = Path(__file__).parents[2] / ".tools/node/bin/node"
NAMES = ("claude", "codex", "gemini", "opencode", "qwen")


def programs(folder):
    """A folder for PATH that holds the project's own agents, and no other coding client."""
    folder.mkdir(parents=True, exist_ok=True)
    cpu = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    links = {
        name: MODULES / ".bin" / name
        for name in ("claude-agent-acp", "codex-acp", "gemini", "qwen")
    }
    links["opencode"] = MODULES / f"opencode-{sys.platform}-{cpu}/bin/opencode"
    links["node"] = OWN_NODE if OWN_NODE.exists() else shutil.which("node")
    for name, target in links.items():
        assert Path(target).exists(), f"{name} is not installed; run scripts/test-agents"
        os.symlink(target, folder / name)
    return folder


def environment(name, home, url):
    """Write the agent's settings under `home`, and return the variables that it needs."""
    quiet = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}

    def write(path, text):
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).write_text(text)

    if name == "claude":
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "fake-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "ENABLE_TOOL_SEARCH": "false",
        }
    if name == "codex":
        provider = f'{{ name = "fake", base_url = "{url}/v1", wire_api = "responses" }}'
        write(
            ".codex/config.toml",
            "check_for_update_on_startup = false\n"
            "analytics.enabled = false\n"
            "features.plugins = false\n"
            'model = "fake"\n'
            'model_provider = "fake"\n'
            f"model_providers.fake = {provider}\n",
        )
        return {}
    if name == "opencode":
        model = {"limit": {"context": 200000, "output": 8000}, "cost": {"input": 1, "output": 10}}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "fake-key"},
            "models": {"m": model},
        }
        # No "permission" here: asking first must come from wakeful.
        config = {"model": "fake/m", "share": "disabled", "provider": {"fake": provider}}
        return {
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        }
    if name == "gemini":
        auth = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        write(".gemini/settings.json", json.dumps(quiet | auth))
        return {
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": "fake-key",
            "GEMINI_MODEL": "gemini-2.5-pro",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
    memory = {"memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False}}
    write(".qwen/settings.json", json.dumps(quiet | memory))
    return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_MODEL": "fake", "OPENAI_API_KEY": "fake-key"}


def signed_out(name, home, env):
    """The same variables, as for someone who has installed the agent but has no account."""
    if name == "codex":
        settings = home / ".codex/config.toml"
        settings.write_text(settings.read_text().partition("model =")[0])
    if name == "opencode":
        config = {"model": "anthropic/claude-sonnet-4-5", "share": "disabled"}
        config["provider"] = {"anthropic": {"options": {"baseURL": "http://127.0.0.1:1"}}}
        return env | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}
    return {key: value for key, value in env.items() if not key.endswith("_KEY")}
