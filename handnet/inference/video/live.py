"""Keeping up with a source that does not wait."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future

POLL_SECONDS = 0.005


def freshest[T](items: Iterator[T], stop: threading.Event) -> Iterator[T]:
    """Reads them in a thread, and yields the newest each time. It raises what they raise."""
    newest: deque[T] = deque(maxlen=1)
    ending: Future[None] = Future()

    def read() -> None:
        try:
            for item in items:
                newest.append(item)
                if stop.is_set():
                    break
            ending.set_result(None)
        except Exception as error:
            ending.set_exception(error)

    threading.Thread(target=read, daemon=True).start()
    # It polls, because a signal's handler that sets `stop` would deadlock with a wait on it.
    while not stop.is_set():
        has_ended = ending.done()
        if newest:
            yield newest.pop()
        elif has_ended:
            return ending.result()
        else:
            time.sleep(POLL_SECONDS)
