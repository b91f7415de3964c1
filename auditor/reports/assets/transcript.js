// One dialogue: its turns, with each finding and its advice at the place where it happened.
const ENDINGS = {
  dead_end: { tone: "dead", name: "Dead-end" },
  recovered: { tone: "slow", name: "Recovered" },
  exhausted: { tone: "calm", name: "List ran out" },
};
const OUTCOMES = { succeeded: "good", failed: "dead" };
const SPEAKERS = { user: "User", system: "Assistant", tool: "Tool" };
const SHORT_RESULT = 160;

const about = (place) => byId(`problem-${place}`).dataset;
const rankedProblem = (place, part) => byId(`problem-${place}`).querySelector(part).textContent;
const optionText = (filter, value) =>
  [...byId("filters").elements[filter].options].find((option) => option.value === value)?.dataset.name ?? value;
const outcomeBadge = (dialogue) => dialogue.success !== null && badge(OUTCOMES[outcomeOf(dialogue)], outcomeOf(dialogue));

// A message that holds its calls' results was written after them. One that only makes calls needs no row.
function readingOrder(turns) {
  const isResult = (turn) => turn.speaker === "tool" && turn.text !== undefined;
  const place = (turn) => (isResult(turn) ? 1 : turn.speaker === "user" || isPrompt(turn) ? 0 : 2);
  const isBlank = (turn, at) => !turn.text?.trim() && !turn.acts && !turn.signals && turns[at + 1]?.speaker === "tool";
  return turns.filter((turn, at) => turn.speaker !== "system" || !isBlank(turn, at))
    .sort((one, other) => one.turn - other.turn || place(one) - place(other));
}

const withKeys = (text) => text.split(FIELD_NAME).map((piece, at) => (at % 2 ? element("span", "faint unsearched", piece) : mixed(piece)));

function expandable(text, whole) {
  const preview = element("summary", "unsearched", element("span", "", mixed(text.slice(0, 200))));
  return element("details", "result", preview, element("pre", "", withKeys(whole)));
}

function said(turn) {
  const acts = (turn.acts ?? []).map((act) => element("div", "act", mixed(hasFailed(turn) ? act.replace(/ failed$/, "") : act)));
  if (isPrompt(turn)) return element("div", "unsearched", result(turn.text ?? ""));
  if (turn.speaker === "tool") return [...acts, turn.text && result(unescaped(turn.text))];
  return [turn.text && speech(turn.text, turn.marks), ...acts];
}

const result = (text) => (text.length > SHORT_RESULT ? expandable(text, indented(text)) : element("pre", "short", withKeys(text)));

// The finding that a zero belongs to. Of two that begin in one turn, the graver.
function findingAt(dialogue, turn, domain) {
  const begun = dialogue.findings.filter((finding) => finding.domain === domain && finding.turn <= turn.turn);
  const last = begun.filter((finding) => finding.turn === begun.at(-1).turn);
  return last.find((finding) => finding.status === "dead_end") ?? last[0];
}

function turnRow(dialogue, turn, named) {
  const counts = Object.entries(turn.matches ?? {}).map(([domain, count]) => {
    const name = named && turn.speaker !== "tool" ? `${domain}: ` : "";
    if (count !== 0) return badge("calm", name + (count === null ? "not counted" : counted(count, "match", "matches")));
    return badge(ENDINGS[findingAt(dialogue, turn, domain)?.status ?? "recovered"].tone, `${name}no match`);
  });
  const signals = (turn.signals ?? []).map((signal) => badge("calm", `⚑ ${optionText("signal", signal).toLowerCase()}`));
  const who = `${turn.turn} ${isPrompt(turn) ? "Prompt" : SPEAKERS[turn.speaker]}`;
  const row = element("div", `turn ${turn.speaker}`,
    element("a", { className: "who unsearched", href: link({ id: dialogue.id, turn: turn.turn }), tabIndex: -1, title: "Link to this turn" }, who),
    element("div", "said", said(turn), signals.length && element("div", "badges unsearched", signals)),
    element("div", "counts unsearched", hasFailed(turn) && badge("dead", "failed"), counts));
  row.dataset.turn = turn.turn;
  return row;
}

function advice(fix, place) {
  const ranked = place && [" ", element("a", { href: link({ problem: place }) }, `problem ${place}`)];
  return element("p", "fix unsearched", element("b", "", "To fix", ranked, ": "), mixed(fix));
}

