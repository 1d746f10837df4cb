// Shows a run's instances, or one instance's replies, in place of the overview.
/* global add, counted, decimal, improveTables, titleOf, unpack */

const overview = document.getElementById("overview");
const view = document.getElementById("details");
const STOPS = {
  stop: "The model ended its reply.",
  tool_calls: "The model ended with a tool call.",
  max_tokens: "The token cap cut it off.",
  length: "The token cap cut it off.",
  model_length: "The model's context was full.",
  message_limit: "The attempt used up its messages.",
  content_filter: "The provider's filter stopped it.",
};

const linkTo = (run, fields) => `#${run.id}&${new URLSearchParams(fields)}`;

function addHowToGet(text, instance) {
  const note = add(view, "p", `${text} To see all of this instance, make the report again with `, { class: "caution" });
  const quote = instance.includes('"') ? "'" : '"';
  add(note, "code", `replies=[${quote}${instance}${quote}]`);
}

function showRun(run, measure) {
  add(view, "h1", run.title, { tabindex: -1 });
  add(view, "p", `${measure} is ${decimal(run.means[measure])}, which is the mean over these ${counted(run.instances.length, "instance")}. Select one to see its prompt, its outcomes and its replies.`);
  const table = add(add(view, "div", "", { class: "wide" }), "table");
  const head = add(add(table, "thead"), "tr");
  add(head, "th", "Instance", { class: "name" });
  for (const title of [measure, "Distinct outcomes", "Draws"]) add(head, "th", title, { class: "number" });
  const body = add(table, "tbody");
  run.instances.forEach((instance, n) => {
    const row = add(body, "tr");
    add(add(row, "th", "", { scope: "row", class: "name" }), "a", instance, { href: linkTo(run, { measure, instance }) });
    const cells = [decimal(run.measures[measure][n]), run.distinct[n], run.sizes[n]];
    for (const text of cells) add(row, "td", text, { class: "number" });
  });
  improveTables(view);
}

const drawName = (draw) => `${draw.number}${draw.chain === null ? "" : ` of chain ${draw.chain}`}`;

function describeFinds(run, n) {
  const weights = run.outcomes[n].map((each) => each.weight);
  const areEqualShares = run.isShare && weights.length && weights.every((each) => each === weights[0]);
  const total = areEqualShares && run.outcomeNouns ? ` of ${Math.round(1 / weights[0])} ${run.outcomeNouns}` : "";
  return total ? `${run.distinct[n]}${total}` : counted(run.distinct[n], "distinct outcome");
}

function addOutcomes(run, n, pictures) {
  add(view, "h2", describeFinds(run, n));
  const list = add(view, "ul", "", { class: "outcomes" });
  const drawn = new Map(Object.entries(pictures.drawn[run.task] ?? {}));
  run.outcomes[n].forEach(({ id, name, hits, weight, members }, index) => {
    const item = add(list, "li");
    if (drawn.has(id)) add(item, "img", "", { src: drawn.get(id), alt: "" });
    if (name) add(item, "div", name);
    add(item, "code", id);
    add(item, "div", `in ${hits} of ${counted(run.sizes[n], "draw")}${weight === 1 ? "" : `, weight ${decimal(weight)}`}`, { class: "notes" });
    for (const member of members) add(add(item, "div", "The same: ", { class: "notes" }), "code", member);
    const finders = add(item, "div", "", { class: "finders" });
    run.draws[n].forEach((draw, place) => {
      if (!draw.found.includes(index)) return;
      const button = add(finders, "button", drawName(draw), { "aria-label": `Go to draw ${drawName(draw)}` });
      button.onclick = () => view.querySelectorAll(".draw")[place].focus();
    });
  });
  const omitted = run.distinct[n] - run.outcomes[n].length;
  if (omitted) addHowToGet(`For size, the report leaves out the ${counted(omitted, "rarest outcome")}.`, run.instances[n]);
  if (Object.hasOwn(pictures.lacking, run.task) && run.outcomes[n].some(({ id }) => !drawn.has(id))) {
    if (drawn.size) addHowToGet(pictures.lacking[run.task], run.instances[n]);
    else add(view, "p", pictures.lacking[run.task], { class: "caution" });
  }
}

function addDraws(run, n, firstPrompt) {
  add(view, "h2", "Replies");
  const draws = run.draws[n];
  if (!run.hasReplies) add(view, "p", "These draws come without their replies.");
  else if (!draws.length) addHowToGet("For size, the report leaves these replies out.", run.instances[n]);
  for (const draw of draws) {
    const { status, quality, text, stop, prompt, reason, account } = draw;
    const outcomes = draw.found.length;
    const box = add(view, "article", "", { class: outcomes ? "draw earned" : "draw", tabindex: -1 });
    const earned = outcomes ? counted(outcomes, "valid outcome") : "earned nothing";
    add(box, "h3", `Draw ${drawName(draw)}: ${earned}${quality === null ? "" : `, quality ${decimal(quality)}`}`);
    const why = outcomes ? "" : status === null ? "It has no valid outcome." : `${reason ?? run.statuses[status]} (${status})`;
    const ending = stop && `Stop reason: ${stop}. ${Object.hasOwn(STOPS, stop) ? STOPS[stop] : ""}`;
    const notes = [why, account, ending].filter(Boolean).join(" ");
    if (notes) add(box, "p", notes, { class: "notes" });
    if (prompt && prompt !== firstPrompt) {
      const own = add(box, "details");
      add(own, "summary", "The prompt of this draw");
      add(own, "pre", prompt);
    }
    if (run.replyLabel) add(box, "p", `${run.replyLabel}:`, { class: "notes line" });
    add(box, "pre", text === undefined ? "(no reply)" : text || (run.replyLabel ? "(none)" : "(empty)"));
  }
  if (draws.some(({ text }) => text?.includes("left out here for size]"))) addHowToGet("Long replies are shortened.", run.instances[n]);
}

