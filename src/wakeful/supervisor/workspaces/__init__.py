"""Tasks' own workspaces: the slow work with git and runners that the record calls for."""

from wakeful.supervisor.workspaces.planning import plan
from wakeful.supervisor.workspaces.releasing import release
from wakeful.supervisor.workspaces.tending import duty

__all__ = ["duty", "plan", "release"]
