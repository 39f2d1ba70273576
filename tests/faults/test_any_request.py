"""No request that the OpenAPI document suggests, valid or not, is the server's fault."""

import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.timeout(400)
def test_no_generated_request_gets_a_5xx(either, tmp_path):
    waiting = either.run({"permission": "ls"}, {"ask": "Which?", "options": ["a"]})
    request = either.request(waiting)
    (schema := tmp_path / "openapi.json").write_text(json.dumps(either.get("/openapi.json")))
    # Real ids, so that handlers get past their look-up.
    (tmp_path / "schemathesis.toml").write_text(
        "".join(
            f'[[operations]]\ninclude-path-regex = "/{kind}/"\nparameters."path.id" = "{known}"\n'
            for kind, known in [("tasks", waiting), ("requests", request["id"])]
        )
    )
    done = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", schema, "--url", either.url),
            *("-H", f"Authorization: Bearer {either.token}", "--seed=1", "--max-examples=12"),
            *("--checks=not_a_server_error,response_schema_conformance", "--phases=fuzzing"),
            # Streams never end, and the others would end the server, the token or the task,
            # or start whatever command came to mind.
            "--exclude-path-regex=stream$|/stop$|revoke$|delete$|readyz$",
            "--exclude-operation-id=create_task",
            "--suppress-health-check=all",
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-6000:]
