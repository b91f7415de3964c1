import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from auditor.cli.main import main
from hypothesis import HealthCheck, settings

import auditor

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT.parent / "shared"

# Read as numba loads, here and in the tests' own processes. The wheel's test runs the kernels unchecked.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def samples():
    """Third-party data, which is not part of the project."""
    if not (SAMPLES / "data").is_dir():
        pytest.skip("the third-party sample data is absent")
    return SAMPLES / "data"


@pytest.fixture(scope="session")
def movie(samples, tmp_path_factory):
    return auditor.import_domain("movie", samples / "movie", tmp_path_factory.mktemp("movie"))


@pytest.fixture(scope="session")
def multiwoz(samples, tmp_path_factory):
    return auditor.import_domain("multiwoz", samples / "multiwoz", tmp_path_factory.mktemp("multiwoz"))


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs the command line in this process, in an empty folder, 80 columns wide."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["auditor", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        return Result(
            stopped.value.code, out, "".join(line for line in err.splitlines(True) if "Compiling" not in line)
        )

    return run
