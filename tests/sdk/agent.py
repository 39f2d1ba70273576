"""An agent for the SDK's tests. The prompt names the behaviour."""

import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path

from wakeful.sdk import Task, serve

print("at import, with no newline", end="")


def log(key, **fields):
    with open("calls", "a") as calls:
        print(key, file=calls)


def slow(key):
    log(key)
    while not Path("release").exists():
        time.sleep(0.01)


def needs_a_file():
    return Path("input").read_text()


async def noise(task: Task):
    print('{"jsonrpc": "2.0", "id": 3, "result": {"stopReason": "refusal"}}')
    os.write(1, b"\xff half a line")
    await task.step("child", subprocess.run, ["sh", "-c", "echo child; cat"])
    await task.say(f"stdin gave {sys.stdin.read()!r}")
    await task.say("lone \udc80")
    await task.say(" surrogate", join=True)


async def trace(task: Task):
    from opentelemetry.trace import get_current_span

    context = await task.step("look", lambda: get_current_span().get_span_context())
    await task.say(f"{context.trace_id:032x}")


async def forever(task: Task):
    try:
        await task.step("wait", asyncio.Event().wait)
    finally:
        await task.say(f"stopping={task.stopping}")


async def crash(task: Task):
    raise LookupError("no such thing")


async def questions(task: Task):
    colours = await task.ask("Which colours?", ["red", "green", "blue"], multiple=True)
    await task.progress(1, 2, "Asking")
    await task.say(f"{colours} {await task.ask('Why?', detail='In a word')}")


async def flaky(task: Task):
    await task.step("before", log, "before")
    await task.say(await task.step("read the input", needs_a_file, attempts=2, delay=0.01))


async def send(task: Task):
    await task.effect("Send", slow, destination="the outbox", compensation="Recall it")
    await task.say("Sent")


async def stamped(task: Task):
    await task.effect("Send", log, fields={"pid": os.getpid()})
    await task.ask("Go on?", ["Yes"])


async def money(task: Task):
    for _ in range(2):
        await task.charge("call", "0.30")
        await task.refund("unused", "0.10", of="call")
    await task.artifact("dot.png", b"\x89PNG\x00", final=True)


if __name__ == "__main__":
    serve(lambda task, prompt: globals()[prompt](task))
