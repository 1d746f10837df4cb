// Draws the curves and the paired differences that vtc has computed.
/* global add, decimal, titleOf, unpack */

const MARKERS = {
  o: "a4 4 0 1 0 .1 0z", s: "h3.5v7h-7v-7z", D: "l4.5 4.5l-4.5 4.5l-4.5-4.5z", "^": "l4.5 8h-9z",
  v: "h4.5l-4.5 8l-4.5-8z", "<": "m4 0v9l-8-4.5z", ">": "m-4 0v9l8-4.5z",
  P: "h1.5v3h3v3h-3v3h-3v-3h-3v-3h3v-3z", X: "m0 2l3-3l2 2l-3 3l3 3l-2 2l-3-3l-3 3l-2-2l3-3l-3-3l2-2z",
};
const MAX_BANDS = 6;
const MAX_MARKERS = 20; // on a curve

function addMarker(svg, curve, x, y) {
  add(svg, "path", "", { d: `M${x} ${y - 4}${MARKERS[curve.marker]}`, fill: curve.color });
}

function addSwatch(parent, curve) {
  const svg = add(parent, "svg", "", { width: 26, height: 12, "aria-hidden": true });
  add(svg, "line", "", { x1: 0, x2: 22, y1: 6, y2: 6, stroke: curve.color, "stroke-width": 2 });
  addMarker(svg, curve, 11, 6);
}

// Returns round values that span a range, which always includes zero.
function ticks(values) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (high - low || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((each) => each * power >= rough);
  const [first, last] = [Math.floor(low / step), Math.ceil((high === low ? 1 : high) / step)];
  return Array.from({ length: last - first + 1 }, (_, n) => Number(((first + n) * step).toPrecision(6)));
}

function plot(box, ks, curves, title) {
  box.replaceChildren();
  const [width, height] = [box.clientWidth, box.clientHeight];
  const svg = add(box, "svg", "", { width, height, role: "img", "aria-label": title });
  const marks = ticks(curves.flatMap((each) => [...each.vtc, ...each.low, ...each.high]));
  const x = (k) => 48 + ((width - 60) * (k - 1)) / Math.max(1, ks.at(-1) - 1);
  const y = (value) => 8 + ((height - 46) * (marks.at(-1) - value)) / (marks.at(-1) - marks[0]);
  const points = (values) => values.map((value, n) => `${x(ks[n])} ${y(value)}`);
  for (const mark of marks) {
    add(svg, "line", "", { x1: 44, x2: width - 8, y1: y(mark), y2: y(mark), stroke: mark ? "#e3e3e3" : "#555" });
    add(svg, "text", mark, { x: 40, y: y(mark) + 4, "text-anchor": "end" });
  }
  for (const k of new Set([1, ...ticks(ks)].filter((each) => Number.isInteger(each) && each && each <= ks.at(-1)))) {
    add(svg, "text", k, { x: x(k), y: height - 22, "text-anchor": "middle" });
  }
  add(svg, "text", "Attempts k", { x: width / 2, y: height - 4, "text-anchor": "middle" });
  add(svg, "text", title, { transform: `translate(8 ${height / 2 - 16}) rotate(-90)`, "text-anchor": "middle" });
  for (const curve of curves) {
    if (curves.length <= MAX_BANDS && curve.low[0] !== null) {
      const outline = [...points(curve.low), ...points(curve.high).reverse()];
      add(svg, "path", "", { d: `M${outline.join("L")}z`, fill: curve.color, opacity: 0.14 });
    }
    const d = `M${points(curve.vtc).join("L")}`;
    add(svg, "path", "", { d, class: "curve", fill: "none", stroke: curve.color, "stroke-width": 2 });
    const step = Math.ceil(ks.length / MAX_MARKERS);
    curve.vtc.forEach((value, n) => n % step || addMarker(svg, curve, x(ks[n]), y(value)));
  }
}

// A curve keeps the colour that it has in the figures, unless another one that is shown has it.
function withOwnColours(curves, palette) {
  const free = palette.filter((colour) => !curves.some((each) => each.color === colour));
  return curves.map((curve, n) => {
    const isFirst = curves.findIndex((each) => each.color === curve.color) === n;
    return isFirst ? curve : { ...curve, color: free.shift() ?? `hsl(${(n * 137.5) % 360} 60% 40%)` };
  });
}

