"""Worker processes."""

import os
import threading
import time


def end_with(parent: int) -> None:
    """Call in a worker as it starts. A killed parent can't stop its workers, so they watch for it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    # On Windows, a launcher can stand between the two, and the parent's id never changes.
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
