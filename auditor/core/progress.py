"""Progress goes to the `auditor` logger, so the library never prints and callers show it as they like."""

import logging

logger = logging.getLogger("auditor")
COMPILING = "Compiling kernels; later runs skip this"
COMPILED = "Compiled a kernel"
"""What was reported before COMPILING goes on."""


def report(activity: str, done: int = 0, total: int | None = None) -> None:
    """Log an INFO record that also carries `done` and `total` as attributes."""
    logger.info(activity, extra={"done": done, "total": total})
