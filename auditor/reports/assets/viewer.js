// What is shown follows from the address alone, so that a link, a reload and Back all agree.
const isNarrow = matchMedia("(max-width: 52rem)"), pageTitle = document.title, form = byId("filters");
let address = {}, found = [], listedFor, opened, lastViewed = "#dialogues", overviewScroll = 0, places = [], place = -1;

function link(fields) {
  const query = new URLSearchParams(Object.entries(fields).filter(([, value]) => value || value === 0));
  return ["#dialogues", String(query)].filter(Boolean).join("&");
}
const searchOf = (fields) => Object.fromEntries(["q", ...FILTERS].map((name) => [name, fields[name]]));
const linkTo = (dialogue) => link({ ...searchOf(address), id: dialogue?.id });
const focusTurns = () => (byId("turns") ?? byId("dialogue")).focus({ preventScroll: true });

function go(hash, replace = false) {
  if (hash !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", hash);
  show();
}

function listRow(dialogue, pattern, shared) {
  const endings = Object.entries(ENDINGS).filter(([status]) => has(dialogue, status)), gist = gistOf(dialogue, pattern);
  const href = `${shared}&${new URLSearchParams({ id: dialogue.id })}`;
  const row = element("a", { href, tabIndex: -1 },
    element("div", "id", mixed(dialogue.id)),
    element("div", "badges unsearched",
      endings.map(([, { tone, name }]) => badge(tone, name.toLowerCase())), outcomeBadge(dialogue),
      dialogue.failedCalls && badge("calm", counted(dialogue.failedCalls, "failed call")), element("small", "gist", counted(dialogue.length, "turn"))),
    /["=]/.test(gist) ? element("div", "gist", mixed(gist)) : element("div", { className: "gist", dir: direction(gist) }, gist));
  if (pattern) markHits(row, pattern);
  return row;
}

// A few rows at once, and the rest while the browser is idle.
function growList(least) {
  const list = byId("list"), done = list.querySelectorAll("a").length, { any } = parsed(address.q ?? "");
  list.append(...found.slice(done, least).map((dialogue) => listRow(dialogue, any, listedFor)));
  clearTimeout(growList.timer);
  if (least < found.length) growList.timer = setTimeout(growList, 30, Math.max(least, done) + 300);
}

function showList() {
  if (listedFor === linkTo(null)) return;
  listedFor = linkTo(null);
  for (const name of ["q", ...FILTERS]) if (form.elements[name].value !== (address[name] ?? "")) form.elements[name].value = address[name] ?? "";
  found = matching(address);
  const isAll = listedFor === "#dialogues";
  byId("count").textContent = (isAll ? "" : `${found.length.toLocaleString("en")} of `) + counted(dialogues.length, "dialogue");
  byId("clear").hidden = isAll;
  byId("list").replaceChildren(...(found.length ? [] : [element("p", "empty", "No dialogue on this page matches.")]));
  byId("list").scrollTop = 0;
}

// The list is one stop for Tab, and arrows move within it.
function markCurrent(at) {
  growList(Math.max(at + 20, 100));
  for (const row of byId("list").querySelectorAll("[tabindex='0']")) Object.assign(row, { tabIndex: -1, ariaCurrent: null });
  if (!found.length) return;
  const row = Object.assign(byId("list").children[Math.max(at, 0)], { tabIndex: 0, ariaCurrent: at < 0 ? null : "true" });
  if (at >= 0) row.scrollIntoView({ block: "nearest" });
}

function reveal({ card, cause = card }) {
  cause.scrollIntoView({ block: card.matches("mark") ? "center" : "start" });
  if (card !== cause) byId("turns").scrollBy(0, -70);
  (card.querySelector(".fix") ?? card).scrollIntoView({ block: "nearest" });
  byId("turns").querySelector("mark.current")?.classList.remove("current");
  card.classList.add("current");
}

const step = (by) => places.length && reveal(places[(place = (place + by + places.length) % places.length)]);

function turnTo(by) {
  const next = found[found.indexOf(opened) + by], inList = byId("list").contains(document.activeElement);
  if (next) go(linkTo(next));
  if (next) inList && !isNarrow.matches ? focusList() : focusTurns();
}

const focusList = () => (byId("list").querySelector("[tabindex='0']") ?? byId("search")).focus();

function expandAll() {
  const all = [...byId("dialogue").querySelectorAll("details")], open = all.some((details) => !details.open);
  for (const details of all) details.open = open;
}

function showDialogue(dialogue) {
  const back = element("a", { id: "back", href: linkTo(null) }, "‹ List"), at = found.indexOf(dialogue);
  if (!dialogue) {
    const lacking = address.id && ["The dialogue ", element("bdi", "id", address.id), " is not on this page. If it is in the logs, ", element("code", "", "auditor show"), " prints it."];
    places = [];
    return byId("dialogue").replaceChildren(element("div", "empty", back, lacking));
  }
  const { body, stops } = transcript(dialogue), { any } = parsed(address.q ?? "");
  if (any) markHits(body, any);
  const hits = [...body.querySelectorAll("mark")].map((card) => ({ card }));
  for (const { card } of hits) card.closest("details")?.setAttribute("open", "");
  const button = (text, title, onclick, disabled) => element("button", { title, ariaLabel: title, onclick, disabled }, text);
  byId("dialogue").replaceChildren(
    element("header", "",
      element("div", "tools", back, element("h2", "", mixed(dialogue.id)),
        body.querySelector(".result") && button("Expand", "Expand or collapse all results (e)", expandAll),
        button("↑", "Previous dialogue (k)", () => turnTo(-1), at < 1), button("↓", "Next dialogue (j)", () => turnTo(1), at + 1 >= found.length)),
      element("div", "badges", outcomeBadge(dialogue), badge("calm", counted(dialogue.length, "turn")),
        hits.length && element("button", { className: "badge alive", onclick: () => step(1) }, `${counted(hits.length, "hit")}: next`),
        stops.map((stop, at) => element("button", { className: `badge ${stop.tone}`, tabIndex: at ? -1 : 0, onclick: () => reveal(stop) }, stop.label)))),
    body);
  places = hits.length ? hits : stops;
  place = hits.length ? 0 : Math.max(stops.findIndex((stop) => address.problem && stop.problem === Number(address.problem)), 0);
  const rows = [...body.querySelectorAll(".turn")];
  const flag = address.signal && !hits.length && dialogue.turns.find((turn) => turn.signals?.includes(address.signal));
  const target = rows.find((row) => Number(row.dataset.turn) >= Number(address.turn ?? flag?.turn));
  target?.classList.add("target");
  if (target || places.length) reveal(target ? { card: target } : places[place]);
}

function show() {
  const isViewer = /^#dialogues(&|$)/.test(location.hash), wasViewer = byId("overview").hidden;
  if (!wasViewer) overviewScroll = scrollY;
  byId("overview").hidden = isViewer;
  byId("viewer").hidden = !isViewer;
  byId("to-overview").ariaCurrent = isViewer ? null : "page";
  byId("to-dialogues").ariaCurrent = isViewer ? "page" : null;
  document.title = pageTitle;
  if (!isViewer) return wasViewer && scrollTo(0, overviewScroll);
  address = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  byId("to-dialogues").href = lastViewed = location.hash;
  byId("viewer").classList.toggle("reading", "id" in address);
  showList();
  const before = opened;
  opened = "id" in address ? dialogueCalled.get(address.id) : isNarrow.matches ? undefined : found[0];
  markCurrent(found.indexOf(opened ?? before));
  showDialogue(opened);
  if (address.id) document.title = `${address.id} · ${pageTitle}`;
}

function fillFilters() {
  for (const problem of document.querySelectorAll(".problem")) {
    const place = problem.querySelector(".rank").textContent;
    form.elements.problem.add(new Option(`${place}. ${rankedProblem(place, "h3").slice(0, 90)}`, place));
  }
  for (const name of FILTERS) {
    const tally = new Map(), select = form.elements[name];
    for (const value of dialogues.flatMap((dialogue) => [...new Set(dialogue.facets[name])])) tally.set(value, (tally.get(value) ?? 0) + 1);
    for (const option of [...select.options].slice(1)) {
      option.dataset.name = option.text;
      option.text += ` (${(tally.get(option.value) ?? 0).toLocaleString("en")})`;
      option.hidden = option.disabled = !tally.has(option.value);
    }
    select.hidden = !tally.size || (name === "outcome" && tally.size === 1 && tally.has("unknown"));
  }
}

// Typing makes one entry in the history, not one for each letter.
form.oninput = (event) => go(link(Object.fromEntries(new FormData(form))), event.target.name === "q" && !("id" in address));
form.onsubmit = (event) => {
  event.preventDefault();
  if (found.length) go(linkTo(found[0])), focusTurns();
};
addEventListener("hashchange", () => {
  show();
  if (byId("viewer").hidden) return;
  if ("id" in address) focusTurns();
  else if (!form.contains(document.activeElement)) focusList();
});
isNarrow.onchange = show;

function leaveDialogue() {
  if (isNarrow.matches) go(linkTo(null));
  focusList();
}
const ANYWHERE = {
  "/": () => {
    if (byId("viewer").hidden) go(lastViewed);
    leaveDialogue();
    byId("search").focus();
    byId("search").select();
  },
  o: () => (go("#"), byId("overview").focus({ preventScroll: true })),
  d: () => (go(lastViewed), opened ? focusTurns() : focusList()),
  "?": () => byId("keys").togglePopover(),
};
const IN_VIEWER = { j: () => turnTo(1), k: () => turnTo(-1), n: () => step(1), p: () => step(-1), e: expandAll, Escape: leaveDialogue };
const walk = (by) => () => (isNarrow.matches ? document.activeElement[by > 0 ? "nextSibling" : "previousSibling"]?.focus() : turnTo(by));
const IN_LIST = { ArrowDown: walk(1), ArrowUp: walk(-1) }, IN_SEARCH = { ArrowDown: focusList, Escape: focusList };

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const inViewer = !byId("viewer").hidden && !byId("keys").matches(":popover-open");
  const keys = event.target === byId("search") ? IN_SEARCH
    : event.target.matches("select") ? { "/": ANYWHERE["/"] }
    : { ...ANYWHERE, ...(inViewer && IN_VIEWER), ...(byId("list").contains(event.target) && IN_LIST) };
  if (keys[event.key]) event.preventDefault(), keys[event.key]();
});

for (const own of document.querySelectorAll("[data-dialogue]")) {
  own.href = link({ problem: own.closest(".problem")?.querySelector(".rank").textContent, id: own.dataset.dialogue });
  own.title = own.dataset.dialogue;
}
for (const own of document.querySelectorAll(".mixed, [data-dialogue]")) {
  for (const node of [...own.childNodes]) if (node instanceof Text) node.replaceWith(mixed(node.data));
}
history.scrollRestoration = "manual";
fillFilters();
show();
if (opened) focusTurns();
