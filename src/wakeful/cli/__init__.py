"""The command line. A verb's module is imported only when that verb is used."""

from wakeful.cli.root import main

__all__ = ["main"]
