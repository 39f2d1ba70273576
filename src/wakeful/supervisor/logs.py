"""The server's log."""

import logging

from wakeful.home import Home


def configure(home: Home) -> None:
    logging.basicConfig(filename=home.log, level=logging.INFO)