function showInstance(run, measure, n, pictures) {
  add(view.firstChild, "a", "All instances", { href: linkTo(run, { measure, back: run.instances[n] }) });
  add(view, "h1", `${run.instances[n]} (${run.title})`, { tabindex: -1 });
  add(view, "p", `${measure} is ${decimal(run.measures[measure][n])} on this instance.`);
  const meanings = new Map(Object.entries({
    VTC: run.formula,
    Quality: "It is the mean of the qualities of the draws below.",
    Surf: "It measures how varied the answers are in form, and so does not follow from the outcomes below.",
  }));
  const otherUnit = "It is worked out as VTC is, but tells valid answers apart by this unit, which may differ from the outcomes below.";
  add(view, "p", meanings.get(measure.split("@")[0]) ?? otherUnit, { class: "notes" });
  if (run.steps) add(view, "p", run.steps, { class: "notes" });
  if (run.private) {
    add(view, "p", "Its prompt, outcomes and replies are left out, since its data is licensed.");
    return;
  }
  const prompt = run.draws[n].find((draw) => draw.prompt)?.prompt;
  if (run.draws[n].length) {
    add(view, "h2", "Prompt");
    add(view, prompt ? "pre" : "p", prompt ?? "These draws do not record their prompt.");
    if (run.draws[n][0].chain !== null) add(view, "p", "Each later draw of a chain was also shown the earlier answers.");
  }
  addOutcomes(run, n, pictures);
  addDraws(run, n, prompt);
}

// Returns the link that the reader has come back from, if the address names one.
async function showDetails(asked) {
  const [measure, instance, back] = ["measure", "instance", "back"].map((name) => asked.get(name));
  for (const name of ["measure", "instance", "back"]) asked.delete(name);
  const isAsked = (each) => `${new URLSearchParams(each.dataset.run)}` === `${asked}`;
  const source = [...document.querySelectorAll("[data-run]")].find(isAsked);
  const run = source && { ...(await unpack(source)), id: source.dataset.run };
  const pictures = instance === null ? null : await unpack(document.getElementById("pictures"));
  view.replaceChildren();
  const home = run ? new URLSearchParams({ back: linkTo(run, { measure }) }) : "findings";
  add(add(view, "nav"), "a", "Overview", { href: `#${home}` });
  const index = run?.instances.indexOf(instance);
  if (!run || (instance !== null && index < 0)) {
    add(view, "h1", "This report does not have what that link points to", { tabindex: -1 });
    return null;
  }
  const shown = Object.hasOwn(run.measures, measure) ? measure : Object.keys(run.measures)[0];
  if (instance === null) showRun(run, shown);
  else showInstance(run, shown, index, pictures);
  return view.querySelectorAll("tbody a")[run.instances.indexOf(back)];
}

const links = () => [...(view.hidden ? overview : view).querySelectorAll("a")];
let departure = null; // the link by which the reader last left the overview

// Several numbers can lead to one view, so the one that the reader took comes first.
function linkInOverview(target) {
  const fields = (hash) => `${new URLSearchParams(hash.slice(1))}`;
  return [departure, ...overview.querySelectorAll("a")].find((each) => each && fields(each.hash) === fields(target));
}

function reveal(element) {
  for (let each = element; each; each = each.parentElement) if (each.tagName === "DETAILS") each.open = true;
  return element;
}

async function route() {
  const [{ hash }, { state }] = [location, history];
  delete document.body.dataset.showing;
  const asked = new URLSearchParams(hash.slice(1));
  const [isDetails, back] = [asked.has("model"), asked.get("back")];
  const row = isDetails ? await showDetails(asked) : back && linkInOverview(back);
  if (hash !== location.hash) return; // the reader has gone on meanwhile
  [overview.hidden, view.hidden] = [isDetails, !isDetails];
  const part = isDetails ? view : reveal(row?.closest("section") ?? document.getElementById(hash.slice(1)));
  document.title = titleOf(part);
  if (state) {
    reveal(links()[state.link])?.focus(); // which also scrolls the table that it is in
    scrollTo(0, state.top);
  } else if (row) {
    reveal(row).focus();
    row.scrollIntoView({ block: "center" });
  } else if (isDetails) {
    scrollTo(0, 0);
    view.querySelector("h1").focus({ preventScroll: true });
  } else {
    part?.scrollIntoView();
    part?.focus({ preventScroll: true });
  }
  document.body.dataset.showing = hash;
}

// Each entry of the history remembers where the reader left it, for the way back.
function remember(link = document.activeElement) {
  if (document.body.dataset.showing !== location.hash) return;
  history.replaceState({ top: scrollY, link: links().indexOf(link) }, "");
}

addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (overview.contains(link)) departure = link;
  remember(link ?? undefined);
});
addEventListener("scrollend", () => remember());
history.scrollRestoration = "manual";
addEventListener("hashchange", route);
await route();
