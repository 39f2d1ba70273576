"""A self-hosted supervisor for long-running AI agent tasks."""

__version__ = "0.1.0"
