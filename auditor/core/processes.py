"""Worker processes and threads."""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_THREADS = 8


def on_threads(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Generator[_Result, None, None]:
    """`function` of each item, in order, with a thread for each core."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        yield from threads.map(function, items)


def end_with(parent: int) -> None:
    """Call in a worker as it starts. A killed parent can't stop its workers, so they watch for it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    # On Windows, a launcher can stand between the two, and the parent's id never changes.
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
