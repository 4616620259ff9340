"""What sets a command that runs until it is stopped apart from a job."""

import gc
import signal
from collections.abc import Callable


def become_service() -> Callable[[], bool]:
    """Gives whether SIGTERM or Ctrl-C has asked to stop. A second one ends the process at once."""
    asked = False

    def ask(*_: object) -> None:
        nonlocal asked
        if asked:
            raise KeyboardInterrupt
        asked = True

    signal.signal(signal.SIGTERM, ask)
    signal.signal(signal.SIGINT, ask)
    gc.set_threshold(5_000)  # a job's rare collections would each hold up an event for 40 ms
    return lambda: asked
