"""Digests, diffs and how a proposal is shown."""

import hashlib
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from wakeful.core.diffs import make_diff
from wakeful.core.proposals import Proposal, digest, display

BASE = Proposal("execute", "List", "ls", input={"command": "ls", "n": 2**60})


def test_the_digest_is_sha256_over_canonical_json():
    canonical = (
        '{"command":null,"destination":null,"diffs":[],"effect":null,"fields":null,'
        '"input":{"a":1.5,"b":"é"},"irreversible":false,"kind":"other","locations":[],'
        '"resource":null,"scope":null}'
    )
    proposal = Proposal("other", "Title", input={"b": "é", "a": 1.50})
    assert digest(proposal) == hashlib.sha256(canonical.encode()).hexdigest()


@pytest.mark.parametrize(
    "change",
    [
        {"kind": "delete"},
        {"input": {"command": "ls", "n": 2**60 + 1}},
        {"locations": ("/etc",)},
        {"diffs": (make_diff("a", None, "x"),)},
        {"resource": "x"},
        {"destination": "x"},
        {"scope": "x"},
        {"fields": {"a": 1}},
        {"effect": "x"},
        {"irreversible": True},
    ],
    ids=lambda change: next(iter(change)),
)
def test_any_change_to_the_operation_changes_the_digest(change):
    assert digest(replace(BASE, **change)) != digest(BASE)


def test_the_title_counts_only_when_it_is_all_there_is():
    assert digest(replace(BASE, title="Other")) == digest(BASE)
    assert digest(Proposal("execute", "ls")) != digest(Proposal("execute", "rm"))


def test_all_of_a_proposal_is_shown_and_nothing_in_it_is_hidden():
    proposal = Proposal(
        "execute", "Tidy", "rm\u200b -r \x1b[2Kx", input={"cwd": "/a\u202eb"}, irreversible=True
    )
    assert [(line.label, line.text) for line in display(proposal)] == [
        ("Command", "rm⟨U+200B⟩ -r ⟨U+001B⟩[2Kx"),
        ("Operation", "Tidy"),
        ("cwd", "/a⟨U+202E⟩b"),
        ("Warning", "This cannot be undone"),
    ]


texts = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "d", "\f"]), max_size=30).map("".join)


@settings(max_examples=40)
@given(texts, texts)
def test_git_turns_the_old_text_into_the_new_with_our_diff(tmp_path_factory, old, new):
    folder = tmp_path_factory.mktemp("diff")
    (folder / "f").write_text(old)
    if patch := make_diff("f", old, new).patch:
        whole = f"--- a/f\n+++ b/f\n{patch}".encode()
        subprocess.run(["git", "apply", "--whitespace=nowarn"], input=whole, cwd=folder, check=True)
    assert (folder / "f").read_text() == new
