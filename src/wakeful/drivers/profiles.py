"""The built-in agents, with their quirks as data."""

import sys
from typing import Any

from msgspec.structs import replace

from wakeful.config import Config
from wakeful.core.value import Value
from wakeful.drivers.acp import mcp


class Profile(Value):
    name: str
    command: tuple[str, ...]
    env: dict[str, str] = {}
    package: str | None = None
    """The tested npm package, for when the command is not installed."""
    mode: str | None = None
    """The mode that a task gets unless it names another: the one in which the agent asks first."""
    model: str | None = None
    reports_cost: bool | None = None
    sign_in: str = "Sign in to the agent as its own documentation says"
    session_meta: dict[str, Any] = {}
    """The `_meta` with which its session is opened."""
    check: tuple[str, ...] | None = None
    a2a: str | None = None


_CLAUDES_NAMES = [f"mcp__{mcp.SERVER}__{tool}" for tool in mcp.HARMLESS]
_BUILT_IN = (
    Profile(
        "claude",
        ("claude-agent-acp",),
        package="@agentclientprotocol/claude-agent-acp@0.117.1",
        mode="default",
        reports_cost=True,
        sign_in="Run `claude` and enter /login, or set ANTHROPIC_API_KEY",
        session_meta={"claudeCode": {"options": {"allowedTools": _CLAUDES_NAMES}}},
    ),
    Profile(
        "codex",
        ("codex-acp",),
        env={
            "INITIAL_AGENT_MODE": "read-only",
            "CODEX_CONFIG": '{"features":{"default_mode_request_user_input":true}}',
        },
        package="@agentclientprotocol/codex-acp@2.14.1",
        mode="read-only",
        reports_cost=False,
        sign_in="Run `codex login`, or set OPENAI_API_KEY",
    ),
    Profile(
        "gemini",
        ("gemini", "--acp"),
        package="@google/gemini-cli@0.72.0",
        mode="default",
        reports_cost=False,
        sign_in="Run `gemini` and choose how to sign in, or set GEMINI_API_KEY",
    ),
    Profile(
        "opencode",
        ("opencode", "acp"),
        # It has no asking mode. This variable overrides the permissions in its config.
        env={"OPENCODE_PERMISSION": '{"bash":"ask","edit":"ask","webfetch":"ask"}'},
        package="opencode-ai@1.19.5",
        reports_cost=True,
        sign_in="Run `opencode auth login`",
    ),
    Profile(
        "qwen",
        ("qwen", "--acp", "--approval-mode", "default"),
        package="@qwen-code/qwen-code@0.24.4",
        mode="default",
        reports_cost=False,
        sign_in="Run `qwen` and enter /auth, or set OPENAI_API_KEY",
    ),
)
BUILT_IN = {profile.name: profile for profile in _BUILT_IN}


def profiles(config: Config) -> dict[str, Profile]:
    """Every agent that can be named. A table in the config overrides only the keys that it sets."""
    found = dict(BUILT_IN)
    for name, table in config.agents.items():
        base = found.get(name, Profile(name, ()))
        command = (sys.executable, "-Pm", "wakeful.a2a", table.a2a) if table.a2a else table.command
        found[name] = replace(
            base,
            command=command or base.command,
            package=None if command else base.package,
            env=base.env | table.env,
            mode=table.mode or base.mode,
            model=table.model or base.model,
            check=table.check,
            a2a=table.a2a,
        )
    return found
