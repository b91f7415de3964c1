import re
import shlex
import shutil

import pytest
import typer
from auditor.cli.main import app
from conftest import ROOT

import auditor

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def command_names(group, prefix="auditor"):
    for name, command in group.commands.items():
        yield from command_names(command, f"{prefix} {name}") if hasattr(command, "commands") else [f"{prefix} {name}"]


def test_every_command_and_function_is_documented():
    assert [name for name in command_names(typer.main.get_command(app)) if name not in MANUAL] == []
    assert [name for name in dir(auditor) if not re.search(rf"\b{name}\b", MANUAL) or not getattr(auditor, name)] == []


def test_every_page_is_listed_and_every_link_leads_somewhere():
    assert [page.name for page in PAGES[1:] if str(page.relative_to(ROOT)) not in PAGES[0].read_text()] == []
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    "page", ["README.md", "docs/audit.md", "docs/research/simulator.md", "docs/offline.md", "docs/preferences.md"]
)
def test_the_commands_and_python_of_a_page_run(page, cli):
    shutil.copytree(ROOT / "examples/logs", "examples/logs")
    shutil.copy(ROOT / "examples/faults.jsonl", "examples")
    for language, block in re.findall(r"```(\w*)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        if language == "python":
            exec(block, {})
        # Words in capitals stand for the reader's own files.
        for line in re.findall(r"^auditor (.*)", block, re.MULTILINE):
            words = shlex.split(line, comments=True)
            if not any(map(str.isupper, words)):
                assert cli(*words).status == 0, line


def test_the_readme_shows_the_real_report(cli):
    assert cli("detect", ROOT / "examples/logs").out in PAGES[0].read_text()
