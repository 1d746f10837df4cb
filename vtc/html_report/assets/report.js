// Shows a run's instances in place of the overview. All data enters the page as text.
const data = JSON.parse(document.getElementById("details").textContent);
const overview = document.getElementById("overview");
const view = document.getElementById("run");
let leftAt = 0;

function add(parent, tag, text = "", properties = {}) {
  const element = Object.assign(document.createElement(tag), properties, { textContent: text });
  return parent.appendChild(element);
}

function fillInstance(box, run, [, draws, , , distinct, outcomes, replies]) {
  if (run.private) {
    add(box, "p", "Outcomes and draws are left out: their edition is restricted.");
    return;
  }
  const list = add(box, "div", "", { className: "outcomes" });
  for (const [index, hits] of outcomes) {
    const figure = add(list, "figure");
    if (data.pictures[index]) add(figure, "img", "", { src: data.pictures[index], alt: "" });
    add(figure, "figcaption", `${data.outcomes[index]}\nin ${hits} of ${draws} draws`);
  }
  if (distinct > outcomes.length) add(box, "p", `And ${distinct - outcomes.length} rarer outcomes.`);
  for (const [name, status, text] of replies) {
    add(box, "h4", status ? `${name}: ${status}` : name);
    add(box, "pre", text || "(empty)");
  }
  add(box, "p", `The report holds ${replies.length} of these ${draws} draws.`, { className: "notes" });
}

function showRun(run) {
  view.replaceChildren();
  add(view, "a", "Back to the tables", { href: "#back" });
  add(view, "h1", run.title);
  for (const instance of run.instances) {
    const [name, draws, quality, coverage, distinct] = instance;
    const box = add(view, "details");
    const facts = [`VTC@${run.k} ${coverage.toFixed(3)}`, `${distinct} outcomes in ${draws} draws`];
    if (quality !== null) facts.push(`quality ${quality.toFixed(3)}`);
    add(add(box, "summary", name), "span", facts.join(", "));
    box.addEventListener("toggle", () => fillInstance(box, run, instance), { once: true });
  }
}

function route() {
  const run = data.runs[/^#run-(\d+)$/.exec(location.hash)?.[1]];
  const wasAway = overview.hidden;
  if (run && !wasAway) leftAt = scrollY;
  overview.hidden = Boolean(run);
  view.hidden = !run;
  if (run) showRun(run);
  if (run || wasAway) scrollTo(0, run ? 0 : leftAt);
}

addEventListener("hashchange", route);
route();
