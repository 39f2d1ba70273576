"""A made-up working day, played by the scripted agent: one task in each state."""

import json

from tests.web.browser import agent_config, repository
from tests.web.steps import artifact, form, plan, progress, propose, think, tool

OLD = '''def charge(order, gateway):
    """Take payment for an order."""
    receipt = gateway.charge(order.total)
    order.mark_paid(receipt)
    return receipt
'''
NEW = OLD.replace(
    "    receipt = gateway.charge(order.total)\n",
    '    key = f"order-{order.id}"  # A retry must not charge twice.\n'
    "    receipt = gateway.charge(order.total, idempotency_key=key)\n",
)
PLAN = ("Reproduce the double charge", "Make the charge idempotent", "Run the payment tests")
REPORT = """\
Sign-in now limits each account to **5 attempts a minute**.

| Attempts in a minute | Reply |
|---|---|
| 1 to 5 | As before |
| 6 or more | `429`, with `Retry-After` |

- The counter lives in the cache, so all workers share it.
- I added four tests, and the whole suite passes.
"""
LIMITS = 'ATTEMPTS = 5\\n\\n\\ndef allowed(cache, account):\\n    return cache.incr(f"tries:{account}") <= ATTEMPTS\\n'  # noqa: E501
FOREVER = {"sleep": 3600}


def _choice(*options):
    choices = [{"const": name, "title": name, "description": text} for name, text in options]
    return {"type": "string", "oneOf": choices}


# Name: title, prompt, the state to wait for, and what the agent does.
TASKS = {
    "completed": (
        "Upgrade the CSV parser",
        "Upgrade the CSV parser and fix what breaks.",
        "review",
        [tool("Read requirements.txt"), {"cost": 0.31}, {"say": "Upgraded, and all tests pass."}],
    ),
    "review": (
        "Rate-limit the sign-in endpoint",
        "Limit sign-in attempts for each account, and add tests.",
        "review",
        [
            tool("Read auth/views.py"),
            {"shell": f"mkdir -p auth; printf '{LIMITS}' > auth/limits.py"},
            {"shell": "sed -i 's/Take payment/Take the payment/' payments/charge.py"},
            tool("Write auth/limits.py", "edit", diff=("auth/limits.py", None, "ATTEMPTS = 5\n")),
            tool("pytest", "execute", command="pytest", output="214 passed in 8.31s"),
            artifact("summary.md", final=True, text=REPORT),
            {"cost": 1.12},
            {"say": REPORT},
        ],
    ),
    "working": (
        "Port the reports to the new schema",
        "Port every report to the new orders schema.",
        "working",
        [progress(14, 22, "reports ported"), {"cost": 2.07}, tool("Read reports/tax.sql"), FOREVER],
    ),
    "question": (
        "Add a nightly database backup",
        "Add a nightly backup of the orders database.",
        "needs_input",
        [
            {"cost": 0.18},
            {"say": "The backup job is written, and needs somewhere to put its files."},
            form(
                "Where should the backups go?",
                ["place"],
                place=_choice(
                    ("Object storage", "Off site, kept for 30 days"),
                    ("A second disk", "Faster to restore, on the same machine"),
                ),
            ),
        ],
    ),
    "approval": (
        "Fix the double charge on checkout retry",
        "Customers are charged twice when checkout is retried. Find the cause and fix it.",
        "needs_input",
        [
            think("A retry probably reaches the gateway as a new charge."),
            tool("Search for gateway.charge", "search"),
            tool("Read payments/charge.py"),
            tool("pytest tests/test_retry.py", "execute", output="1 failed in 0.42s"),
            {
                "say": "I reproduced it. After a timeout, checkout calls `gateway.charge` again "
                "with **no idempotency key**, so the gateway sees two payments."
            },
            plan(*PLAN, done=1),
            {"cost": 0.42},
            propose("Add an idempotency key", "edit", diff=("payments/charge.py", OLD, NEW)),
        ],
    ),
}


def play(server):
    """Start the server, bring each task to its state, and return their ids by name."""
    server.configure(agent_config(server, "coder"))
    scripts = {prompt: steps for _, prompt, _, steps in TASKS.values()}
    (server.logs / "scripts.json").write_text(json.dumps(scripts))
    shop = repository(server.work / "shop", {"payments/charge.py": OLD})
    server.start()
    ids = {}
    for name, (title, prompt, state, _) in TASKS.items():
        ids[name] = server.run(agent="coder", title=title, prompt=prompt, cwd=str(shop), budget=5)
        server.wait(ids[name], lambda task, state=state: task["state"] == state and task["cost"])
    server.post(f"/tasks/{ids['completed']}/accept")
    return ids
