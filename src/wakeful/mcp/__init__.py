"""`wakeful mcp`: tasks as tools for an outside assistant. docs/mcp.md is the manual."""

from wakeful.mcp.server import serve

__all__ = ["serve"]
