"""Whatever a user names as logs, as stored shards."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from auditor.core import progress
from auditor.core.errors import require
from auditor.core.folders import PathLike, kind_of, write_manifest
from auditor.logs.readers import read_source
from auditor.logs.reading import ReadingNotes, ReadOptions
from auditor.logs.sources import Source, sources_in
from auditor.logs.store import Shard, open_store, write_shards
from auditor.logs.tables import Batch

LogsLike = PathLike | Iterable[PathLike]


def as_paths(logs: LogsLike) -> list[Path]:
    paths = [Path(logs)] if isinstance(logs, str | Path) else [Path(path) for path in logs]
    require(paths, "name at least one log file or folder")
    return paths


def find_logs(paths: list[Path]) -> tuple[list[Shard], list[Source]]:
    """The shards of the stores among `paths`, and the other files. A file that is named twice counts once."""
    found: dict[Path, Path] = {}
    for path in paths:
        members = list(_walk(path))
        require(members, f"{path}: the folder holds no logs")
        for member in members:
            found.setdefault(member.resolve(), member)
    shards = [shard for path in found.values() if path.is_dir() for shard in open_store(path)]
    return shards, [source for path in found.values() if not path.is_dir() for source in sources_in(path)]


def _walk(path: Path) -> Iterator[Path]:
    """Files and stores. Auditor's other results, such as an audit kept beside its logs, are not logs."""
    if not path.is_dir() or kind_of(path) == "logs":
        yield path
    elif kind_of(path) is None:
        for member in sorted(path.iterdir()):
            if not member.name.startswith("."):
                yield from _walk(member)


def read_sources(sources: list[Source]) -> Iterator[Batch]:
    for done, source in enumerate(sources):
        progress.report(f"Reading {source}", done, len(sources))
        yield from read_source(source)


def open_logs(paths: list[Path], scratch: Path, options: ReadOptions) -> tuple[list[Shard], ReadingNotes]:
    """Files that are not yet in a store are written to one in the new folder `scratch`."""
    shards, sources = find_logs(paths)
    not_logs = [path.resolve() for path in options.not_logs]
    ignored = [source for source in sources if any(map(source.path.resolve().is_relative_to, not_logs))]
    sources = [source for source in sources if source not in ignored]
    require(shards or sources, f"{paths[0]}: holds no logs")
    if sources:
        scratch.mkdir()
        written = write_shards(scratch, read_sources(sources))
        require(written.dialogues, f"{sources[0]}: holds no dialogues")
        write_manifest(scratch, "logs")
        shards += open_store(scratch)
    return shards, ReadingNotes([str(source) for source in ignored])
