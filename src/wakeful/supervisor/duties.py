"""The server's background duties, each in a module of its own.

A duty is called once, before any task is looked at, to add its listeners and spawn its work.
"""

from wakeful.supervisor import disk, logs, notifications, retention, search, telemetry, workspaces

DUTIES = (
    logs.duty,
    disk.duty,
    workspaces.duty,
    notifications.duty,
    search.duty,
    telemetry.duty,
    retention.duty,
)
