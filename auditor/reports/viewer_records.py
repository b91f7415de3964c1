"""Dialogues as the page's viewer reads them: masked, and as JSON."""

from collections.abc import Callable
from functools import cache, partial
from itertools import islice
from typing import Any

import msgspec

from auditor.audit.explanation.advice import phrases
from auditor.audit.explanation.causes import CAUSES
from auditor.audit.results.exposure import RESULTS, without_prompts
from auditor.audit.results.transcripts import Fields, Turn
from auditor.core.redaction import Redaction
from auditor.reports.page_contents import Sampled

LONGEST_TEXT, LONGEST_LABEL = 20_000, 600
_MOST_CHARACTERS, _MOST_ATTRIBUTES = 1_000_000, 100

_Mask = Callable[[str], str]


def masked(redaction: Redaction, owner: str, longest: int, text: str) -> str:
    """Masking comes first, since it can't recognise half a value."""
    text = redaction.text(text, owner)
    return text if len(text) <= longest else f"{text[:longest]}… [{len(text) - longest:,} more characters left out]"


def records_within(sample: list[Sampled], redaction: Redaction, room: int) -> list[str]:
    """Those that fit in `room` bytes, in the order of the logs."""
    kept = {}
    for dialogue in sample:
        # Without a "<", no text can end the script element that holds it.
        record = msgspec.json.encode(_record(dialogue, redaction)).replace(b"<", rb"\u003c")
        if len(record) < room:
            kept[dialogue.number] = record.decode()
            room -= len(record) + 1
    return [kept[number] for number in sorted(kept)]


def _record(dialogue: Sampled, redaction: Redaction) -> dict[str, Any]:
    transcript = without_prompts(dialogue.transcript, redaction)
    texts = [text for turn in transcript.turns for text in (turn.text or "", *turn.acts)]
    # One huge dialogue must leave room for others.
    is_huge = sum(map(len, texts)) > _MOST_CHARACTERS
    longest = min(max(_MOST_CHARACTERS // len(texts), 100), LONGEST_TEXT) if is_huge else LONGEST_TEXT
    mask = cache(partial(masked, redaction, transcript.dialogue_id, longest))
    attributes = islice(transcript.attributes.items(), _MOST_ATTRIBUTES)
    return {
        # As in the ranking, whose links find a dialogue by it.
        "id": masked(redaction, RESULTS, LONGEST_LABEL, transcript.dialogue_id),
        "success": transcript.success,
        "length": transcript.length,
        "goal": list(map(mask, transcript.goal)),
        "attributes": [(mask(name), mask(str(value))) for name, value in attributes],
        "attributes_left_out": max(len(transcript.attributes) - _MOST_ATTRIBUTES, 0),
        "signals": dialogue.signals,
        "problems": dialogue.problems,
        "findings": [_finding(finding, dialogue, mask) for finding in transcript.findings],
        "turns": [_turn(turn, mask) for turn in transcript.turns],
    }


def _finding(finding: Fields, dialogue: Sampled, mask: _Mask) -> dict[str, Any]:
    record = {name: finding[name] for name in ("turn", "fatal_turn", "recovery_turn", "status", "cause", "evidence")}
    record |= {"domain": mask(finding["domain"]), "explanation": list(map(mask, finding["explanation"]))}
    if problem := dialogue.problem_of.get((finding["turn"], finding["domain"], finding["status"])):
        return record | {"problem": problem}
    is_only_swept = finding["status"] == "recovered" and finding["calls_wasted"] == 0
    return record if is_only_swept else record | {"fix": mask(CAUSES[finding["cause"]].fix(phrases(finding)))}


def _turn(turn: Turn, mask: _Mask) -> dict[str, Any]:
    record: dict[str, Any] = {"turn": turn.turn, "speaker": turn.speaker}
    if turn.text:
        record["text"] = mask(turn.text)
    if turn.acts:
        record["acts"] = list(map(mask, turn.acts))
    if turn.matches:
        record["matches"] = {mask(domain): count for domain, count in turn.matches.items()}
    if turn.signals:
        record["signals"] = turn.signals
    # Masking moves the words.
    if turn.marks and record.get("text") == turn.text:
        record["marks"] = sorted(turn.marks)
    return record
