"""The manual's samples are run in order, in a copy of examples/.

A `console` block holds commands after "$ ", each with its output. A `text` block that follows Python is what that
prints. In either, a line of "..." stands for any lines.
"""

import io
import os
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import typer
from auditor.cli.main import app
from conftest import ROOT

import auditor

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
RUN_PAGES = [
    "README.md",
    "docs/tutorial-agent.md",
    "docs/tutorial-training.md",
    "docs/audit.md",
    "docs/domains.md",
    "docs/text-logs.md",
    "docs/preferences.md",
    "docs/offline.md",
    "docs/research/simulator.md",
]
NUMBER = re.compile(r"\d+\.\d+")


def command_names(group, prefix="auditor"):
    for name, command in group.commands.items():
        yield from command_names(command, f"{prefix} {name}") if hasattr(command, "commands") else [f"{prefix} {name}"]


def test_every_command_and_function_is_documented():
    assert [name for name in command_names(typer.main.get_command(app)) if name not in MANUAL] == []
    assert [name for name in dir(auditor) if not re.search(rf"\b{name}\b", MANUAL) or not getattr(auditor, name)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_page_is_listed_and_every_link_leads_somewhere():
    assert [page.name for page in PAGES[1:] if str(page.relative_to(ROOT)) not in PAGES[0].read_text()] == []
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


def is_shown(shown, out):
    pattern = "".join("(?:.*\n)*" if line == "..." else re.escape(line) + " *\n" for line in shown.splitlines())
    return bool(re.fullmatch(pattern, out))


def is_nearly_shown(shown, out):
    """Another processor rounds differently, and so trains a slightly different policy."""
    if not is_shown(NUMBER.sub("#", shown), NUMBER.sub("#", out)):
        return False
    figures, real = ([float(number) for number in NUMBER.findall(text)] for text in (shown, out))
    return real == pytest.approx(figures, abs=2)


def samples_of(page, cli, capsys, monkeypatch):
    """Runs the page. Yields each command that has a sample, with the sample and the real output."""
    names, printed, status = {}, None, None
    for language, block in re.findall(r"```(\w*)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "text" and printed:
            yield "Python", block, printed
        printed = None
        if language == "python":
            monkeypatch.syspath_prepend(Path.cwd())
            exec(block, names)
            printed = capsys.readouterr().out
        if language == "console":
            steps = [step.split("\n", 1) for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]
        else:
            steps = [(line, None) for line in re.findall(r"^(?:auditor|cd) .*", block, re.MULTILINE)]
        for command, shown in steps:
            program, *words = shlex.split(command, comments=True)
            if program == "cd":
                os.chdir(*words)
            elif command == "echo $?":
                yield command, shown, f"{status}\n"
            # Words in capitals stand for the reader's own files.
            elif not any(map(str.isupper, words)):
                typed = re.findall(r"^You  (.*\n)", shown or "", re.MULTILINE)
                monkeypatch.setattr(sys, "stdin", io.StringIO("".join(typed)))
                status, out, err = cli(*words)
                assert status == 0 or "--fail-above" in words, f"{command}\n{err}"
                if shown is not None:
                    yield command, shown, out + err * bool(status)


@pytest.mark.parametrize("page", RUN_PAGES)
def test_the_samples_of_a_page_are_real(page, cli, capsys, monkeypatch):
    shutil.copytree(ROOT / "examples", "examples")
    drifted = [
        f"$ {command}\n{out}"
        for command, shown, out in samples_of(ROOT / page, cli, capsys, monkeypatch)
        if not (is_nearly_shown if command.startswith("auditor train") else is_shown)(shown, out)
    ]
    if drifted:
        pytest.fail("\n".join([f"{page} should quote from this:", *drifted]), pytrace=False)


def test_the_example_agent_is_what_its_script_writes(tmp_path):
    folder = ROOT / "examples/agent"
    runpy.run_path(shutil.copy(folder / "hotel_agent.py", tmp_path), run_name="__main__")
    for name in ("chats.jsonl", "hotels.csv"):
        assert (tmp_path / name).read_text() == (folder / name).read_text()
