"""Holding the record, and what people were told, against what the agents say reached them."""

from collections import Counter, defaultdict

from wakeful.core.events import decode_events, encoder
from wakeful.core.reducer import fold


def judge(server, people, hurt):
    """A line for each thing that went wrong."""
    log = server.agent_log()
    task_of = {entry["pid"]: entry["task"] for entry in log if entry["event"] == "started"}
    by_task = defaultdict(list)
    for entry in log:
        by_task[task_of[entry["pid"]]].append(entry)
    listed = server.get("/tasks", limit=1000)
    tasks = listed["items"]
    while listed["next"]:
        listed = server.get("/tasks", limit=1000, cursor=listed["next"])
        tasks += listed["items"]
    wrong = [f"the server logged {line[:2000]}" for line in server.errors()]
    if {task["id"] for task in tasks} != set(people.created):
        wrong.append("the tasks are not exactly those that were acknowledged")
    for task in tasks:
        events, entries = server.events(task["id"]), by_task[task["id"]]
        requests = server.get("/requests", task=task["id"], state="any")["items"]
        people.counts["events"] += len(events)
        found = [
            *_output(events, entries, hurt),
            *_prompts(entries),
            *_responses(requests, entries, people.won, hurt, task["state"] != "completed"),
            *_state(task, events, entries, people),
        ]
        wrong += [f"{task['id']}: {line}" for line in found]
    return wrong


def _output(events, entries, hurt):
    recorded = defaultdict(list)
    for event in events:
        if event["type"] == "tool_call" and "title" in event["data"]:
            pid, number = event["data"]["id"].split("-")
            recorded[int(pid)].append(int(number))
    for pid, numbers in recorded.items():
        if numbers != list(range(len(numbers))):
            yield f"output of {pid} was lost, doubled or reordered"
    for entry in entries:
        written = entry.get("calls", 0)
        if entry["pid"] not in hurt and len(recorded[entry["pid"]]) < written:
            yield f"{entry['pid']} wrote {written} calls, and the record has fewer"


def _prompts(entries):
    # One whose arrival was unknown is offered again in other words, and only by a person.
    texts = [entry["text"] for entry in entries if entry["event"] == "prompt"]
    for text, count in Counter(t for t in texts if t.startswith("SCRIPT")).items():
        if count > 1:
            yield f"the prompt {text[:40]} was sent {count} times"


def _responses(requests, entries, won, hurt, cut_short):
    asked = {(e["pid"], e["id"]): e["about"] for e in entries if e["event"] == "asked"}
    replies = [e for e in entries if e["event"] == "answered"]
    if max(Counter((e["pid"], e["reply"]["id"]) for e in replies).values(), default=0) > 1:
        yield "a call was answered twice"
    got = Counter()
    for entry in replies:
        result = entry["reply"]["result"]
        said = result.get("content", {}).get("choice") or result.get("outcome", {}).get("optionId")
        if said in ("a", "b", "once", "always"):
            got[asked[entry["pid"], entry["reply"]["id"]], said] += 1
    for entry in entries:
        if entry["event"] == "prompt" and entry["text"].startswith("You asked: "):
            got[tuple(entry["text"].removeprefix("You asked: ").split("\nMy answer: "))] += 1
    given = Counter()
    for request in requests:
        response = won.get(request["id"])
        stored = request["response"] or {}
        if bool(response) != bool(stored) or (response or {}).get("decision") != stored.get(
            "decision"
        ):
            yield f"{request['id']} was acknowledged as {response}, and stored as {stored}"
        elif request["kind"] == "question" and response:
            given[
                request["headline"], "ab"[int(response["answers"]["choice"]["options"][0]) - 1]
            ] += 1
        elif response and response["decision"] == "approve":
            given[request["proposal"]["title"], "once"] += 1
    if extra := got - given:
        yield f"the agent was given what no person gave, or given it twice: {dict(extra)}"
    if (missing := given - got) and not cut_short and not hurt & {e["pid"] for e in entries}:
        yield f"acknowledged responses never reached the agent: {dict(missing)}"


def _state(task, events, entries, people):
    if [event["revision"] for event in events] != list(range(1, task["revision"] + 1)):
        yield f"its {len(events)} events are not revisions 1 to {task['revision']}"
    if fold(decode_events(encoder.encode(events))).state != task["state"]:
        yield "its events do not replay to its state"
    seen = people.watched.get(task["id"], [])
    if seen != events[: len(seen)]:
        yield "a stream gave other events than the record holds"
    endings = [entry["reason"] for entry in entries if entry["event"] == "turn_ending"]
    finished = [e for e in events if e["type"] == "turn_ended" and e["data"]["end"] == "finished"]
    if len(finished) > endings.count("end_turn") or (task["state"] == "completed" and not finished):
        yield "it is shown as finished more often than its agent finished"
    if task["id"] in people.canceled and task["state"] != "canceled":
        yield f"its cancel was acknowledged, and it is {task['state']}"
    if task["state"] == "canceled" and not task["parent"] and task["id"] not in people.canceled:
        given_up = [e for e in events if e["data"].get("state") == "given_up"]
        if not given_up:
            yield "nobody canceled it"