function showCurves(section, chart, shown) {
  const curves = withOwnColours(shown.map((n) => chart.curves[n]), chart.palette);
  plot(section.querySelector(".curves"), chart.ks, curves, "VTC");
  const key = section.querySelector(".key");
  key.replaceChildren();
  for (const curve of curves) {
    const item = add(key, "li");
    addSwatch(item, curve);
    item.append(curve.name);
  }
}

function showDifference(section, chart, [a, b, at]) {
  const box = section.querySelector(".difference");
  if (a === b) {
    box.replaceChildren();
    box.nextSibling.textContent = "Choose two different configurations.";
    return;
  }
  // Each pair is stored once, as the better one minus the other.
  const stored = chart.pairs[Math.min(a, b)][Math.abs(a - b) - 1];
  const negated = (values) => values.map((value) => value && -value);
  const [vtc, low, high] = a < b ? stored : [stored[0], stored[2], stored[1]].map(negated);
  plot(box, chart.ks, [{ vtc, low, high, color: "#444", marker: "o" }], "VTC of A minus B");
  const [first, second] = [chart.curves[a], chart.curves[b]];
  const leader = low[at] > 0 ? first : high[at] < 0 ? second : null;
  const verdict = first.answers !== second.answers
    ? "Their draws have different numbers of answers, so equal k is not equal cost."
    : `For this pair alone, ${leader ? `${leader.name} leads beyond noise` : "the difference is within noise"}.`;
  const interval = low[at] === null
    ? "There are too few instances for an interval."
    : `Its 95% interval is ${decimal(low[at])} to ${decimal(high[at])}. ${verdict}`;
  box.nextSibling.textContent = `At k=${chart.ks[at]}, ${first.name} minus ${second.name} is ${decimal(vtc[at])}. ${interval}`;
}

// The reader's choices stand in the address's query, by name, so they outlast every link.
function connect(section, chart) {
  const boxes = [...section.querySelectorAll(".pick input")];
  const menus = [...section.querySelectorAll("figcaption select")]; // A, B and k
  const keyOf = (name) => `${section.id.replace("section=", "")}.${name}`;
  const shown = () => boxes.flatMap((box, n) => (box.checked ? [n] : []));
  const draw = () => {
    if (!section.querySelector(".curves").clientWidth) return;
    showCurves(section, chart, shown());
    if (menus.length) showDifference(section, chart, menus.map((each) => each.selectedIndex));
  };
  const read = () => {
    const asked = new URLSearchParams(location.search);
    const names = asked.getAll(keyOf("show"));
    boxes.forEach((box, n) => (box.checked = names.length ? names.includes(chart.curves[n].name) : chart.curves[n].shown));
    menus.forEach((menu, n) => {
      const index = [...menu.options].findIndex((each) => each.textContent === asked.get(keyOf(menu.name)));
      menu.selectedIndex = index < 0 ? [...chart.sides, chart.ks.length - 1][n] : index;
    });
    draw();
  };
  const write = ({ target }) => {
    const sides = menus.slice(0, 2);
    if (sides.includes(target)) boxes.forEach((box, n) => (box.checked = sides.some((each) => each.selectedIndex === n)));
    const address = new URL(location);
    address.searchParams.delete(keyOf("show"));
    for (const n of shown().length ? shown() : [-1]) address.searchParams.append(keyOf("show"), chart.curves[n]?.name ?? "");
    for (const menu of menus) address.searchParams.set(keyOf(menu.name), menu.selectedOptions[0].textContent);
    address.hash = document.body.dataset.showing = `#${section.id}`;
    history.replaceState(history.state, "", address);
    document.title = titleOf(section);
    draw();
  };
  for (const each of [...boxes, ...menus]) each.addEventListener("change", write);
  addEventListener("popstate", read);
  new ResizeObserver(draw).observe(section.querySelector(".curves"));
  read();
}

const charts = await unpack(document.getElementById("charts"));
for (const section of document.querySelectorAll("section.task")) connect(section, charts[section.id]);
