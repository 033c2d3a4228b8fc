"""Ctrl-C during a call into the engine."""

import threading
import time
from collections.abc import Callable
from concurrent import futures
from typing import TypeVar

from ._core import StopSource

T = TypeVar("T")

_POLL_SECONDS = 0.02
# Short enough for blocks that are 100 times slower than those of the previous call.
_MAX_INLINE_SECONDS = 0.002


class InterruptibleRunner:
    """Runs work on another thread, since only Python code on the main thread handles signals.

    Starting a thread takes about 0.1 ms, so calls that are expected to be short run inline.
    """

    def __init__(self) -> None:
        self._previous_layout: object = None
        self._seconds_per_row = 0.0

    def run_work(self, work: Callable[[StopSource], T], row_count: int, layout: object) -> T:
        """Returns `work(stop_source)`. For one `layout`, its duration grows with `row_count`.

        If a signal handler raises an exception, this requests a stop and raises it at once. `work`
        then ends in the background, and its result is discarded.
        """
        stop_source = StopSource()
        if threading.current_thread() is not threading.main_thread():
            return work(stop_source)

        def run_timed_work() -> T:
            start = time.perf_counter()
            result = work(stop_source)
            if row_count > 0:
                self._seconds_per_row = (time.perf_counter() - start) / row_count
                self._previous_layout = layout
            return result

        is_short = 0 < row_count * self._seconds_per_row < _MAX_INLINE_SECONDS
        if is_short and layout == self._previous_layout:
            return run_timed_work()

        future: futures.Future[T] = futures.Future()
        thread = threading.Thread(target=_complete_future, args=(future, run_timed_work))
        try:
            thread.start()
            # A signal that the kernel delivers to another thread does not end the wait.
            while not futures.wait([future], _POLL_SECONDS).done:
                pass
        finally:
            stop_source.request_stop()
        thread.join()
        return future.result()


def _complete_future(future: futures.Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)
