"""Results that appear whole or not at all, and never take the place of someone's files.

A writer claims its path, so writers take turns, and works in a scratch folder beside it. A new result is renamed into
place. An existing folder may be a mount point or the working directory, so its entries are exchanged instead: the old
manifest leaves first and the new one comes last. Whoever next opens or claims the folder ends an interrupted exchange.
"""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from auditor.core import progress
from auditor.core.errors import InputError, blaming, require
from auditor.core.manifests import MANIFEST, Manifest, files_in, manifest_in, unfinished_in, write_manifest
from auditor.core.scratch import KEEP, PARTIAL, Lease, sweep

PathLike = str | Path
_OLD = "old"
_PATIENCE = 0.3
"""Seconds. A sweep holds a free lock for a moment."""


def kind_of(folder: Path) -> str | None:
    """The kind of result that auditor wrote to `folder`, or None for any other folder."""
    found = _manifest(folder)
    return found.kind if found else None


def read_manifest(folder: Path, kind: str) -> Manifest:
    require(folder.exists(), f"{folder}: no such folder")
    if (found := _manifest(folder)) is None:
        require(not unfinished_in(folder, kind).exists(), f"{folder}: the {kind} has not finished; see --resume")
        raise InputError(f"{folder}: not a {kind} folder (no {MANIFEST})")
    require(found.kind == kind, f"{folder}: not a {kind} folder (its kind is {found.kind})")
    return found


def _manifest(folder: Path) -> Manifest | None:
    settle(folder)
    return manifest_in(folder)


def settle(folder: Path) -> None:
    """Wait for an exchange that is going on in `folder`, or end one that was interrupted."""
    with blaming(folder):
        while folder.is_dir() and _is_half_exchanged(folder, work := _work_folder(folder.resolve())):
            try:
                lease = Lease(work, _PATIENCE)
            except TimeoutError:
                continue
            try:
                _recover(folder, work)
            finally:
                lease.end()


def require_writable(out: PathLike, kind: str, overwrite: bool) -> None:
    """Refuse unless `out` is new, empty, or (with `overwrite`) holds only an earlier result of this kind."""
    folder = Path(out)
    with blaming(out):
        if not folder.exists():
            return
        require(folder.is_dir(), f"{out}: exists and is not a folder; choose another --out")
        found, files = _manifest(folder), files_in(folder, kind)
        # One file is enough to refuse a folder, which may be someone's whole home.
        is_ours = found.kind == kind if found else not any(files)
        require(is_ours, f"{out}: holds other files; choose a new or empty folder")
        if found:
            require(overwrite, f"{out}: already holds a result; choose another --out, or replace it with --overwrite")
            _require_none(set(files) - set(found.files), out)


def _require_none(others: set[str], out: PathLike) -> None:
    if others:
        raise InputError(f"{out}: auditor did not write {min(others)}; move it, or choose another --out")


class Claim:
    """The sole right to write to a path."""

    def __init__(self, out: PathLike, target: Path, work: Path) -> None:
        self._out, self._target, self._work = out, target, work

    def _scratch(self) -> Path:
        """Never one that a killed writer had, since its workers can outlive it."""
        return self._work / uuid.uuid4().hex

    @contextmanager
    def writing(self, kind: str, overwrite: bool = False, among_others: bool = False) -> Iterator[Path]:
        """Yield a scratch folder, whose files become the result if the block ends without an error.

        With `among_others`, the earlier result's folder may hold other files too, and they stay.
        """
        if not among_others:
            require_writable(self._out, kind, overwrite)
        with blaming(self._out):
            (scratch := self._scratch()).mkdir()
            try:
                yield scratch
                write_manifest(scratch, kind)
            except InputError as error:
                raise InputError(str(error).replace(str(scratch), str(self._out))) from error
            if among_others:
                ours = read_manifest(self._target, kind).entries if kind_of(self._target) else set()
                _require_none((_names_in(self._target) & _names_in(scratch)) - ours - {MANIFEST}, self._out)
            else:
                require_writable(self._out, kind, overwrite)
            if self._target.exists():
                scratch.rename(self._work / KEEP)
                _exchange(self._target, self._work)
            else:
                scratch.rename(self._target)

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yield a scratch file, which becomes the result if the block ends without an error."""
        with blaming(self._out):
            yield (scratch := self._scratch())
            scratch.replace(self._target)


@contextmanager
def claiming(out: PathLike, wait: bool = True) -> Iterator[Claim]:
    with blaming(out, RuntimeError):  # A loop of links.
        target = Path(out).resolve()
        work = _work_folder(target)
        work.parent.mkdir(parents=True, exist_ok=True)
        try:
            lease = Lease(work, _PATIENCE)
        except TimeoutError as error:
            if not wait:
                raise InputError(f"{out}: another process is writing to it") from error
            progress.report(f"Waiting for another process that writes to {out}")
            lease = Lease(work, patience=-1)
    try:
        with blaming(out):
            _recover(target, work)
            sweep(work.parent)
            work.mkdir(exist_ok=True)
        yield Claim(out, target, work)
    finally:
        with suppress(OSError):
            _recover(target, work)
        lease.end()


@contextmanager
def writing(out: PathLike, kind: str, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch folder, whose files become the result `out` if the block ends without an error."""
    require_writable(out, kind, overwrite)
    with claiming(out) as claim, claim.writing(kind, overwrite) as scratch:
        yield scratch


