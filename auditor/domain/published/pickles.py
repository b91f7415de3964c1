"""Pickles of plain data, opened without running anything from them."""

import io
import pickle
from pathlib import Path
from typing import NoReturn

from auditor.core.errors import blaming, require


class _PlainDataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it refers to the code {module}.{name}")


def read_pickle(path: Path) -> object:
    # The unpickler can fail in any way on damaged input, as its documentation says.
    with blaming(path, Exception, expected="a whole pickle of plain data"):
        content = path.read_bytes()
        require(content, f"{path}: the file is empty")
        if not content.startswith(pickle.PROTO):
            # Git on Windows gives text pickles CRLF line ends; the text protocol escapes real ones.
            content = content.replace(b"\r\n", b"\n")
        return _PlainDataUnpickler(io.BytesIO(content), encoding="utf-8").load()
