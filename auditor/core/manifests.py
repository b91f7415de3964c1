"""The file that marks a folder as a whole result, and gives its kind, format version and files."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from auditor.core.errors import blaming, require
from auditor.core.scratch import PARTIAL

MANIFEST = "auditor.json"
FORMATS = {"logs": 2, "domain": 1, "audit": 1, "run": 1, "experiment": 1, "experiences": 1, "risk": 1, "repairs": 1}
"""The newest format version of each kind of folder."""


class Manifest(NamedTuple):
    kind: str
    format: object
    files: list[str]

    @property
    def entries(self) -> set[str]:
        """The files and folders at the top."""
        return {name.partition("/")[0] for name in self.files}

    def as_json(self) -> str:
        return json.dumps(self._asdict(), indent=1) + "\n"


def read_json(path: Path) -> Any:
    with blaming(path, ValueError, expected="valid JSON"):
        return json.loads(path.read_text(encoding="utf-8-sig"))


def manifest_in(folder: Path) -> Manifest | None:
    if not (folder / MANIFEST).is_file():
        return None
    values = read_json(folder / MANIFEST)
    found = Manifest._make(map(values.get, Manifest._fields)) if isinstance(values, dict) else None
    # A later format may list its files otherwise.
    if found and isinstance(found.kind, str) and found.kind in FORMATS:
        require_known_format(found.format, found.kind, folder)
    require(
        found and isinstance(found.kind, str) and isinstance(found.files, list) and all(map(_is_inside, found.files)),
        f"{folder / MANIFEST}: not a manifest that auditor wrote",
    )
    return found


def _is_inside(name: object) -> bool:
    return isinstance(name, str) and name.isprintable() and not Path(name).anchor and ".." not in Path(name).parts


def require_known_format(version: object, kind: str, source: object) -> None:
    require(type(version) is int and version >= 1, f"{source}: its format version is missing or damaged")
    require(
        isinstance(version, int) and version <= FORMATS[kind],
        f"{source}: format {version} is newer than this auditor reads ({FORMATS[kind]}); upgrade auditor",
    )


def write_manifest(folder: Path, kind: str) -> None:
    manifest = Manifest(kind, FORMATS[kind], sorted(files_in(folder, kind)))
    with blaming(folder):
        (folder / MANIFEST).write_text(manifest.as_json(), encoding="utf-8")


def unfinished_in(folder: Path, kind: str) -> Path:
    """Where long work keeps what it needs to go on after a kill. It is no part of the result."""
    return folder / f".unfinished-{kind}"


def files_in(folder: Path, kind: str) -> Iterator[str]:
    passed_over = (PARTIAL, f"{unfinished_in(folder, kind).name}/")
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())
    return (name for name in names if name != MANIFEST and not name.startswith(passed_over))
