"""One finding in words, the same in the terminal, in JSON and on the page."""

from collections.abc import Iterator, Mapping
from typing import Any

from auditor.audit.explanation.advice import change, counted, listed, phrases, quoted, rescue
from auditor.audit.explanation.causes import CAUSES


def explained(finding: Mapping[str, Any]) -> Iterator[str]:
    """The cause, conflict, relaxations and rescue of a row of the findings table."""
    yield CAUSES[finding["cause"]].problem(phrases(finding))
    if conflict := finding["conflict"]:
        said = (f"{own['slot']}={quoted(own['value'])} ({own['speaker']}, turn {own['turn']})" for own in conflict)
        yield f"Conflict: {', '.join(said)}"
    if relaxations := finding["relaxations"]:
        ways = (f"{listed(way['drop'])} ({counted(way['rows'], 'row')})" for way in relaxations)
        yield f"Relax: drop {', or '.join(ways)}"
    for argument in dict.fromkeys(sweep["argument"] for sweep in finding["sweeps"] or ()):
        sweeps = [sweep for sweep in finding["sweeps"] if sweep["argument"] == argument]
        calls, values = sum(sweep["calls"] for sweep in sweeps), max(sweep["values"] for sweep in sweeps)
        label, most = (f"{len(sweeps):,} sweeps", "up to ") if sweeps[1:] else ("Sweep", "")
        yield f"{label}: {calls:,} calls tried {most}{values:,} values of {argument}"
    if retries := finding["retries"]:
        tried = (f"{change(own)} ({'rows' if own['found'] else 'nothing'})" for own in retries)
        yield f"Tried: {'; '.join(tried)}"
    if finding["rescue_act"]:
        when = f"{'after' if finding['responsible'] == 'tracker' else 'at'} turn {finding['fatal_turn']}"
        yield f"Rescue: {when}, {rescue(finding['rescue_act'], finding['rescue_slot'])}{_worth(finding['rescue_gain'])}"


def _worth(bits: float | None) -> str:
    """Each bit of information halves the matches, on a geometric average."""
    return f" (a typical answer rules out {min(max(1 - 2**-bits, 0.01), 0.99):.0%} of the rows)" if bits else ""
