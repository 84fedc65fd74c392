// The standings, and the Nash mixture.

const MIXTURE_ROWS = 8;
const TABLE_ROWS = 50;

const known = (value, format) => (value === null || value === undefined ? "–" : format(value));

function showMixture({ players, notes }) {
  const members = players.filter((player) => player.nash_weight > 0);
  members.sort((a, b) => b.nash_weight - a.nash_weight);
  const bars = members.slice(0, MIXTURE_ROWS).map((player) => [player.name, player.nash_weight]);
  const rest = members.slice(MIXTURE_ROWS).map((player) => player.nash_weight);
  if (rest.length) bars.push([`${whole(rest.length)} more`, rest.reduce((a, b) => a + b)]);
  const longest = highest(bars.map(([, weight]) => weight));
  find("#nash p").append(notes.at(-1));
  find("#nash .bars").append(...bars.flatMap(([name, weight]) => [
    html("span", { class: "name", title: name }, name),
    html("div", { class: "bar", style: `width:${(100 * weight) / longest}%` }),
    html("span", {}, percent(weight)),
  ]));
}

/** Where stakes vary, `best` leads, and the others follow by what they earn against it. */
function ranked(players, best, stakes) {
  const rows = players.map((player) => ({ ...player, ...stakes?.[player.name] }));
  const lead = (row) => (row.name === best ? Number.MAX_VALUE : (row.lead ?? -Number.MAX_VALUE));
  if (stakes) rows.sort((a, b) => lead(b) - lead(a));
  return rows.map((row, i) => ({ ...row, rank: i + 1 }));
}

function columnsOf(rows, groups, best, stakes) {
  const mark = (p) => (p.sigma && { lower: ">", upper: "<" }[p.bound]) || "";
  const has = (key) => rows.some((p) => (p[key] ?? null) !== null);
  const badge = (p) => (p.name === best ? [" ", html("mark", {}, "best")] : []);
  return {
    "#": (p) => whole(p.rank),
    player: (p) => html("span", {}, p.name, ...badge(p)),
    ...(stakes && { "v best": (p) => known(p.lead, (v) => (p.measured ? "" : "≈") + fixed(v, 2)) }),
    ...(has("nashConv") && { NashConv: (p) => known(p.nashConv, compact) }),
    ...(groups > 1 && { group: (p) => known(p.group, whole) }),
    rating: (p) => known(p.group, () => mark(p) + fixed(p.mu, 1)),
    "±": (p) => known(p.group, () => (p.sigma ? fixed(1.96 * p.sigma, 1) : "pin")),
    games: (p) => compact(p.games),
    ...(!stakes && {
      ...(has("beats_uniform") && { "v uniform": (p) => known(p.beats_uniform, percent) }),
      Elo: (p) => known(p.elo, whole),
      Nash: (p) => known(p.nash_weight || null, percent),
      margin: (p) => known(p.nash_margin, (margin) => fixed(margin, 2)),
    }),
  };
}

/** A long table shows its top and `best` until asked, or printed. Returns what applies the filter. */
function showStandings({ players, groups }, best, stakes) {
  const rows = ranked(players, best, stakes);
  const [columns, names] = [columnsOf(rows, groups, best, stakes), rows.map((row) => row.name)];
  const [table, input, more] = ["table", "input", ".more"].map((part) => find(`#standings ${part}`));
  find("#standings p").append(stakes
    ? "Stakes vary, so the order is by what each earns a game against best. ≈ is inferred."
    : "By rating. Close ratings are a tie: mind the ±.");
  let limit = TABLE_ROWS;
  const draw = () => {
    const isWanted = matcher(input.value, names, best);
    const wanted = rows.filter((row) => isWanted(row.name));
    const shown = wanted.filter((row, i) => i < limit || row.name === best);
    fillTable(table, columns, shown, (row) => ({ class: row.kind }));
    find("#standings .key").replaceChildren(`${whole(shown.length)} of ${whole(rows.length)}`);
    more.replaceChildren(`Show all ${whole(wanted.length)}`);
    more.hidden = shown.length === wanted.length;
  };
  more.onclick = () => {
    limit = Infinity;
    draw();
  };
  addEventListener("beforeprint", more.onclick);
  input.oninput = draw;
  draw();
  return draw;
}