function findingCard(dialogue, finding) {
  const { tone, name } = ENDINGS[finding.status], [problem, ...details] = finding.explanation;
  const end = finding.recovery_turn === null ? "" : `, found rows at turn ${finding.recovery_turn}`;
  const cause = finding.fatal_turn !== null && finding.fatal_turn !== finding.turn ? `, caused at turn ${finding.fatal_turn}` : "";
  const sweep = dialogue.problems.find((place) => about(place).cause === "sweep" && about(place).tool === finding.domain);
  const place = finding.problem ?? (finding.fix ? null : sweep), fix = place ? rankedProblem(place, ".fix") : finding.fix && `${finding.fix}.`;
  return element("aside", `finding ${tone}`,
    element("h3", "unsearched", `${name}: no match from turn ${finding.turn}${cause}${end}`),
    element("p", "", mixed(`${problem}.`)),
    fix && advice(fix, place),
    details.map((line) => element("p", "detail", mixed(`${line}.`))));
}

// Of a tool's failures, the first that has most of the words of the problem's message.
function firstFailure(turns, problem) {
  const words = rankedProblem(problem, "h3").replace(/^.*? failed with /, "").match(/\p{L}+/gu) ?? [];
  const isOfTool = (turn) => hasFailed(turn) && turn.acts[0].replace(/\(.*| failed$/s, "") === about(problem).tool;
  const scores = turns.map((turn) => (isOfTool(turn) ? 1 + words.filter((word) => turn.text?.includes(word)).length : 0));
  return scores.indexOf(scores.reduce((best, score) => Math.max(best, score), 1));
}

// Puts each card after its turn. Returns, the gravest first, each card with the row that caused it.
function placeCards(dialogue, turns, rows) {
  const after = new Map(), stops = [];
  function place(card, at, label, tone, cause = rows[at]) {
    (after.get(at) ?? rows[at]).after(card);
    after.set(at, card);
    stops.push({ card, cause, label, tone });
  }
  for (const finding of dialogue.findings) {
    const { tone, name } = ENDINGS[finding.status], isSearch = finding.evidence === "result";
    const isZero = (turn) => turn.turn === finding.turn && (turn.speaker === "tool") === isSearch && turn.matches?.[finding.domain] === 0;
    const at = [isZero, (turn) => turn.turn >= finding.turn, (turn) => turn === turns.at(-1)].map((test) => turns.findIndex(test)).find((at) => at >= 0);
    const cause = (!isSearch && rows[turns.findIndex((turn) => turn.turn === finding.fatal_turn && turn.speaker !== "tool")]) || rows[at];
    for (const row of [rows[at], cause]) if (!row.matches(".dead")) row.className = `${row.className.replace(" slow", "")} ${tone}`;
    place(findingCard(dialogue, finding), at, `${name} at turn ${finding.turn}`, tone, cause);
    stops.at(-1).problem = finding.problem;
  }
  for (const problem of dialogue.problems.filter((place) => about(place).cause === "tool_error")) {
    const at = firstFailure(turns, problem);
    if (at < 0) continue;
    const card = element("aside", "finding calm unsearched", element("h3", "", "Tool error"), element("p", "", "In all the logs, ", mixed(rankedProblem(problem, "h3"))), advice(rankedProblem(problem, ".fix"), problem));
    place(card, at, `Tool error at turn ${turns[at].turn}`, "calm");
    stops.at(-1).problem = problem;
  }
  return stops.sort((one, other) => (other.tone === "dead") - (one.tone === "dead"));
}

function facts(dialogue) {
  const pairs = dialogue.attributes.map(([name, value]) => [element("dt", "unsearched", mixed(name)), element("dd", isLabel(value) ? "" : "unsearched", mixed(value))]);
  const rest = dialogue.attributes_left_out && `and ${dialogue.attributes_left_out} more, left out`;
  return element("div", "facts",
    dialogue.goal.length && element("p", "", element("b", "unsearched", "Goal: "), mixed(dialogue.goal.join(", "))),
    pairs.length && element("details", "", element("summary", "unsearched", counted(pairs.length, "attribute")), element("dl", "", pairs.flat()), rest));
}

function transcript(dialogue) {
  const turns = readingOrder(dialogue.turns), kept = [...new Set(dialogue.turns.map((turn) => turn.turn))];
  const named = new Set(turns.flatMap((turn) => Object.keys(turn.matches ?? {}))).size > 1;
  const rows = turns.map((turn) => turnRow(dialogue, turn, named));
  const body = element("div", { id: "turns", tabIndex: 0 }, facts(dialogue), rows);
  const stops = rows.length ? placeCards(dialogue, turns, rows) : [];
  [...kept, dialogue.length].forEach((turn, at) => {
    const missing = turn - (kept[at - 1] ?? -1) - 1;
    if (missing) body.insertBefore(element("p", "gap unsearched", `${counted(missing, "turn")} left out`), rows[turns.findIndex((own) => own.turn >= turn)] ?? null);
  });
  return { body, stops };
}
