"""Making and inspecting domains."""

from pathlib import Path

from auditor.core.folders import PathLike, require_writable, writing
from auditor.domain.domain import Domain, load_domain
from auditor.domain.published import read_published


def import_domain(kind: str, folder: PathLike, out: PathLike, *, overwrite: bool = False) -> Domain:
    """Write the domain folder `out` from a data set's published files, which are found by name under `folder`."""
    require_writable(out, "domain", overwrite)
    domain = read_published(kind, Path(folder))
    with writing(out, "domain", overwrite) as scratch:
        domain.save(scratch)
    return load_domain(out)
