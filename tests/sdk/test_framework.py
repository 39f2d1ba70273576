"""The Pydantic AI example, against the fake model."""

import json
import sys
import threading
from pathlib import Path

import pytest

from tests.support.fake_model import MARKER, FakeModel

EXAMPLE = Path(__file__).parents[2] / "examples/pydantic_ai_agent.py"


@pytest.fixture
def model(tmp_path):
    with FakeModel(log=tmp_path / "model.jsonl") as fake:
        threading.Thread(target=fake.serve_forever, args=(0.05,)).start()
        yield f"http://127.0.0.1:{fake.server_port}/v1"
        fake.shutdown()


def test_a_power_cut_repeats_no_request_to_the_model_and_no_question(servers, model, tmp_path):
    server = servers(f"""
        [agents.notes]
        command = {json.dumps([sys.executable, str(EXAMPLE)])}
        env = {{ OPENAI_BASE_URL = "{model}", OPENAI_API_KEY = "fake-key" }}
    """).start()
    script = [
        {"tool": "ask_user", "args": {"question": "On what?", "options": ["Tea", "Coffee"]}},
        {"tool": "publish_note", "args": {"text": "Tea is good"}},
        {"say": "The note is out."},
    ]
    task_id = server.run(agent="notes", prompt=MARKER + json.dumps(script))
    server.answer(server.request(task_id, "question"), "Tea")
    server.request(task_id, "approval")
    server.power_cut()
    server.start().wait(task_id, lambda task: task["interrupted"])
    server.post(f"/tasks/{task_id}/resume", **{"continue": True})
    server.decide(server.request(task_id, "approval"), "approve")
    server.wait(task_id, "review")

    assert (server.work / "notes.txt").read_text() == "Tea is good\n"
    assert server.text(task_id) == "The note is out."
    requests = [json.loads(line) for line in (tmp_path / "model.jsonl").read_text().splitlines()]
    told = [m["content"] for m in requests[-1]["body"]["messages"] if m["role"] == "tool"]
    assert (len(requests), told) == (3, ["Tea", "Published"])
    charges = [event["data"]["usd"] for event in server.events(task_id, "charged")]
    assert len(charges) == 3 and min(charges) > 0
