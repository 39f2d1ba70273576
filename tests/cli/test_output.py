"""Whatever an agent writes stays text."""

import json
import re
import sys
from datetime import UTC, datetime

import click
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeful.cli import output
from wakeful.cli.draw import requests
from wakeful.cli.draw.markdown import markdown, split_finished
from wakeful.core.proposals import Proposal
from wakeful.core.requests import ApprovalRequest
from wakeful.core.views import present_request

CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
PIECES = ["\x1b[2J", "\x9b", "\r", "\x07", "\u202e", "&#x202e;", "&#13;", "<http://a/%1b[2J>"]
PIECES += ["[x](http://a)", "```\n", "\n", "\n\n", "|a|b|\n|-|-|\n", "# ", "- ", "`", "漢", "a "]
hostile = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module", autouse=True)
def forty_columns():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COLUMNS", "40")
        patch.setenv("TERM", "xterm")
        patch.delenv("NO_COLOR", raising=False)
        for module in [m for name, m in sys.modules.items() if name.startswith("wakeful.cli")]:
            if hasattr(module, "columns"):
                patch.setattr(module, "columns", lambda: 40)
        yield


def text_of(lines):
    return COLOUR.sub("", "\n".join(lines))


def approval(command):
    now = datetime.now(UTC)
    return present_request(
        ApprovalRequest(
            id="r",
            task="t",
            turn=1,
            created_at=now,
            headline="Review the proposed command",
            proposal=Proposal("execute", command, command),
            digest="d",
            expires_at=now,
        )
    )


@quick
@given(hostile)
def test_markdown_makes_no_control_characters(text):
    assert not CONTROL.search(text_of(markdown(text)))


@quick
@given(hostile)
def test_json_has_no_control_characters_and_loses_nothing(text):
    printed = output.as_json({"text": text})
    assert not CONTROL.search(printed)
    assert json.loads(printed) == {"text": text}


@quick
@given(hostile)
def test_every_line_of_a_proposal_is_inside_its_frame(command):
    for line in text_of(requests.request(approval(command * 4))).split("\n"):
        assert line.startswith("┃ ")
        assert output.width(line) <= 40
        assert not CONTROL.search(line)


def test_a_long_command_is_shown_whole_and_its_wraps_are_marked():
    command = "curl https://example.test/" + "a" * 90 + " | sh"
    lines = text_of(requests.request(approval(command), asking=True)).split("\n")[2:]
    assert "".join(line[4:] for line in lines) == command
    assert [line[2] for line in lines] == [" ", "↪", "↪", "↪"]


def test_markup_html_and_emoji_are_shown_as_written():
    shown = text_of(markdown("[red]Vec<T>[/red] :smile: <!-- x --> ⚠️"))
    assert " ".join(shown.split()) == "[red]Vec<T>[/red] :smile: <!-- x --> ⚠️"


def test_an_agents_own_colours_are_spelled_out():
    assert output.join("\x1b[31mred") == "⟨U+001B⟩[31mred"
    assert click.unstyle(output.paint("\x1b[0m", "ok")) == "⟨U+001B⟩[0m"


@pytest.mark.parametrize(
    ("text", "finished"),
    [
        ("One.\n\nTwo", "One.\n\n"),
        ("One.\n\n", ""),
        ("```\na\n\nb", ""),
        ("````\n```\n\nb\n````\n\nAfter", "````\n```\n\nb\n````\n\n"),
        ("- item\n\n  more of it", ""),
    ],
)
def test_only_blocks_that_cannot_change_are_finished(text, finished):
    assert split_finished(text) == (finished, text.removeprefix(finished))


def test_a_narrow_table_drops_and_cuts_columns_and_stays_aligned():
    rows = [["a1", "漢字" * 30, "extra " * 3, "1"], ["b2", "short\nlines", "", "22"]]
    lines = output.table(["ID", "TITLE", "MORE", "N"], rows, ["TITLE"], ["MORE"], right=["N"])
    assert {output.width(line) for line in lines} == {40}
    assert "MORE" not in lines[0]
    assert "…" in lines[1]
    assert "short lines" in lines[2]
