"""A program that sends one notification. Apprise is large, so the server never loads it.

It reads the service's URL and the note as JSON, and exits with the reason if it fails.
"""

import io
import json
import logging
import signal
import sys

SECONDS = 30
_KINDS = {"ok": "success", "warning": "warning", "error": "failure"}


def main() -> None:
    signal.alarm(SECONDS)  # It ends itself, so it cannot linger even after the server has gone.
    import apprise

    job = json.load(sys.stdin.buffer)
    complaints = io.StringIO()
    logging.basicConfig(stream=complaints, level=logging.WARNING, format="%(message)s")
    service = apprise.Apprise.instantiate(job["url"])
    if service is None:
        sys.exit(complaints.getvalue() or "Apprise does not understand this URL")
    kind = apprise.NotifyType(_KINDS.get(job["tone"], "info"))
    # As text, so that a title is escaped for services that take HTML or Markdown.
    text = apprise.NotifyFormat.TEXT
    if not apprise.Apprise(service).notify(job["body"], job["title"], kind, text):
        sys.exit(complaints.getvalue() or "The service refused it")


if __name__ == "__main__":
    main()
