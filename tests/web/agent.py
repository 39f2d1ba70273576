"""The scripted agent, with what the page's tests and pictures need besides.

A prompt that is a key of LOG_DIR/scripts.json plays that script, so it can read like a real one.
Two more steps send any ACP message: {"request": METHOD, "params": {...}} waits for the reply
unless it has "wait": false, and {"notify": METHOD, "params": {...}} expects none.
The prompt "CLOSE 0 1" closes those descriptors, and the process lives on.
"""

import json
import os
import re
import sys
import threading
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
import scripted_agent


class Agent(scripted_agent.Agent):
    def play(self, step):
        match step:
            case {"request": method, "params": params, "wait": False}:
                params = {"sessionId": self.session, **params}
                self.send(id=next(self.ids), method=method, params=params)
            case {"request": method, "params": params}:
                self.request(method, **params)
            case {"notify": method, "params": params}:
                self.send(method=method, params={"sessionId": self.session, **params})
            case _:
                super().play(step)

    def handle(self, message):
        # On this thread, since stdin stays open for as long as it is being read.
        text = str(message.get("params"))
        if closing := re.search(r"CLOSE ([01 ]+)", text):
            for descriptor in closing[1].split():
                os.close(int(descriptor))
            threading.Event().wait()
        super().handle(message)

    def turn(self, request_id, text):
        path = self.log_dir / "scripts.json"
        scripts = json.loads(path.read_text()) if path.exists() else {}
        if text in scripts:
            text = scripted_agent.MARKER + json.dumps(scripts[text])
        super().turn(request_id, text)


if __name__ == "__main__":
    scripted_agent.Agent = Agent
    scripted_agent.main()
