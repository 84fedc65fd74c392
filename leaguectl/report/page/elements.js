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

/** A test of names: whether one holds any of the comma-separated parts of `query`. */
function matcher(query) {
  const parts = query.toLowerCase().split(",").map((part) => part.trim()).filter(Boolean);
  return (name) => !parts.length || parts.some((part) => name.toLowerCase().includes(part));
}

function showTip(event, title, lines) {
  const tip = find("#tip");
  tip.replaceChildren(html("b", {}, title), ...lines.map((line) => html("div", {}, ...line)));
  tip.hidden = false;
  const beside = (at, size, room) => Math.max(0, at + 14 + size > room ? at - 14 - size : at + 14);
  tip.style.left = `${beside(event.clientX, tip.offsetWidth, innerWidth)}px`;
  tip.style.top = `${beside(event.clientY, tip.offsetHeight, innerHeight)}px`;
}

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
