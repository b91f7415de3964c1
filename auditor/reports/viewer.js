// The dialogue viewer. Log text only ever becomes text nodes.
"use strict";
const byId = (id) => document.getElementById(id);
const dialogues = JSON.parse(byId("dialogues").textContent);
const MOST_LISTED = 300;
const words = (value) =>
  value && typeof value === "object" ? Object.values(value).map(words).join(" ") : typeof value === "string" ? value : "";
const haystacks = dialogues.map((dialogue) => words(dialogue).toLowerCase());

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function turnRow(turn, named) {
  const said = [
    ...(turn.text ? [element("div", "text", turn.text)] : []),
    ...(turn.acts ?? []).map((act) => element("div", "act", act)),
    ...(turn.signals ? [element("small", "", turn.signals.join(", ").replaceAll("_", " "))] : []),
  ];
  const counts = Object.entries(turn.matches ?? {}).map(([domain, count]) =>
    element("div", count === 0 ? "dead" : "", `${named ? domain + " " : ""}${count ?? "?"}`));
  return element("tr", turn.fatal ? "fatal" : "",
    element("td", "n", `${turn.fatal ? "✗ " : ""}${turn.turn}`), element("td", "tight", turn.speaker),
    element("td", "", ...said), element("td", "n", ...counts));
}

function open(dialogue) {
  for (const button of byId("list").children) button.toggleAttribute("aria-current", button.dialogue === dialogue);
  if (!dialogue) return byId("dialogue").replaceChildren("No such dialogue on this page.");
  const outcome = dialogue.success === null ? "outcome unknown" : dialogue.success ? "succeeded" : "failed";
  const facts = Object.entries(dialogue.attributes).map(([name, value]) => `${name}: ${value}`);
  if (dialogue.goal.length) facts.unshift(`goal: ${dialogue.goal.join(", ")}`);
  if (dialogue.turns.length < dialogue.length) facts.push(`${dialogue.turns.length} of ${dialogue.length} turns shown`);
  const named = new Set(dialogue.turns.flatMap((turn) => Object.keys(turn.matches ?? {}))).size > 1;
  const header = element("tr", "", element("th", "n", "Turn"), element("th", "", "Who"), element("th", "", "Said"), element("th", "n", "Matches"));
  byId("dialogue").replaceChildren(
    element("h3", "", `${dialogue.id}: ${outcome}`),
    element("div", "faint", facts.join(" · ")),
    ...dialogue.findings.map((finding) => element("div", "finding",
      element("b", "", `No ${finding.domain} matches from turn ${finding.turn}: ${finding.status.replace("_", "-")}`),
      ...finding.explanation.map((line) => element("div", "", `${line}.`)))),
    element("table", "", header, ...dialogue.turns.map((turn) => turnRow(turn, named))));
}

function filter() {
  const terms = byId("search").value.toLowerCase().split(/\s+/);
  const status = byId("status").value;
  const found = dialogues.filter((dialogue, at) =>
    terms.every((term) => haystacks[at].includes(term)) &&
    (!status || (status === "none" ? !dialogue.findings.length : dialogue.findings.some((finding) => finding.status === status))));
  byId("count").textContent = `${found.length} found${found.length > MOST_LISTED ? `, ${MOST_LISTED} listed` : ""}`;
  byId("list").replaceChildren(...found.slice(0, MOST_LISTED).map((dialogue) => {
    const finding = dialogue.findings.find((each) => each.status === "dead_end") ?? dialogue.findings[0];
    const note = element("small", finding?.status === "dead_end" ? "dead" : "", finding?.cause ?? "");
    return Object.assign(element("button", "", element("div", "", dialogue.id), note), { dialogue, onclick: () => open(dialogue) });
  }));
  open(found[0]);
}

byId("search").oninput = byId("status").onchange = filter;
for (const link of document.querySelectorAll("[data-dialogue]")) {
  link.onclick = () => open(dialogues.find((dialogue) => dialogue.id === link.dataset.dialogue));
}
filter();
