"""The members of a JSON array, a block of the file at a time. The libraries that stream JSON also parse it, slowly."""

from collections.abc import Iterator

import numpy as np

from auditor.core.documents import MOST_RECORD_BYTES
from auditor.core.errors import InputError, require
from auditor.core.files import BYTE_ORDER_MARK, Source, size_text

_BLOCK = 1 << 20
_QUOTE, _BACKSLASH, _COMMA = b'"\\,'
_OPENING, _CLOSING = b"{}"
_SQUARE = 0x20
"""With this bit set, a square bracket is a curly one."""


def array_members(source: Source) -> Iterator[bytes]:
    """Unparsed, and so unchecked."""
    with source.open() as file:
        rest = file.read(_BLOCK).removeprefix(BYTE_ORDER_MARK).lstrip().removeprefix(b"[")
        while True:
            start = 0
            for end in _find_ends(rest):
                if member := rest[start:end].strip():
                    yield member
                start = end + 1
            if start and rest[start - 1] != _COMMA:
                require(not (rest[start:] + file.read(_BLOCK)).strip(), f"{source}: more follows the end of its array")
                return
            too_big = f"{source}: a record is larger than {size_text(MOST_RECORD_BYTES)}, the limit for one"
            require(len(rest) - start <= MOST_RECORD_BYTES, too_big)
            if not (block := file.read(max(_BLOCK, len(rest) - start))):
                raise InputError(f"{source}: the JSON stops short, as in a truncated file")
            rest = rest[start:] + block


def _find_ends(text: bytes) -> list[int]:
    """The commas between members, and the array's closing bracket, in a text that begins at a member."""
    characters = np.frombuffer(text, np.uint8)
    escapes = characters == _BACKSLASH
    if (escapes[1:] & escapes[:-1]).any():
        escapes = np.frombuffer(text.replace(b"\\\\", b"  "), np.uint8) == _BACKSLASH
    quotes, curled = characters == _QUOTE, characters | _SQUARE
    quotes[1:] &= ~escapes[:-1]
    marks = np.flatnonzero((curled == _OPENING) | (curled == _CLOSING) | (characters == _COMMA))
    if not len(marks):
        return []
    # A mark is within a string if an odd number of quotes come before it.
    marks = marks[~np.logical_xor.accumulate(np.logical_xor.reduceat(quotes, np.append(0, marks))[:-1])]
    depths = np.cumsum((curled[marks] == _OPENING).astype(np.int8) - (curled[marks] == _CLOSING))
    last = min(np.flatnonzero(depths < 0)[:1], default=len(marks))
    is_end = (depths < 0) | ((depths == 0) & (characters[marks] == _COMMA))
    return list(marks[: last + 1][is_end[: last + 1]].tolist())
