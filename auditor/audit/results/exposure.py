"""Showing a `Redaction` all that transcripts and other results hold, each value with its key."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import is_dataclass, replace
from pathlib import PurePath

import polars as pl

from auditor.audit.results.transcripts import Transcript
from auditor.core.private_numbers import is_bare_phone
from auditor.core.private_values import Private, kind_of_key
from auditor.core.redaction import Redaction

RESULTS = ""
"""The owner of what belongs to no one dialogue."""

_ARGUMENT = re.compile(r"(?s)(?:^|\(|, )([^(),=]+)=(.*?)(?=, [^(),=]+[=?]|\Z)")
_PROMPT_KEY = re.compile(r"(?i)prompt|instruction|system|policy|persona|preamble")
_FEWEST_WORDS_OF_A_PROMPT = 4
"""Fewer name a version of one."""


def learn_transcripts(redaction: Redaction, transcripts: Iterable[Transcript]) -> None:
    if redaction.raw:
        return
    texts, keyed = {}, []
    for transcript in transcripts:
        owner = transcript.dialogue_id
        acts = dict.fromkeys(act.removesuffix(" failed") for turn in transcript.turns for act in turn.acts)
        arguments = [*(act[:-1] for act in acts), *(wish.removesuffix(" (first choice)") for wish in transcript.goal)]
        # Findings hold whole the values that their explanations cut short.
        whole = [(finding["value"], finding["nearest"], finding["conflict"]) for finding in transcript.findings]
        others = list(_leaves([transcript.attributes, whole]))
        said = [turn.text for turn in transcript.turns if turn.text]
        texts[owner] = "\n".join([*said, "", *acts, *transcript.goal, owner, *(value for _, value in others)])
        pairs = [*others, *(pair for call in arguments for pair in _ARGUMENT.findall(call))]
        keyed += [(owner, key, value) for key, value in pairs]
        if is_bare_phone(sender := owner.partition("#")[0]):
            keyed += [(owner, "phone", f"+{sender}")]
    redaction.learn(texts, keyed)


def learn_stored_turns(redaction: Redaction, turns: pl.DataFrame) -> None:
    """Their words and values, without the cost of a transcript. Each row has its `dialogue_id`."""
    if redaction.raw:
        return
    lists = (turns.select("dialogue_id", said=name).explode("said").unnest("said") for name in ("inform", "state"))
    given = pl.concat(lists).drop_nulls().unique(maintain_order=True)
    values = given.select("dialogue_id", text=pl.format("({}={})", "slot", "value"))
    lines = pl.concat([turns["dialogue_id", "text"].drop_nulls(), values])
    texts = lines.group_by("dialogue_id", maintain_order=True).agg(pl.col("text").str.join("\n"))
    telling = [slot for slot in given["slot"].unique() if kind_of_key(slot)]
    redaction.learn(dict(texts.iter_rows()), given.filter(pl.col("slot").is_in(telling)).iter_rows())


def learn_results(redaction: Redaction, results: object) -> None:
    leaves = list(_leaves(results))
    redaction.learn({RESULTS: "\n\n".join(value for _, value in leaves)}, ((RESULTS, *leaf) for leaf in leaves))


def learn_folders(redaction: Redaction, source: str) -> None:
    """`source` lists paths with commas. Each keeps its last name, and one as short as `logs/may.json` stays whole."""
    # A folder's name can hold a comma too.
    paths = re.split(r", (?=/|[A-Za-z]:)" if PurePath(source).is_absolute() else ", ", source)
    for folder in {PurePath(path).parent for path in paths}:
        if len(folder.parts) > 1:
            redaction.add(Private("folder", str(folder).lower(), str(folder)))


def without_prompts(transcript: Transcript, redaction: Redaction) -> Transcript:
    """A system prompt is a message, or an attribute that is named like one."""
    if redaction.raw:
        return transcript
    turns = [
        replace(turn, text=redaction.placeholder("prompt", turn.text)) if turn.text and "prompt" in turn.acts else turn
        for turn in transcript.turns
    ]
    prompts = {
        key: redaction.placeholder("prompt", str(value))
        for key, value in transcript.attributes.items()
        if _PROMPT_KEY.search(key) and len(str(value).split()) >= _FEWEST_WORDS_OF_A_PROMPT
    }
    return replace(transcript, turns=turns, attributes=transcript.attributes | prompts)


def _leaves(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        for name, member in value.items():
            yield "", str(name)
            yield from _leaves(member, str(value.get("slot") if name == "value" else name))
    elif isinstance(value, list | tuple):
        for member in value:
            yield from _leaves(member, key)
    elif isinstance(value, str | int):
        yield key, str(value)
