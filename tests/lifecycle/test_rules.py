"""Standing rules."""

from datetime import UTC, datetime

import pytest

from wakeful.config import Rule
from wakeful.core.proposals import Proposal
from wakeful.core.task import Spec, Task
from wakeful.home import Home
from wakeful.supervisor.rules import deciding

RULES = (
    Rule("allow", command="git *"),
    Rule("allow", command="cp *"),
    Rule("allow", kind="edit", path="src/**/*.py"),
    Rule("allow", kind="delete"),
    Rule("allow", command="make", agent="other"),
    Rule("deny", command="git push*"),
    Rule("deny", path="secrets"),
)


@pytest.fixture
def decide(tmp_path):
    (tmp_path / "work/src").mkdir(parents=True)
    (tmp_path / "work/src/out.py").symlink_to("/etc/passwd")
    now = datetime.now(UTC)
    task = Task("t", Spec(str(tmp_path / "work"), agent="a"), "", now, now, now)

    def decide(proposal):
        rule = deciding(RULES, proposal, task, Home(tmp_path / "home"))
        return rule and rule.action

    return decide


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ("git status", "allow"),
        ("git add .", "allow"),
        ("git push origin", "deny"),
        ("ls && git  push", "deny"),
        ("make", None),
        *((f"git log {tail}", None) for tail in ("; rm x", "&& x", "| sh", "$(x)", "`x`", "\nx")),
        *((f"git log {tail}", None) for tail in ("> x", "<(x)", "& x", "$X", "\u200b")),
        *((f"cp x {to}", None) for to in ("../home/config.toml", "../ho*/x", "../'home'", "..")),
        ("git log --output=../home/config.toml", None),
    ],
)
def test_a_command(decide, line, outcome):
    assert decide(Proposal("execute", "Run", line)) == outcome


@pytest.mark.parametrize(
    ("kind", "paths", "outcome"),
    [
        ("edit", ["src/a.py", "src/deep/b.py"], "allow"),
        ("edit", ["src/a.py", "setup.py"], None),
        ("edit", ["src/../setup.py"], None),
        ("edit", ["src/out.py"], None),
        ("edit", [], None),
        ("read", ["src/a.py", "secrets/key"], "deny"),
        ("delete", ["old"], "allow"),
        ("delete", ["../home/wakeful.db"], None),
        ("delete", [], None),
    ],
)
def test_a_path(decide, kind, paths, outcome):
    assert decide(Proposal(kind, "Do", locations=tuple(paths))) == outcome


def test_a_title_alone_can_be_denied_but_not_allowed(decide):
    assert decide(Proposal("execute", "git status")) is None
    assert decide(Proposal("execute", "git push")) == "deny"
