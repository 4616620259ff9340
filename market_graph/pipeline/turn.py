"""Waiting for other writers, without seeming to hang."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Timer

from market_graph.progress import OnProgress
from market_graph.store.base import Store

_PATIENCE = 1.0  # seconds


@contextmanager
def turn(store: Store, on_progress: OnProgress) -> Iterator[None]:
    """The store's turn for a whole log. `on_progress` hears of a long wait, on another thread."""
    notice = Timer(_PATIENCE, on_progress, ("waiting for another writer", 0, 0))
    with ExitStack() as stack:
        notice.start()
        try:
            stack.enter_context(store.turn())
        finally:
            notice.cancel()
            notice.join()
        yield
