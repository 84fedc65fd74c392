// Line charts with bands, and stacked shares. A curve is {name, x, y} and perhaps {spread}.

const CHART = { height: 190, left: 46, right: 14, top: 8, bottom: 22 };

/** Round values from `low` to `high`, about `count` of them. */
function ticks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, i) => (first + i) * step + 0);
}

/** Maps the range of `values` onto the pixels `from` to `to`, and clips what lies beyond. */
function axis(values, from, to, count, log = false) {
  const warp = log ? (value) => Math.log10(Math.max(value, 1e-6)) : (value) => value;
  let [low, high] = [warp(lowest(values)), warp(highest(values))];
  if (log) [low, high] = [Math.floor(low), Math.ceil(high)];
  if (high - low < 1e-9) high = low + 1;
  const marks = ticks(low, high, count);
  return {
    at: (value) => from + Math.min(1, Math.max(0, (warp(value) - low) / (high - low))) * (to - from),
    marks: log ? marks.filter(Number.isInteger).map((power) => 10 ** power) : marks,
  };
}

/** Gives each curve the lower and upper edges of its band, or of its layer if `stacked`. */
function withEdges(curves, stacked) {
  let floor = [];
  return curves.map((curve) => {
    const spread = (i) => curve.spread?.[i] ?? 0;
    const low = curve.y.map((y, i) => (stacked ? (floor[i] ?? 0) : y - spread(i)));
    floor = curve.y.map((y, i) => (stacked ? low[i] + y : y + spread(i)));
    return { ...curve, low, high: floor };
  });
}

/** What the vertical axis must hold. The huge band of a player without games is cut off. */
function extent(curves) {
  const spreads = curves.flatMap((curve) => curve.spread ?? []).sort((a, b) => a - b);
  const most = spreads.length ? 2 * spreads[spreads.length >> 1] : Infinity;
  return curves.flatMap((curve) =>
    curve.y.flatMap((y, i) => [Math.max(curve.low[i], y - most), Math.min(curve.high[i], y + most)]));
}

function shapes(curve, x, y, stacked) {
  const colour = colourOf(curve.name);
  const points = (ys) => ys.map((v, i) => `${x.at(curve.x[i]).toFixed(1)},${y.at(v).toFixed(1)}`);
  const outline = [...points(curve.high), ...points(curve.low).reverse()].join(" ");
  const band = svg("polygon", { points: outline, fill: colour, opacity: stacked ? 0.85 : 0.13 });
  if (stacked && curve.x.length > 1) return [band];
  const line = svg("polyline", {
    points: points(curve.y).join(" "), fill: "none", stroke: colour,
    "stroke-width": 1.8, "stroke-linejoin": "round",
  });
  const dot = (v, i) => svg("circle", { cx: x.at(curve.x[i]), cy: y.at(v), r: 2.2, fill: colour });
  return [...(curve.spread ? [band] : []), line, ...(curve.x.length <= 40 ? curve.y.map(dot) : [])];
}

function plot(canvas, curves, { unit, stacked = false, log = false, include = [] }) {
  const [left, right] = [CHART.left, canvas.clientWidth - CHART.right];
  const [top, bottom] = [CHART.top, CHART.height - CHART.bottom];
  const edged = withEdges(curves, stacked);
  const x = axis(curves.flatMap((curve) => curve.x), left, right, (right - left) / 60);
  const y = axis([...include, ...extent(edged)], bottom, top, 6, log);
  const label = stacked ? share : compact;
  const cursor = svg("line", { class: "cursor", y1: top, y2: bottom, visibility: "hidden" });
  canvas.replaceChildren(
    ...y.marks.flatMap((v) => [
      svg("line", { class: "rule", x1: left, x2: right, y1: y.at(v), y2: y.at(v) }),
      svg("text", { x: left - 6, y: y.at(v) + 4, "text-anchor": "end" }, label(v)),
    ]),
    ...x.marks.map((v) =>
      svg("text", { x: x.at(v), y: bottom + 16, "text-anchor": "middle" }, compact(v))),
    ...edged.flatMap((curve) => shapes(curve, x, y, stacked)).reverse(),
    cursor,
  );

  canvas.onpointermove = (event) => {
    const pixel = event.clientX - canvas.getBoundingClientRect().left;
    const away = (value) => Math.abs(x.at(value) - pixel);
    const nearest = (xs) => xs.reduce((best, v, i) => (away(v) < away(xs[best]) ? i : best), 0);
    const found = curves.map((curve) => [curve, nearest(curve.x)]);
    const places = found.map(([curve, i]) => curve.x[i]);
    const here = places[nearest(places)];
    filled(cursor, { x1: x.at(here), x2: x.at(here), visibility: "visible" }, []);
    showTip(event, `${unit} ${whole(here)}`, found.map(([curve, i]) => [
      swatch(curve.name),
      `${curve.name}: ${label(curve.y[i])}`,
      curve.spread ? ` ± ${compact(curve.spread[i])}` : "",
      curve.x[i] === here ? "" : ` (at ${compact(curve.x[i])})`,
    ]));
  };
  canvas.onpointerleave = () => {
    cursor.setAttribute("visibility", "hidden");
    hideTip();
  };
}

/** Adds a card with a chart to `parent`, if there is anything to draw. Its legend hides curves. */
function chart(parent, title, caption, curves, options) {
  if (!curves.length) return;
  const canvas = svg("svg", { height: CHART.height, role: "img", "aria-label": title });
  const shown = new Set(curves);
  const draw = () => plot(canvas, curves.filter((curve) => shown.has(curve)), options);
  const buttons = curves.map((curve) => {
    const button = html("button", { "aria-pressed": true }, swatch(curve.name), curve.name);
    button.onclick = () => {
      if (!shown.delete(curve) || !shown.size) shown.add(curve);
      button.setAttribute("aria-pressed", shown.has(curve));
      draw();
    };
    return button;
  });
  const legend = html("div", { class: "legend" }, ...buttons);
  const card = html("section", {}, html("h2", {}, title), html("p", {}, caption), canvas, legend);
  parent.append(card);
  onWidth(card, draw);
}
