"""Result folders that appear whole or not at all, and never take the place of someone's files."""

import json
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from auditor.core.errors import InputError, blaming, require

MANIFEST = "auditor.json"
FORMATS = {"logs": 1, "domain": 1, "audit": 1, "run": 1, "experiment": 1, "experiences": 1, "risk": 1, "repairs": 1}
"""The newest format version of each kind of folder."""

PathLike = str | Path
CHECKPOINT = ".checkpoint"
"""In a run's folder while it trains, and no part of the result."""
_PARTIAL = ".partial-"


def require_known_format(version: object, kind: str, source: object) -> None:
    require(isinstance(version, int), f"{source}: its format version is missing or damaged")
    require(
        isinstance(version, int) and version <= FORMATS[kind],
        f"{source}: format {version} is newer than this auditor reads ({FORMATS[kind]}); upgrade auditor",
    )


def kind_of(folder: Path) -> str | None:
    """The kind of result that auditor wrote to `folder`, or None for any other folder."""
    return str(_manifest(folder)["kind"]) if (folder / MANIFEST).is_file() else None


def read_manifest(folder: Path, kind: str) -> dict[str, Any]:
    require(folder.exists(), f"{folder}: no such folder")
    found = kind_of(folder)
    require(found or not (folder / CHECKPOINT).exists(), f"{folder}: its training has not finished; see train --resume")
    require(found == kind, f"{folder}: not a {kind} folder ({f'its kind is {found}' if found else f'no {MANIFEST}'})")
    manifest = _manifest(folder)
    require_known_format(manifest.get("format"), kind, folder)
    return manifest


def read_json(path: Path) -> Any:
    with blaming(path, ValueError, expected="valid JSON"):
        return json.loads(path.read_text(encoding="utf-8-sig"))


def _manifest(folder: Path) -> dict[str, Any]:
    manifest = read_json(folder / MANIFEST)
    require(
        isinstance(manifest, dict) and "kind" in manifest and isinstance(manifest.get("files"), list),
        f"{folder / MANIFEST}: not a manifest that auditor wrote",
    )
    return dict(manifest)


def write_manifest(folder: Path, kind: str) -> None:
    manifest = {"kind": kind, "format": FORMATS[kind], "files": _files_in(folder)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def _files_in(folder: Path) -> list[str]:
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())
    return sorted(name for name in names if name != MANIFEST and not name.startswith((_PARTIAL, f"{CHECKPOINT}/")))


def require_writable(out: PathLike, kind: str, overwrite: bool) -> None:
    """Refuse unless `out` is new, empty, or (with `overwrite`) holds only an earlier result of this kind."""
    folder = Path(out)
    if not folder.exists():
        return
    require(folder.is_dir(), f"{out}: exists and is not a folder; choose another --out")
    files, found = _files_in(folder), kind_of(folder)
    if not files and not found:
        return
    require(found == kind, f"{out}: holds other files; choose a new or empty folder")
    require(overwrite, f"{out}: already holds a result; choose another --out, or replace it with --overwrite")
    if added := sorted(set(files) - set(_manifest(folder)["files"])):
        raise InputError(f"{out}: auditor did not write {added[0]}; move it, or choose another --out")


@contextmanager
def writing(out: PathLike, kind: str, overwrite: bool = False) -> Iterator[Path]:
    """Yield a hidden scratch folder, which becomes `out` if the block ends without an error."""
    require_writable(out, kind, overwrite)
    folder = Path(out).resolve()
    # An empty folder may be a mount point or the working directory, so it is filled rather than replaced.
    fill = folder.is_dir() and kind_of(folder) is None
    scratch = (folder if fill else folder.parent) / f"{_PARTIAL}{uuid.uuid4().hex}"
    try:
        with blaming(out):
            scratch.mkdir(parents=True)
            yield scratch
            write_manifest(scratch, kind)
            require_writable(out, kind, overwrite)
            if fill:
                for entry in sorted(scratch.iterdir(), key=lambda path: path.name == MANIFEST):
                    entry.replace(folder / entry.name)
            else:
                _swap(scratch, folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _swap(new: Path, folder: Path) -> None:
    old = folder.with_name(f"{folder.name}.replaced-{uuid.uuid4().hex[:8]}")
    if folder.exists():
        folder.rename(old)
    new.rename(folder)
    shutil.rmtree(old, ignore_errors=True)


def require_writable_file(path: PathLike, signature: str, overwrite: bool) -> None:
    """Refuse unless the file is new, empty, or (with `overwrite`) starts as auditor's own do."""
    if Path(path).exists():
        with blaming(path), Path(path).open("rb") as file:
            start = file.read(len(signature.encode()))
        require(
            start in (b"", signature.encode()), f"{path}: exists, and auditor did not write it; choose another name"
        )
        require(overwrite or not start, f"{path}: already exists; choose another name, or replace it with --overwrite")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a hidden scratch file, which becomes `path` if the block ends without an error."""
    target = Path(path).resolve()
    scratch = target.with_name(f"{_PARTIAL}{uuid.uuid4().hex}")
    with blaming(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def write_file(path: PathLike, pieces: Iterable[str]) -> int:
    """The file appears whole or not at all. Returns the number of pieces."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        return sum(1 for _ in map(file.write, pieces))
