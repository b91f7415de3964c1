"""Scratch folders that a killed process can't leave behind for long.

Each has a lock file beside it, made first and removed last. The system frees a dead process's locks, so a folder whose
lock is free is abandoned, and whoever next makes one nearby removes it.
"""

import re
import shutil
import tempfile
import uuid
import weakref
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from auditor.core.errors import blaming

PARTIAL = ".partial-"
KEEP = "ready"
"""While this folder in a scratch folder has files, they may be the only copy, and wait for the owner's successor."""
TEMPORARY = "the temporary folder (TMPDIR)"

_LOCK_NAME = re.compile(rf"{re.escape(PARTIAL)}[0-9a-f]{{32}}\.lock")


class Lease:
    """The sole use of `folder`, which may not exist yet. Raises TimeoutError after `patience` seconds; -1: never."""

    def __init__(self, folder: Path, patience: float) -> None:
        self.folder = folder
        self._lock = FileLock(f"{folder}.lock", thread_local=False)
        self._lock.acquire(timeout=patience)

    def end(self) -> None:
        try:
            if not any(self.folder.glob(f"{KEEP}/*")):
                shutil.rmtree(self.folder, ignore_errors=True)
                with suppress(OSError):
                    Path(self._lock.lock_file).unlink()
        finally:
            self._lock.release()


def sweep(home: Path) -> None:
    """Remove the abandoned scratch folders in `home`."""
    for lock in home.glob(f"{PARTIAL}*.lock"):
        if _LOCK_NAME.fullmatch(lock.name):
            with suppress(OSError):  # In use, or someone else's.
                Lease(lock.with_suffix(""), patience=0).end()


class Scratch:
    """Like `TemporaryDirectory`: it goes at the end of a `with` block, or else with this object."""

    def __init__(self) -> None:
        with blaming(TEMPORARY):
            home = Path(tempfile.gettempdir())
            sweep(home)
            lease = Lease(home / f"{PARTIAL}{uuid.uuid4().hex}", patience=-1)
            self.name, self._remove = str(lease.folder), weakref.finalize(self, lease.end)
            lease.folder.mkdir(mode=0o700)

    def __enter__(self) -> str:
        return self.name

    def __exit__(self, *raised: object) -> None:
        self._remove()
