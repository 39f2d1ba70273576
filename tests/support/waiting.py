import time


def until(condition, what="the condition", seconds=30):
    """Poll until `condition` gives something true, and return that. `what` may be a function."""
    deadline, pause = time.monotonic() + seconds, 0.003
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {what() if callable(what) else what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value
