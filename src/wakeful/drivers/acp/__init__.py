"""The Agent Client Protocol, version 1, from the client's side.

This is our own because the official client cannot pick up a live agent in the middle of a turn.
"""
