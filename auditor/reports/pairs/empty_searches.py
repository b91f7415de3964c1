"""The pairs of an empty search: an invented filter against the call without it, and silence against an offer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from auditor.audit.explanation import cues
from auditor.audit.explanation.advice import listed
from auditor.audit.explanation.grounding import words_of
from auditor.guarding.invocations import Invocation
from auditor.logs.tools.arguments import bound_of, is_free_text
from auditor.logs.tools.names import is_key, words
from auditor.reports.pairs.chats import Chat, ChatCall, ChatMessage, Pair, calling
from auditor.reports.pairs.toolbox import Toolbox

INVENTED, SILENT = "invented_filter", "silent_dead_end"
_MOST_OFFERED = 3
_CLOSING = re.compile(
    r"(?i)\b(?:(?:any|some)thing else|(?:other|more|further) (?:question|assistance|help))(?:(?! or )[^.,!?\n])*\??"
)
_OFFER = re.compile(
    r"(?i)\?|\b(?:alternativ|instead|other|another|different|nearby|flexib|adjust|chang|broaden|widen|relax|expand"
    r"|consider|suggest|recommend|option|however|but\b|try\b|without"
    r"|(?:i|we|you) (?:can|could|may)\b(?!['\u2019]| not))"
)
"""Wide on purpose: a reply that might offer something is never the rejected side."""
Finding = Mapping[str, Any]


def empty_search_pairs(chat: Chat, findings: Sequence[Finding], toolbox: Toolbox) -> Iterator[Pair | str]:
    """For each finding that is the assistant's fault or a dead-end, its pair or the reason why it makes none."""
    for finding in findings:
        said = {own["slot"]: own["value"] for own in finding["conflict"]}
        place = (finding["domain"], finding["fatal_turn"], 0)
        calls = (call for call in chat.calls if (call.tool, call.turn, call.matches) == place)
        # Several calls can share a turn.
        names = {name for way in finding["relaxations"] for name in way["drop"]}
        call = next((call for call in calls if said.items() <= call.state.items() and names <= call.state.keys()), None)
        if call and finding["cause"] == "system_volunteered":
            invented = [own["slot"] for own in finding["conflict"] if own["speaker"] == "system"]
            yield _without_filter(chat, call, invented, toolbox)
        elif call and finding["status"] == "dead_end":
            yield _with_offer(chat, call, finding)


def _without_filter(chat: Chat, call: ChatCall, invented: list[str], toolbox: Toolbox) -> Pair | str:
    for other in chat.calls:
        is_near = other.tool == call.tool and not chat.users_between(*sorted((call.step, other.step)))
        if is_near and any(other.constraints.get(name, call.state[name]) != call.state[name] for name in invented):
            return "sweep"
    lifted = toolbox.lifted(call.tool, invented)
    if lifted is None:
        return "required"
    invocation = Invocation(call.tool, call.arguments, {})
    if not lifted.keys() <= invocation.given.keys():
        return "required"
    chosen = ChatCall(call.tool, invocation.changed(lifted), is_exact=call.is_exact)
    return Pair(INVENTED, call.turn, call.step, calling(chosen), calling(call))


def _with_offer(chat: Chat, call: ChatCall, finding: Finding) -> Pair | str:
    rest = list(takewhile(lambda message: message.role == "assistant", chat.messages[call.step :]))
    if rest[-1].calls or not rest[-1].text:
        return "no_reply"
    reply, calls = rest[-1], [own for message in rest for own in message.calls]
    if any(own.is_hit for own in calls) or any(_OFFER.search(_CLOSING.sub("", own.text)) for own in rest[1:]):
        return "not_silent"
    if any(own.matches != 0 for own in calls[calls.index(call) :]):
        return "no_reply"
    if len(words_of(reply.text) & (cues.FILLERS | {"not", "sorry", "found", "there", "available"})) < 2:
        return "not_english"
    ways = [way["drop"] for way in finding["relaxations"]] or [[name] for name in finding["blocking"]]
    ways = [way for way in ways if not any(map(is_key, way))][:_MOST_OFFERED]
    if not ways:
        return "no_relaxation"
    # It asks, and promises nothing: the agent could not know what the table holds.
    changes = " or ".join(dict.fromkeys(listed([_spoken(name, call.state[name]) for name in way]) for way in ways))
    wishes = listed([f"{_spoken(name, value)} {value.replace('|', ', ')}" for name, value in call.constraints.items()])
    offer = f"I found nothing for {wishes}. Shall I search again with a different {changes}?"
    return Pair(SILENT, call.turn, call.step + len(rest) - 1, ChatMessage("assistant", offer, []), reply)


def _spoken(name: str, value: str) -> str:
    subject, operator = bound_of(name, value)
    limit = {"<": "maximum ", ">": "minimum "}.get(operator[:1], "")
    return "search term" if is_free_text(name) else limit + " ".join(words(subject))
