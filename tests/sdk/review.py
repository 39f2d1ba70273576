"""The worked example on a real server."""

from tests.support.waiting import until
from wakeful import demo

INCIDENT = "INC-101: Checkout timed out after a deploy"


class Review:
    def __init__(self, server):
        self.server = server
        self.config = demo.prepare(server.work)
        self.offline = server.work / "specialist-offline"
        self.id = None
        server.configure(self.config)

    def start(self, **fields):
        self.id = self.server.run(agent="demo", prompt=demo.PROMPT, **fields)
        return self

    def choose(self):
        self.server.answer(self.request("question"), INCIDENT)
        return self

    def request(self, kind):
        return self.server.request(self.id, kind)

    def wait(self, wanted):
        return self.server.wait(self.id, wanted)

    def approve_and_finish(self):
        self.server.decide(self.request("approval"), "approve")
        return self.wait("review")

    def subtasks(self):
        return self.server.get("/tasks", parent=self.id)["items"][::-1]

    def wait_for_subtask(self):
        return until(self.subtasks, "a sub-task")[0]

    def exports(self):
        return [path.read_text() for path in self.server.work.glob("exports/*")]

    def report(self, **version):
        return self.server.http.get(f"/tasks/{self.id}/artifacts/report.md", params=version).text
