"""All that acts: the one writer of the record, the links to keepers, and the timers."""
