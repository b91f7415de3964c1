"""The package as users get it: built from a git URL, installed outside the checkout, and read-only."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import polars as pl
import pytest
from conftest import ROOT

SOURCES = {"auditor": "auditor", "cli": "auditor/cli", "schemas": "auditor/schemas"}
# Root writes anywhere, unless it gives up the right.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []


def run(*command, **options):
    ended = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Of the working tree, so that uncommitted changes count."""
    repository, built = tmp_path_factory.mktemp("repository"), tmp_path_factory.mktemp("wheel")
    for name in SOURCES:
        shutil.copytree(ROOT / name, repository / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, repository)
    alone = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    alone["GIT_CONFIG_GLOBAL"] = os.devnull
    for step in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-m", "a"]):
        run("git", *step, cwd=repository, env=alone)
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    run(sys.executable, "-m", "pip", "wheel", *offline, "--wheel-dir", built, f"git+{repository.as_uri()}", env=alone)
    return next(built.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """An environment that borrows this one's dependencies, but not its editable auditor."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    run(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--no-deps", "--no-index", wheel)
    borrowed = [path for path in sys.path if path.endswith("site-packages")]
    Path(sysconfig.get_path("purelib", "venv", {"base": folder}), "borrowed.pth").write_text("\n".join(borrowed))
    run("chmod", "-R", "a-w", folder)
    assert subprocess.run([*UNPRIVILEGED, "touch", folder / "it"], capture_output=True, check=False).returncode
    yield folder
    run("chmod", "-R", "u+w", folder)


def as_user(program, *arguments, home, cwd):
    return run(*UNPRIVILEGED, program, *arguments, cwd=cwd, env={"HOME": str(home), "PATH": os.environ["PATH"]})


def test_the_wheel_holds_every_source_file_and_one_import_name(wheel):
    expected = {
        f"{place}/{path.relative_to(ROOT / name)}"
        for name, place in SOURCES.items()
        for path in (ROOT / name).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_detect_and_train_run_and_keep_their_kernels_at_home(installed, tmp_path):
    places = {"home": tmp_path, "cwd": tmp_path}
    where = as_user(installed / "bin/python", "-c", "import auditor; print(auditor.__file__)", **places)
    assert Path(where).is_relative_to(installed)
    shutil.copytree(ROOT / "examples/logs", tmp_path / "logs")
    found = json.loads(as_user(installed / "bin/auditor", "detect", "logs", "--html", "page.html", "--json", **places))
    assert (found["dialogues"], found["dead_ends"] > 100) == (300, True)
    trained = json.loads(as_user(installed / "bin/auditor", "train", "--agent", "ddr-se", "--json", **places))
    curve = pl.read_parquet(tmp_path / trained["out"] / "metrics.parquet")
    assert (trained["training_dialogues"], curve["success"].max() > 0.5) == (500, True)
    assert list(tmp_path.glob(".cache/**/*.nbi"))


def test_the_sql_for_tool_calls_and_the_reply_model_are_found(installed, tmp_path):
    def detect(example):
        shutil.copy(ROOT / "examples" / example, tmp_path)
        command = (installed / "bin/auditor", "detect", Path(example).name, "--json")
        return json.loads(as_user(*command, home=tmp_path, cwd=tmp_path))

    calls, words = detect("faults.jsonl"), detect("text/chats.txt")
    assert (calls["dead_ends"], calls["recovered"], calls["failed_calls"]) == (1, 1, 2)
    assert (words["dead_ends"], words["recovered"]) == (2, 2)


def test_kernels_run_where_no_cache_can_be_written(installed, tmp_path):
    gains = as_user(installed / "bin/auditor", "gain", "--domain", "stays", "--json", home=installed, cwd=tmp_path)
    assert json.loads(gains)["matches"] == 1000
