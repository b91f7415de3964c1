"""What `--html` adds to an audit, as a process."""

from pathlib import Path

from measuring import Figure, command, simulate_turns


def figures(scratch, domain):
    simulate_turns(scratch / "large", 500_000, domain)
    page = scratch / "page.html"
    for name, logs in (
        ("300 dialogues", Path(__file__).parents[1] / "examples/logs"),
        ("500,000 turns", scratch / "large"),
    ):
        bare, with_page = command("detect", logs), command("detect", logs, "--html", page, "--overwrite")
        yield Figure(f"`detect --html` over `detect`, {name}", with_page.seconds / bare.seconds, "times", at_most=2)
        yield Figure("Its page", page.stat().st_size / 1e6, "MB", at_most=10)
