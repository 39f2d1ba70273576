"""config.toml as people write it."""

import pytest

from wakeful.config import load_config
from wakeful.core.problems import Problem
from wakeful.drivers.profiles import BUILT_IN, profiles

CLEAN = 'approval_expiry = "1h30m"\n\n[agents.codex]\nenv = { LOG = "é" }\n'


def loaded(tmp_path, content):
    path = tmp_path / "config.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(path)


@pytest.mark.parametrize("saved", ["\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.strip()])
def test_a_file_from_any_editor_reads_the_same(tmp_path, saved):
    assert loaded(tmp_path, saved) == loaded(tmp_path, CLEAN)
    assert loaded(tmp_path, saved).approval_expiry == 5400


def test_a_built_in_agents_table_overrides_only_its_own_keys(tmp_path):
    codex, built_in = profiles(loaded(tmp_path, CLEAN))["codex"], BUILT_IN["codex"]
    assert (codex.command, codex.mode) == (built_in.command, "read-only")
    assert codex.env == built_in.env | {"LOG": "é"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("max_runing = 2", "did you mean `max_running`"),
        ("[agents.mine]\ncomand = []", "[agents.mine]: unknown key `comand`"),
        ("[agents.mine]\nmax_running = 2", "is it under the right one"),
        ("[agents.mine]\ncommand = 'python a.py'", "`command`"),
        ("approval_expiry = 24", "write it like 30s"),
        ("max_running = 0", "max_running"),
        ("default_agent = “claude”", "line 1"),
        ("[[rules]]\naction = 'allow'", "needs a command, a path or a kind"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, words):
    with pytest.raises(Problem) as refusal:
        loaded(tmp_path, content)
    assert words in refusal.value.detail
