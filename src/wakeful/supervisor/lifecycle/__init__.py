"""What happens to a task, and when. It all runs in the writer's thread, inside a transaction.

The other modules record what has happened. `advance` then looks at the task as it stands and
takes whatever step is due, so a restart needs no path of its own.
"""
