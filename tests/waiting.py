import time


def until(condition, what="a condition to hold", timeout=120, pause=0.2):
    """The first true value of `condition`."""
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what() if callable(what) else what}")
        time.sleep(pause)
    return found
