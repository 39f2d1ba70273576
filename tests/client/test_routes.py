"""The client covers the API, and its manual's example runs."""

import inspect
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

from wakeful.client import Client, streams
from wakeful.core.shapes import NewCharge, NewTask


def test_every_route_has_a_method(client):
    source = inspect.getsource(inspect.getmodule(Client)) + inspect.getsource(streams)
    for path in client.openapi()["paths"]:
        last = [part for part in path.split("/") if part and not part.startswith("{")][-1]
        assert re.search(rf'["/]{re.escape(last)}["?]', source), path


def test_pages_are_followed_to_the_end(shared, client):
    parent = shared.run({"tools": 1500})
    client.wait(parent)
    made = [
        client.create(NewTask(str(shared.work), prompt="x", parent=parent, start=False)).id
        for _ in range(5)
    ]
    assert [task.id for task in client.all_tasks(parent=parent, limit=2)] == made[::-1]
    revision = client.task(parent).revision
    assert [event.revision for event in client.history(parent)][:revision] == list(
        range(1, revision + 1)
    )
    assert [event.revision for event in client.events(parent, before=10, limit=2)] == [8, 9]


def test_money_stays_exact(shared, client):
    task = shared.run(start=False)
    client.charge(task, NewCharge("a", Decimal("0.1")))
    assert client.charge(task, NewCharge("b", Decimal("0.200000000001"))).cost == Decimal(
        "0.300000000001"
    )


def test_a_pairing_is_redeemed_without_a_token(shared, client):
    issued = Client(shared.url).redeem(client.pair().path.partition("=")[2], "Phone")
    assert Client(shared.url, issued.token).health().ok
    assert [token.device for token in client.tokens() if token.name == "Phone"] == [True]


def test_a_server_that_is_not_ready_says_why(servers):
    server = servers('[agents.gone]\ncommand = ["no-such-program"]').start()
    health = Client(home=server.home).readiness()
    assert (health.ok, [check.name for check in health.checks if not check.ok]) == (
        False,
        ["agent gone"],
    )


def test_the_manuals_examples_run(shared):
    manual = Path(__file__).parents[2].joinpath("docs/client.md").read_text()
    program = "\n".join(re.findall(r"```python\n(.*?)```", manual, re.S))
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=shared.env,
        cwd=shared.work,
        capture_output=True,
        text=True,
    )
    assert (done.stdout, done.stderr) == ("Ready for review Noted.\nNoted.", "")
