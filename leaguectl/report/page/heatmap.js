// The payoff on a canvas. Only pairs that met are drawn, so a large league costs little.

const BAD = [200, 95, 10];
const EVEN = [222, 219, 212];
const GOOD = [33, 102, 172];
const SMALLEST_CELL = 2;

/** From orange at -1 to blue at 1. */
function shade(lead) {
  const [end, part] = [lead < 0 ? BAD : GOOD, Math.min(1, Math.abs(lead))];
  return `rgb(${EVEN.map((even, i) => Math.round(even + (end[i] - even) * part))})`;
}

/** Each pair from both sides. */
function cellsOf(payoff) {
  return payoff.first.flatMap((first, i) => {
    const [second, score] = [payoff.second[i], payoff.score[i]];
    const [wins, draws, losses] = [payoff.wins[i], payoff.draws[i], payoff.losses[i]];
    const shared = { draws, games: wins + draws + losses };
    return [
      { ...shared, row: first, column: second, wins, losses, score, mean: payoff.firstReturn?.[i],
        alone: payoff.firstAlone?.[i] },
      { ...shared, row: second, column: first, wins: losses, losses: wins, score: 1 - score,
        mean: payoff.secondReturn?.[i], alone: payoff.secondAlone?.[i] },
    ];
  });
}

/** The ends of a metric's range, where a value lies in it, and how one is written. */
function scaleOf(metric, cells) {
  const reach = Math.max(1e-9, highest(cells.map((cell) => Math.abs(cell[metric]))));
  const score = { ends: [0, 1], lead: (v) => 2 * v - 1, text: (v) => fixed(v, 2) };
  return {
    score,
    alone: score,
    mean: { ends: [-reach, reach], lead: (v) => v / reach, text: (v) => fixed(v, 2 * (reach < 10)) },
    games: { ends: [0, reach], lead: (v) => Math.log1p(v) / Math.log1p(reach), text: compact },
  }[metric];
}

/** Ids in each order. In a lineage, references come first, and a learner follows its snapshots. */
function ordersOf(players, standings) {
  const ids = new Map(players.map((player, id) => [player.name, id]));
  const line = (id) => (players[id].kind === "reference" ? -1 : ids.get(players[id].parent) ?? id);
  const live = (id) => players[id].kind === "active";
  return {
    lineage: [...players.keys()].sort((a, b) => line(a) - line(b) || live(a) - live(b) || a - b),
    rating: standings.map((row) => ids.get(row.name)),
  };
}

class Heatmap {
  constructor(section, payoff, standings) {
    this.names = payoff.players.map((player) => player.name);
    this.cells = cellsOf(payoff);
    this.orders = ordersOf(payoff.players, standings);
    this.form = section.querySelector("form");
    this.canvas = section.querySelector("canvas");
    this.form.oninput = this.canvas.ondblclick = () => this.reset();
    this.canvas.onpointerdown = (event) => (this.anchor = this.locate(event));
    this.canvas.onpointerup = (event) => this.zoom(this.locate(event));
    this.canvas.onpointermove = (event) => this.hover(event);
    this.canvas.onpointerleave = () => {
      this.anchor = null;
      hideTip();
    };
    this.reset();
    onWidth(section, () => this.draw());
  }

  reset() {
    const wanted = matcher(this.form.filter.value);
    this.rows = this.orders[this.form.order.value].filter((id) => wanted(this.names[id]));
    this.columns = this.rows;
    this.draw();
  }

  zoom(to) {
    const from = this.anchor;
    this.anchor = null;
    if (!from || Math.hypot(from.x - to.x, from.y - to.y) < 6) return;
    const between = (ids, a, b) => ids.slice(Math.max(0, Math.min(a, b)), Math.max(a, b, 0) + 1);
    this.rows = between(this.rows, from.row, to.row);
    this.columns = between(this.columns, from.column, to.column);
    this.draw();
  }

  locate({ offsetX: x, offsetY: y }) {
    const row = Math.floor(y / this.height);
    return { x, y, row, column: Math.floor((x - this.margin) / this.width) };
  }

