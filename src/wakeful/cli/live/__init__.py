"""Following a task on a terminal: the transcript scrolls by, above a line to type on."""
