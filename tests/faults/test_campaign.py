"""A short storm of faults on each database, and proof that its judge can find fault."""

import pytest

from tests.faults.campaign import Campaign, staged

pytestmark = pytest.mark.timeout(400)
# A server that forgets how much of a journal it has read.
FORGETFUL = """
import msgspec
from wakeful.cli import main
from wakeful.supervisor import checkpoint
encode = checkpoint.encode
checkpoint.encode = lambda run: encode(msgspec.structs.replace(run, offset=0))
main()
"""


@pytest.mark.parametrize("on", ["sqlite", "postgresql"])
def test_nothing_is_lost_doubled_or_misreported(request, tmp_path, on):
    postgres = request.getfixturevalue("postgres") if on == "postgresql" else None
    with staged(tmp_path, 7, postgres) as campaign:
        assert campaign.run(kills=6) == []
        assert campaign.people.counts["responses"] > 30


def test_the_judge_notices_broken_deduplication(servers):
    server = servers()
    server.command[1:] = ["-c", FORGETFUL]
    server.start()
    task_id = server.run({"tools": 50}, server.gate()[0])
    server.wait_log("waiting")
    server.wait(task_id, lambda task: task["revision"] > 50)
    server.restart().wait(task_id, lambda task: task["revision"] > 100)
    campaign = Campaign(server, 1)
    campaign.people.created[task_id] = ""
    server.stop()
    server.command[1:] = ["-m", "wakeful"]
    (server.folder / "gate").touch()
    assert any("lost, doubled or reordered" in line for line in campaign.run(kills=0))
