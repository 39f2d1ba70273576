"""A Pod's main process, given to it as text. It keeps the Pod up until the Pod is deleted.

It passes that SIGTERM on to the keeper. Then it uses the grace period to let the server fetch the
last output and the work, which is done when the run's folder has gone.
"""

import os
import signal
import sys
import time


def main(folder: str = "") -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Orphans come here, and leave no zombie.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    signal.sigwait([signal.SIGTERM])
    while os.path.exists(folder):
        try:
            with open(os.path.join(folder, "agent")) as file:
                keeper = dict(field.split("=", 1) for field in file.read().split("\0"))
            os.kill(int(keeper["pid"]), signal.SIGTERM)
        except (OSError, ValueError):
            pass  # It has ended, or is just starting.
        time.sleep(0.1)


if __name__ == "__main__":
    main(*sys.argv[1:])
