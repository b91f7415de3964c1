// The dialogues, and which of them meet a search and its filters.
const dialogues = JSON.parse(byId("dialogues").textContent);
const dialogueCalled = new Map(dialogues.map((dialogue) => [dialogue.id, dialogue]));

const isPrompt = (turn) => turn.acts?.includes("prompt");
const hasFailed = (turn) => turn.speaker === "tool" && turn.acts?.[0].endsWith(" failed");
const has = (dialogue, status) => dialogue.findings.some((finding) => finding.status === status);
const outcomeOf = ({ success }) => (success === null ? "unknown" : success ? "succeeded" : "failed");
// Longer attributes are mostly prompts and instructions, which would be found in every dialogue.
const isLabel = (value) => value.split(/\s+/, 4).length < 4;
// So would the names of a result's fields.
const FIELD_NAME = /("[a-z_]+" ?: ?)/gi;

for (const dialogue of dialogues) {
  dialogue.failedCalls = dialogue.turns.filter(hasFailed).length;
  const events = [...dialogue.findings.map((finding) => finding.status), ...(dialogue.failedCalls ? ["failed_call"] : [])];
  // By the name of each filter, the values that it passes for.
  dialogue.facets = {
    status: events.length ? events : ["none"],
    outcome: [outcomeOf(dialogue)],
    cause: dialogue.findings.map((finding) => finding.cause),
    signal: dialogue.signals,
    problem: dialogue.problems.map(String),
  };
}
const FILTERS = ["status", "outcome", "cause", "signal", "problem"];
const gravity = (dialogue) => (has(dialogue, "dead_end") ? 2 : dialogue.facets.status[0] === "none" ? 0 : 1);
dialogues.sort((one, other) => gravity(other) - gravity(one));

const speechOf = (dialogue) =>
  (dialogue.speech ??= dialogue.turns.filter((turn) => turn.speaker !== "tool" && !isPrompt(turn)).map((turn) => turn.text).join("\n"));

function wordsOf(dialogue) {
  return (dialogue.words ??= [
    speechOf(dialogue),
    ...dialogue.turns.filter((turn) => !isPrompt(turn)).flatMap((turn) => turn.acts ?? []),
    ...dialogue.turns.filter((turn) => turn.speaker === "tool" && turn.text).map((turn) => unescaped(turn.text).replace(FIELD_NAME, "")),
    ...dialogue.findings.flatMap((finding) => finding.explanation),
    ...dialogue.goal,
    ...dialogue.attributes.map(([, value]) => value).filter(isLabel),
  ].join("\n"));
}

// Each word or "quoted phrase" must be there. `any` matches one of them, for marking.
function parsed(query) {
  const terms = [...query.matchAll(/"([^"]*)"|\S+/g)].map(([word, phrase]) => (phrase ?? word).trim()).filter(Boolean);
  const sources = terms.sort((one, other) => other.length - one.length)
    .map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+"));
  return { each: sources.map((source) => new RegExp(source, "i")), any: terms.length ? new RegExp(`(${sources.join("|")})`, "gi") : null };
}

// The very id first, whatever the filters; then other ids, then what people said, then the rest.
function matching(address) {
  const query = (address.q ?? "").trim(), { each } = parsed(query);
  const exact = dialogueCalled.get(query) ?? dialogues.find(({ id }) => id.toLowerCase() === query.toLowerCase());
  const byName = [], bySpeech = [], byWords = [];
  for (const dialogue of dialogues) {
    if (dialogue === exact || FILTERS.some((name) => address[name] && !dialogue.facets[name].includes(address[name]))) continue;
    const missing = each.filter((term) => !term.test(dialogue.id));
    if (!missing.length) byName.push(dialogue);
    else if (missing.every((term) => term.test(speechOf(dialogue)))) bySpeech.push(dialogue);
    else if (missing.every((term) => term.test(wordsOf(dialogue)))) byWords.push(dialogue);
  }
  return [...(exact ? [exact] : []), ...byName, ...bySpeech, ...byWords];
}

// The words around the first hit, or else how the dialogue opens.
function gistOf(dialogue, pattern) {
  const at = pattern ? wordsOf(dialogue).search(pattern) : -1;
  if (at < 0) {
    const opening = dialogue.turns.find((turn) => turn.speaker === "user");
    return (opening?.text ?? opening?.acts?.join(" ") ?? "").slice(0, 120);
  }
  const line = dialogue.words.lastIndexOf("\n", at) + 1, start = Math.max(line, at - 18);
  return (start > line ? "…" : "") + dialogue.words.slice(start, at + 100).split("\n")[0];
}
