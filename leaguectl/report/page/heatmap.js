// The payoff on a canvas. Only pairs that met are drawn, so a large league costs little.

const BAD = [200, 95, 10];
const EVEN = [222, 219, 212];
const GOOD = [33, 102, 172];
const SMALLEST_CELL = 2;
const NAME_PITCH = 13;
const MOST_NAMED = 60; // Up to this many players all get a name, even if the map must then scroll.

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
    const shared = { draws, games: wins + draws + losses, recent: payoff.recentGames?.[i] };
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
  constructor(section, payoff, standings, best) {
    this.names = payoff.players.map((player) => player.name);
    this.best = best;
    this.cells = cellsOf(payoff);
    this.orders = ordersOf(payoff.players, standings);
    this.form = section.querySelector("form");
    this.canvas = section.querySelector("canvas");
    this.form.oninput = ({ target }) => (target === this.form.metric ? this.draw() : this.reset());
    this.form.whole.onclick = this.canvas.ondblclick = () => this.reset();
    this.canvas.onpointerdown = (event) => {
      if (event.pointerType === "touch") return;
      this.canvas.setPointerCapture(event.pointerId); // So that a drag may end outside.
      this.anchor = this.locate(event.offsetX, event.offsetY);
    };
    this.canvas.onpointerup = (event) => this.zoom(this.locate(event.offsetX, event.offsetY));
    readable(this.canvas, {
      point: (x, y) => this.point(x, y),
      move: (right, down) => this.move(right, down),
      leave: () => {
        this.anchor = null;
        this.draw();
        hideTip();
      },
    });
    this.reset();
    onWidth(section, () => this.draw());
  }

  reset() {
    const wanted = matcher(this.form.filter.value, this.names, this.best);
    const all = this.orders[this.form.order.value];
    this.rows = all.filter((id) => wanted(this.names[id]));
    this.columns = this.rows.length === 1 ? all : this.rows; // One player, against everyone.
    this.cursor = null;
    this.form.whole.hidden = true;
    this.draw();
  }

  zoom(to) {
    const from = this.anchor;
    this.anchor = null;
    if (!from || Math.hypot(from.x - to.x, from.y - to.y) < 6) return;
    const between = (ids, ...ends) => {
      const [low, high] = ends.map((end) => clamp(end, 0, ids.length - 1)).sort((a, b) => a - b);
      return ids.slice(low, high + 1);
    };
    this.rows = between(this.rows, from.row, to.row);
    this.columns = between(this.columns, from.column, to.column);
    this.form.whole.hidden = false;
    this.draw();
  }

  locate(x, y) {
    const row = Math.floor(y / this.height);
    return { x, y, row, column: Math.floor((x - this.margin) / this.width) };
  }

  draw() {
    const longest = highest(this.names.map((name) => name.length));
    const count = Math.max(this.rows.length, this.columns.length);
    this.margin = 6.2 * Math.min(longest, 22) + 10;
    const least = this.margin + (count <= MOST_NAMED ? NAME_PITCH * count : 0);
    const [size, ratio] = [Math.max(this.canvas.parentNode.clientWidth, least), devicePixelRatio];
    this.side = size - this.margin;
    this.depth = Math.min(this.side, 64 * this.rows.length);
    [this.canvas.width, this.canvas.height] = [size * ratio, (this.depth + this.margin) * ratio];
    this.canvas.style.width = `${size}px`;
    const pen = this.canvas.getContext("2d");
    pen.scale(ratio, ratio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    [this.width, this.height] = [this.side / this.columns.length, this.depth / this.rows.length];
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
    pen.strokeRect(this.margin, 0.5, this.side - 0.5, this.depth);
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
    write(this.columns, this.width, this.margin - 1, -this.depth - 6);
  }

  /** Cells smaller than the pointer can hit are found from a few pixels away. */
  point(x, y) {
    if (this.anchor) this.mark(x, y, this.anchor.x - x, this.anchor.y - y);
    const { row, column } = this.locate(x, y);
    const [w, h] = [this.width, this.height].map((size) => Math.max(size / 2, 3));
    const away = (cell) => Math.max(Math.abs(cell.x - x) / w, Math.abs(cell.y - y) / h);
    const [cell] = this.visible.filter((c) => away(c) <= 1).sort((a, b) => away(a) - away(b));
    this.tell(x, y, cell?.row ?? this.rows[row], cell?.column ?? this.columns[column]);
  }

  move(right, down) {
    const [row, column] = this.cursor ?? [-down, -right];
    this.cursor = [
      clamp(row + down, 0, this.rows.length - 1),
      clamp(column + right, 0, this.columns.length - 1),
    ];
    const [x, y] = [this.margin + this.cursor[1] * this.width, this.cursor[0] * this.height];
    this.mark(x, y, this.width, this.height);
    this.tell(x + this.width, y + this.height, this.rows[this.cursor[0]], this.columns[this.cursor[1]]);
  }

  mark(...rectangle) {
    this.draw();
    const pen = this.canvas.getContext("2d");
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    [pen.strokeStyle, pen.lineWidth] = [getComputedStyle(document.body).color, 2];
    pen.strokeRect(...rectangle);
  }

  /** Lifetime counts go with their own score. A learner's recent results get a line of their own. */
  tell(x, y, row, column) {
    if (row === undefined || column === undefined) return hideTip();
    const title = `${this.names[row]} against ${this.names[column]}`;
    const cell = this.visible.find((each) => each.row === row && each.column === column);
    if (!cell) return showTip(this.canvas, x, y, title, [["No games between them are kept."]]);
    const { wins, draws, losses, games, recent, score, mean } = cell;
    const earned = mean === undefined ? "" : `, return ${fixed(mean, 3)}`;
    const hasDecayed = Math.abs(recent - games) > 0.01;
    showTip(this.canvas, x, y, title, [
      [`${whole(wins)} won, ${whole(draws)} drawn, ${whole(losses)} lost in all`],
      [`Score ${fixed((wins + draws / 2) / games, 3)}`, hasDecayed ? " over those" : earned],
      ...(hasDecayed ? [[`Lately, as shown: score ${fixed(score, 3)}${earned}, `,
        `worth ${compact(recent)} games`]] : []),
    ]);
  }
}
