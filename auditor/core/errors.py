"""The one error that means "fix your input", as opposed to a fault of ours."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

_SYSTEM_ERROR = re.compile(r"\(os error (\d+)\)")
"""Polars passes on the system's errors, such as a full disk, only in the text of its own."""


class InputError(ValueError):
    """Bad input or usage. The message is one line that names the file or option, and the cause."""


def first_line(error: BaseException) -> str:
    """What a library's error says, without the path, query or traceback that it appends."""
    if isinstance(error, UnicodeDecodeError):
        return "it is not UTF-8 text; save it as UTF-8"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    if found := _SYSTEM_ERROR.search(str(error)):
        return os.strerror(int(found[1])).lower()
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextmanager
def blaming(file: object, *kinds: type[BaseException], expected: str = "") -> Iterator[None]:
    """Turn the given errors, and those of any unreadable file, into an `InputError` that names `file`."""
    try:
        yield
    except InputError:
        raise
    except (OSError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{file}: {first_line(error)}") from error
    except kinds as error:
        cause = f"not {expected} ({first_line(error)})" if expected else first_line(error)
        raise InputError(f"{file}: {cause}") from error
    except Exception as error:
        if not _SYSTEM_ERROR.search(str(error)):
            raise
        raise InputError(f"{file}: {first_line(error)}") from error


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)
