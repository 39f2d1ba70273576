"""One module for each verb. Each has a `command`, whose summary is in `root`."""
