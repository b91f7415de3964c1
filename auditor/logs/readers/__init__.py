"""One reader for each outside format. All give batches of the same tables."""

from collections.abc import Iterator

from auditor.core.errors import InputError
from auditor.logs.readers import multiwoz, plain
from auditor.logs.sources import JsonFile, Source
from auditor.logs.tables import Batch

READERS = {"plain": plain, "multiwoz": multiwoz}


def read_source(source: Source) -> Iterator[Batch]:
    """Recognise the format by its structure, and read the file."""
    file = JsonFile(source)
    for reader in READERS.values():
        if reader.recognises(file.first):
            yield from reader.read(file)
            return
    raise InputError(f"{source}: JSON, but not a log in a format that auditor reads ({', '.join(READERS)})")
