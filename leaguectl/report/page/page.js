// Fills the page from its data.

const MIXTURE_ROWS = 8;
const TABLE_ROWS = 200;

function duration(seconds) {
  if (seconds < 120) return `${whole(seconds)} s`;
  return seconds < 7200 ? `${whole(seconds / 60)} min` : `${fixed(seconds / 3600, 1)} h`;
}

function showHeader({ game, totals, standings }) {
  document.title = `${game} · leaguectl`;
  find("#game").append(game);
  const players = whole(standings.players.length);
  const figures = !totals.steps ? { players, games: compact(totals.games) } : {
    players,
    iterations: whole(totals.iterations),
    steps: compact(totals.steps),
    games: compact(totals.games),
    training: duration(totals.seconds),
    best: totals.best ?? "none yet",
  };
  for (const [label, value] of Object.entries(figures)) {
    find("#totals").append(html("div", {}, html("dt", {}, label), html("dd", {}, value)));
  }
  find("#warnings").append(...standings.notes.slice(0, -1).map((note) => html("li", {}, note)));
}

function showCurves(data) {
  const [curves, bySteps] = [find("#curves"), { unit: "step" }];
  chart(curves, "Fitted ratings", "Snapshots by iteration, with 95% bands.",
    data.fitted, { unit: "iteration" });
  chart(curves, "Learners' ratings", "By step, with 95% bands.", data.learning, bySteps);
  chart(curves, "Evaluation: score", `${data.main} against each reference, by step.`,
    data.scores, { ...bySteps, include: [0, 1] });
  if (data.standings.stakes_vary) {
    chart(curves, "Evaluation: return", `${data.main} against each reference, by step.`,
      data.returns, { ...bySteps, include: [0] });
  }
  chart(curves, "Exploitability", "Exact NashConv by step; 0 is an equilibrium.",
    data.exploitability, { ...bySteps, log: true });
  chart(curves, "Exploiters' gains", `Half their margin over ${data.main} by step, with 95% bands.`,
    data.gains, { ...bySteps, include: [0] });
  for (const { name, curves: shares } of data.opponents) {
    chart(find("#opponents"), `Whom ${name} played`,
      "Shares of its episodes by step; @past is any snapshot.",
      shares, { ...bySteps, stacked: true, include: [0, 1] });
  }
}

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

/** Rows are added as the table is scrolled, so its length does not matter. */
function showStandings({ players, groups }) {
  const known = (value, format) => (value === null ? "–" : format(value));
  const mark = (p) => (p.sigma && { lower: ">", upper: "<" }[p.bound]) || "";
  const columns = {
    "#": (p) => whole(p.rank),
    player: (p) => p.name,
    ...(groups > 1 && { group: (p) => known(p.group, whole) }),
    rating: (p) => known(p.group, () => mark(p) + fixed(p.mu, 1)),
    "± 95%": (p) => known(p.group, () => (p.sigma ? fixed(1.96 * p.sigma, 1) : "pin")),
    games: (p) => compact(p.games),
    ...(players.some((p) => p.beats_uniform !== null) &&
      { "v uniform": (p) => known(p.beats_uniform, percent) }),
    Elo: (p) => known(p.elo, whole),
    Nash: (p) => known(p.nash_weight || null, percent),
    margin: (p) => known(p.nash_margin, (margin) => fixed(margin, 2)),
  };
  const [body, input, scroller] = ["tbody", "input", ".scroll"].map((s) => find(`#standings ${s}`));
  const titles = Object.keys(columns).map((title) => html("th", {}, title));
  find("#standings thead").append(html("tr", {}, ...titles));
  const row = (p) => html("tr", { class: p.kind, title: p.name },
    ...Object.values(columns).map((cell) => html("td", {}, cell(p))));
  const ranked = players.map((player, i) => ({ ...player, rank: i + 1 }));

  let waiting;
  const extend = () => body.append(...waiting.splice(0, TABLE_ROWS).map(row));
  input.oninput = () => {
    const wanted = matcher(input.value);
    waiting = ranked.filter((player) => wanted(player.name));
    find("#standings .key").replaceChildren(`${whole(waiting.length)} of ${whole(ranked.length)}`);
    body.replaceChildren();
    extend();
  };
  scroller.onscroll = () => {
    if (scroller.scrollTop + 3 * scroller.clientHeight > scroller.scrollHeight) extend();
  };
  input.oninput();
}

const data = JSON.parse(find("#data").textContent);
const isLeague = "config" in data; // A file of results has no training, returns or settings.
document.onsubmit = (event) => event.preventDefault();
showHeader(data);
if (isLeague) {
  data.learners.forEach(colourOf);
  showCurves(data);
  find("#config").append(data.config);
} else {
  find("#config").closest("section").remove();
  find("option[value=mean]").remove();
  find("option[value=lineage]").remove();
}
if (!data.payoff.firstAlone) find("option[value=alone]").remove();
showMixture(data.standings);
showStandings(data.standings);
find("#payoff form").metric.value = data.standings.stakes_vary ? "mean" : "score";
new Heatmap(find("#payoff"), data.payoff, data.standings.players);
