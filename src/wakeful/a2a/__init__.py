"""A bridge to a remote A2A agent, run as `python -m wakeful.a2a URL`. See docs/a2a.md."""