def _work_folder(target: Path) -> Path:
    """On the same file system, and out of the way of tools that read `target` where that can be."""
    inside = target.is_dir() and (os.path.ismount(target) or not os.access(target.parent, os.W_OK))
    name = hashlib.sha256(b"" if inside else os.fsencode(target.name)).hexdigest()[:32]
    return (target if inside else target.parent) / f"{PARTIAL}{name}"


def _names_in(folder: Path) -> set[str]:
    return {entry.name for entry in folder.iterdir()}


def _is_half_exchanged(folder: Path, work: Path) -> bool:
    # Links could have a stranger's folder move files that lie elsewhere.
    return (
        not (folder / MANIFEST).exists()
        and (work / KEEP / MANIFEST).exists()
        and not any(path.is_symlink() for path in (work, work / KEEP, work / _OLD))
    )


def _exchange(folder: Path, work: Path) -> None:
    """It can be repeated from any point."""
    new, old = work / KEEP, work / _OLD
    old.mkdir(exist_ok=True)
    if (folder / MANIFEST).exists():
        (folder / MANIFEST).rename(old / MANIFEST)
    before, after, waiting = manifest_in(old), manifest_in(new), _names_in(new)
    arrived = after.entries - waiting if after else set()
    for name in ((before.entries if before else set()) | waiting) & (_names_in(folder) - arrived):
        (folder / name).rename(old / name)
    for name in sorted(waiting, key=lambda name: name == MANIFEST):
        (new / name).rename(folder / name)
    _discard(work)


def _recover(folder: Path, work: Path) -> None:
    """An exchange that had not begun is dropped, as is one whose files someone has deleted since."""
    if folder.is_dir() and _is_half_exchanged(folder, work):
        new = manifest_in(work / KEEP)
        if new and new.entries <= _names_in(work / KEEP) | _names_in(folder):
            _exchange(folder, work)
    _discard(work)


def _discard(work: Path) -> None:
    if work.is_dir() and not work.is_symlink():
        if (work / KEEP).exists():
            (work / KEEP).rename(work / uuid.uuid4().hex)  # At once, so that half of it is never taken for whole.
        for entry in work.iterdir():
            shutil.rmtree(entry, ignore_errors=True)


def require_writable_file(path: PathLike, signature: str, overwrite: bool) -> None:
    """Refuse unless the file is new, empty, or (with `overwrite`) starts as auditor's own do."""
    if Path(path).exists():
        with blaming(path), Path(path).open("rb") as file:
            start = file.read(len(signature.encode()))
        require(
            start in (b"", signature.encode()), f"{path}: exists, and auditor did not write it; choose another name"
        )
        require(overwrite or not start, f"{path}: already exists; choose another name, or replace it with --overwrite")


def write_file(path: PathLike, pieces: Iterable[str]) -> int:
    """The file appears whole or not at all. Returns the number of pieces."""
    with claiming(path) as claim, claim.replacing() as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        return sum(1 for _ in map(file.write, pieces))
