"""Steps for the agent in agent.py."""

import itertools

_calls = itertools.count()


def think(text):
    content = {"type": "text", "text": text}
    return {"update": {"sessionUpdate": "agent_thought_chunk", "content": content}}


def plan(*steps, done=0):
    statuses = ["completed"] * done + ["in_progress"] + ["pending"] * len(steps)
    entries = [
        {"content": text, "status": status, "priority": "medium"}
        for text, status in zip(steps, statuses, strict=False)
    ]
    return {"update": {"sessionUpdate": "plan", "entries": entries}}


def _call(title, kind, status, command=None, output=None, diff=None):
    call = {"toolCallId": f"call-{next(_calls)}", "title": title, "kind": kind, "status": status}
    if command:
        call["rawInput"] = {"command": command}
    if output:
        call["content"] = [{"type": "content", "content": {"type": "text", "text": output}}]
    if diff:
        path, old, new = diff
        call["content"] = [{"type": "diff", "path": path, "oldText": old, "newText": new}]
    return call


def tool(title, kind="read", status="completed", **details):
    return {"update": {"sessionUpdate": "tool_call", **_call(title, kind, status, **details)}}


def propose(title, kind, declared=None, **details):
    call = _call(title, kind, "pending", **details)
    if declared:
        call["_meta"] = {"wakeful": declared}
    options = [
        {"optionId": "once", "name": "Allow", "kind": "allow_once"},
        {"optionId": "always", "name": "Always allow", "kind": "allow_always"},
        {"optionId": "no", "name": "Reject", "kind": "reject_once"},
    ]
    params = {"toolCall": call, "options": options}
    return {"request": "session/request_permission", "params": params}


def form(message, required=(), **properties):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    params = {"mode": "form", "message": message, "requestedSchema": schema}
    return {"request": "elicitation/create", "params": params}


def artifact(name, final=False, **content):
    return {"request": "_wakeful/artifact", "params": {"name": name, "final": final, **content}}


def progress(done, total, label):
    return {"notify": "_wakeful/progress", "params": {"done": done, "total": total, "label": label}}


def effect(title, status, compensation=None):
    params = {"id": title, "title": title, "status": status, "compensation": compensation}
    return {"notify": "_wakeful/effect", "params": params}
