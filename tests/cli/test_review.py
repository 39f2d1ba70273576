"""Changes, comments, merging and artifacts."""

import json
import re

import pytest

from tests.cli.running import record, refused, said
from tests.worktrees.repo import Repo

EDIT = r"printf 'one\nTWO\033[2J\nthree\n' > notes.txt; mkdir src; echo new > src/new.txt"


@pytest.fixture
def repo(shared, tmp_path):
    return Repo(tmp_path / "repo", shared, {"notes.txt": "one\ntwo\nthree\n"})


def publish(name, text, final=True):
    params = {"name": name, "text": text, "final": final}
    call = {"jsonrpc": "2.0", "id": text, "method": "_wakeful/artifact", "params": params}
    return {"raw": json.dumps(call) + "\n"}


def test_the_diff_is_commented_on_and_only_what_was_shown_is_merged(shared, repo):
    task = repo.work(EDIT)
    done = shared.cli("diff", task["id"])
    assert "+++ b/notes.txt\n@@ -1,3 +1,3 @@\n one\n-two\n+TWO⟨U+001B⟩[2J\n three\n" in done.stdout
    assert "2 files changed" in done.stderr
    assert said(shared, "diff", task["id"], "src", "--stat").split() == [
        "added",
        "src/new.txt",
        "+1",
        "−0",
    ]

    assert "not among the changed" in refused(shared, "comment", task["id"], "other.txt:1", "Hm")
    said(shared, "comment", task["id"], "notes.txt:-2", "Keep this", "src/new.txt:1", "Why?")
    message = shared.events(task["id"], "message_queued")[-1]["data"]["text"]
    assert re.search(r"old version:\s+two\s+Keep this.*new\s+Why\?", message, re.S)
    shared.wait(task["id"], "review")

    repo.more(task, "echo more > later.txt")
    merge = re.search(r"wakeful (accept .*)", done.stderr)[1].split()
    assert "changed" in refused(shared, *merge)
    merge[-1] = record(shared, "diff", task["id"])["tree"]
    assert "merged into main" in said(shared, *merge)
    assert repo.read("later.txt") == "more\n"


def test_run_says_once_what_the_agent_will_not_see(terminal, shared, repo):
    repo.write({"draft.txt": "unsaved"})
    assert "draft.txt" in shared.cli("run", "Hello", cwd=repo.path).stderr
    screen = terminal(shared, "run", "Hello", cwd=repo.path)
    assert screen.shows("Ready for review").count("draft.txt") == 1


def test_a_conflict_says_how_to_hand_it_over(shared, repo):
    task = repo.work(EDIT)["id"]
    repo.commit({"notes.txt": "mine\n"})
    assert "--hand-over" in refused(shared, "accept", task, "--merge")
    said(shared, "retry", task, "--hand-over")
    assert len(shared.events(task, "message_queued")) == 2


def test_changes_are_reviewed_and_merged_inline(terminal, shared, repo):
    screen = terminal(shared, "attach", repo.work(EDIT)["id"])
    screen.shows("/merge")
    screen.enter("/diff")
    assert "    2 -two\n    2 +TWO⟨U+001B⟩[2J\n" in screen.shows("2 files changed")
    screen.hides("Sending…")
    screen.enter("/merge")
    assert screen.exit_status() == 0
    assert repo.read("src/new.txt") == "new\n"


def test_an_edit_stays_and_a_later_draft_is_pointed_out(terminal, shared):
    task = shared.run(publish("report.md", "first\x07\r\n", final=False))
    shared.wait(task, "review")
    shown = shared.cli("artifact", "show", task)
    assert (shown.stdout, shown.stderr) == ("first⟨U+0007⟩\n", "This is a draft.\n")

    screen = terminal(shared, "artifact", "edit", task, env={"EDITOR": "sh -c 'echo mine > $0'"})
    assert screen.exit_status() == 0
    shared.send(task, publish("report.md", "second", final=False))
    shared.wait(task, lambda now: now["artifacts"][0]["newer"])
    assert re.search("Edited .*newer draft", said(shared, "artifact", "list", task))
    shown = shared.cli("artifact", "show", task, "report.md")
    assert (shown.stdout, "--version 3" in shown.stderr) == ("mine\n", True)

    said(shared, "artifact", "download", task, "--version", "1")
    assert "--force" in refused(shared, "artifact", "download", task)
    assert (shared.work / "report.md").read_bytes() == b"first\x07\r\n"


def test_an_edit_that_cannot_be_saved_is_kept(terminal, shared, tmp_path):
    task = shared.run(publish("a.txt", "text"))
    shared.wait(task, "review")
    env = {"EDITOR": r"""sh -c 'printf "caf\351" > $0'""", "TMPDIR": str(tmp_path)}
    screen = terminal(shared, "artifact", "edit", task, env=env)
    assert screen.exit_status() == 1
    assert "Your edit is kept" in screen.text
    assert [path.read_bytes() for path in tmp_path.glob("wakeful-*.txt")] == [b"caf\xe9"]


def test_an_agent_cannot_name_a_hidden_file_for_a_download(shared):
    task = shared.run(publish(".profile", "echo surprise"))
    shared.wait(task, "review")
    said(shared, "artifact", "download", task)
    assert [path.name for path in shared.work.glob("*profile")] == ["profile"]
