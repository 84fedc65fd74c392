"use strict";
// Building blocks. Text reaches the document only as text nodes, so a name is never markup.

const find = (selector) => document.querySelector(selector);

function filled(node, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const whole = formatter({ maximumFractionDigits: 0, signDisplay: "negative" });
const percent = formatter({ style: "percent", minimumFractionDigits: 1 });
const share = formatter({ style: "percent" });
const fixed = (value, digits) => (Number(value.toFixed(digits)) + 0).toFixed(digits);

const lowest = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const highest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);

// Okabe and Ito's colours, which most colour-blind readers can tell apart, and a few more.
const PALETTE = [
  "#2f6fc4", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7b61c9", "#8a94a6",
  "#b5a800", "#8c564b", "#00798c", "#e8849a",
];
const colours = new Map();

/** A name keeps its colour in every chart. */
function colourOf(name) {
  if (!colours.has(name)) colours.set(name, PALETTE[colours.size % PALETTE.length]);
  return colours.get(name);
}

const swatch = (name) => html("span", { class: "swatch", style: `background:${colourOf(name)}` });

/** A test of names by the comma-separated parts of `query`: a name, `best`, a glob or a fragment. */
function matcher(query, names, best) {
  const literal = (text) => text.replace(/[.+^$(){}|[\]\\]/g, "\\$&");
  const tests = query.split(",").map((part) => part.trim()).filter(Boolean).map((part) => {
    if (part === "best" && best) return (name) => name === best;
    if (names.includes(part)) return (name) => name === part;
    if (!/[*?]/.test(part)) return (name) => name.toLowerCase().includes(part.toLowerCase());
    const glob = new RegExp(`^${literal(part).replace(/\*+/g, ".*").replaceAll("?", ".")}$`, "is");
    return (name) => glob.test(name);
  });
  return (name) => !tests.length || tests.some((test) => test(name));
}

/** Fills a table. `columns` has a function of a row for each title. */
function fillTable(table, columns, rows, attributes = () => ({})) {
  const titles = Object.keys(columns);
  const cell = (row) => (title) => html("td", { "data-title": title }, columns[title](row));
  table.replaceChildren(
    html("thead", {}, html("tr", {}, ...titles.map((title) => html("th", {}, title)))),
    html("tbody", {}, ...rows.map((row) => html("tr", attributes(row), ...titles.map(cell(row))))),
  );
}

/** Beside a point of `node`, and within the window. */
function showTip(node, x, y, title, lines) {
  const [tip, box] = [find("#tip"), node.getBoundingClientRect()];
  tip.replaceChildren(html("b", {}, title), ...lines.map((line) => html("div", {}, ...line)));
  tip.hidden = false;
  tip.style.left = "0";
  const beside = (at, size, room) => Math.max(0, at + 14 + size > room ? at - 14 - size : at + 14);
  tip.style.left = `${scrollX + beside(box.left + x, tip.offsetWidth, innerWidth)}px`;
  tip.style.top = `${scrollY + beside(box.top + y, tip.offsetHeight, innerHeight)}px`;
}

/** Lets a pointer, a finger or the arrow keys read `node`. A finger's reading stays when it lifts. */
function readable(node, { point, move, leave }) {
  const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const atPointer = ({ clientX, clientY }) => {
    const box = node.getBoundingClientRect();
    point(clientX - box.left, clientY - box.top);
  };
  node.onpointermove = node.onclick = atPointer;
  node.onpointerleave = (event) => event.pointerType === "touch" || leave();
  node.onblur = leave;
  node.onkeydown = (event) => {
    if (event.key === "Escape") leave();
    if (!arrows[event.key]) return;
    event.preventDefault();
    move(...arrows[event.key]);
  };
}

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

function hideTip() {
  find("#tip").hidden = true;
}

/** Calls `draw` once `node` has been laid out, and again whenever its width changes. */
function onWidth(node, draw) {
  let width;
  new ResizeObserver(() => {
    if (node.clientWidth !== width) requestAnimationFrame(draw);
    width = node.clientWidth;
  }).observe(node);
}
