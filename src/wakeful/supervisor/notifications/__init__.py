"""Telling a person that a task wants them, through the services that the config names."""

from wakeful.supervisor.notifications.outbox import duty, test

__all__ = ["duty", "test"]