  draw() {
    const [size, ratio] = [this.canvas.clientWidth, devicePixelRatio];
    this.canvas.width = this.canvas.height = size * ratio;
    const pen = this.canvas.getContext("2d");
    pen.scale(ratio, ratio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    const longest = highest(this.names.map((name) => name.length));
    this.margin = Math.min(6.2 * Math.min(longest, 22) + 10, size / 3);
    this.side = size - this.margin;
    [this.width, this.height] = [this.side / this.columns.length, this.side / this.rows.length];
    const places = (ids) => new Map(ids.map((id, place) => [id, place]));
    const [rows, columns] = [places(this.rows), places(this.columns)];
    this.visible = this.cells.filter((cell) => rows.has(cell.row) && columns.has(cell.column));
    for (const cell of this.visible) {
      cell.x = this.margin + (columns.get(cell.column) + 0.5) * this.width;
      cell.y = (rows.get(cell.row) + 0.5) * this.height;
    }
    this.drawCells(pen);
    this.drawNames(pen);
  }

  drawCells(pen) {
    const metric = this.form.metric.value;
    const scale = scaleOf(metric, this.visible);
    const gap = Math.min(this.width, this.height) > 7 ? 1 : 0;
    const [w, h] = [this.width, this.height].map((size) => Math.max(size - gap, SMALLEST_CELL));
    pen.strokeStyle = getComputedStyle(document.body).getPropertyValue("--line");
    pen.strokeRect(this.margin, 0.5, this.side - 0.5, this.side);
    pen.textAlign = "center";
    for (const cell of this.visible) {
      const lead = scale.lead(cell[metric]);
      pen.fillStyle = shade(lead);
      pen.fillRect(cell.x - w / 2, cell.y - h / 2, w, h);
      pen.fillStyle = Math.abs(lead) > 0.6 ? "#fff" : "#1c2330";
      if (w > 30 && h > 13) pen.fillText(scale.text(cell[metric]), cell.x, cell.y);
    }
    const stops = (metric === "games" ? [0, 1] : [-1, 0, 1]).map(shade);
    const ramp = html("span", { class: "ramp", style: `background:linear-gradient(90deg,${stops})` });
    const [low, high] = scale.ends.map(compact);
    const key = this.visible.length ? [low, ramp, high] : ["No games among these."];
    this.form.querySelector(".key").replaceChildren(...key);
  }

  /** As many names as fit, evenly spaced. */
  drawNames(pen) {
    pen.fillStyle = getComputedStyle(document.body).getPropertyValue("--faint");
    pen.textAlign = "right";
    const write = (ids, pitch, start, end) => {
      for (let i = ids.length - 1; i >= 0; i -= Math.ceil(12 / pitch)) {
        const name = this.names[ids[i]];
        const short = name.length > 22 ? `${name.slice(0, 13)}…${name.slice(-8)}` : name;
        pen.fillText(short, end, start + Math.max((i + 0.5) * pitch, 5), this.margin - 8);
      }
    };
    write(this.rows, this.height, 0, this.margin - 6);
    pen.rotate(-Math.PI / 2);
    write(this.columns, this.width, this.margin - 1, -this.side - 6);
  }

  /** Cells smaller than the pointer can hit are found from a few pixels away. */
  hover(event) {
    const { x, y, row, column } = this.locate(event);
    if (this.anchor) {
      this.draw();
      const pen = this.canvas.getContext("2d");
      pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
      pen.fillStyle = "#2f6fc433";
      pen.fillRect(x, y, this.anchor.x - x, this.anchor.y - y);
    }
    const [w, h] = [this.width, this.height].map((size) => Math.max(size / 2, 3));
    const away = (cell) => Math.max(Math.abs(cell.x - x) / w, Math.abs(cell.y - y) / h);
    const [cell] = this.visible.filter((c) => away(c) <= 1).sort((a, b) => away(a) - away(b));
    const [a, b] = cell ? [cell.row, cell.column] : [this.rows[row], this.columns[column]];
    if (a === undefined || b === undefined || a === b) return hideTip();
    showTip(event, `${this.names[a]} against ${this.names[b]}`, cell ? [
      [`${whole(cell.wins)} won, ${whole(cell.draws)} drawn, ${whole(cell.losses)} lost in all`],
      [`Score ${fixed(cell.score, 3)}`,
        cell.mean === undefined ? "" : `, return ${fixed(cell.mean, 3)} (a learner's are recent)`],
    ] : [["They never met."]]);
  }
}
