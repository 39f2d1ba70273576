"""The HTTP API and the built page. It checks who calls, and leaves the rest to the supervisor."""
