"""What `train` shows: a live panel on a terminal or plain lines elsewhere, then a conclusion."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import timedelta

import numpy as np
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from leaguectl.config.settings import Settings
from leaguectl.core.metrics import EvalMetrics
from leaguectl.core.shell import quote
from leaguectl.core.threads import usable_cores
from leaguectl.games.wrappers.workers import WorkerGame
from leaguectl.league.state import LeagueState
from leaguectl.report import payoff
from leaguectl.report.sheet import Column, Sheet, text
from leaguectl.report.verdict import Verdict
from leaguectl.training.events import Event, Summary
from leaguectl.training.runner import LocalRunner
from leaguectl.training.trainer import Trainer
from leaguectl.usercode.watchdog import every

_LINE_SECONDS = 4
_SILENT_SECONDS = 2
_FAST_GAME = 50_000  # Steps a second, at which workers cost more than they save.
_BARS, _TREND_WIDTH = "▁▂▃▄▅▆▇█", 40


class LiveView:
    """A listener, to be used within a `with` block."""

    def __init__(self, console: Console, trainer: Trainer) -> None:
        self._console, self._trainer, self._state = console, trainer, trainer.state
        self._live = Live(console=console, auto_refresh=False, transient=True)
        self._first: Event | None = None
        self._line_at = self._heard_at = self._state.counters.seconds
        self._ratings: list[float] = []
        self._nash_convs: list[float] = []
        self._panel_shown, self._stack = Group(), ExitStack()
        self._has_no_budget = trainer.context.settings.budget.is_open
        self._may_suggest_workers = (
            isinstance(trainer.runner, LocalRunner)
            and not isinstance(trainer.context.game, WorkerGame)
            and not trainer.overlap
            and usable_cores() > 1
        )

    def __enter__(self) -> "LiveView":
        if self._console.is_interactive:
            self._stack.enter_context(self._live)
        self._stack.enter_context(every(0.5, self._show_job))
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def __call__(self, event: Event) -> None:
        self._first = self._first or event
        if event.kind == "notice":
            self._console.print(text(event.text, "yellow"), soft_wrap=True)
        if (nash_conv := event.figures.get("eval/nash_conv")) is not None:
            self._nash_convs.append(nash_conv)
        if event.kind != "progress":
            return
        self._heard_at = event.seconds
        self._suggest_workers(event)
        self._ratings.append(event.metrics.ratings[self._state.main.name].mu)
        if self._live.is_started:
            self._panel_shown = self._panel(event)
            self._live.update(self._panel_shown, refresh=True)
        elif event.seconds - self._line_at >= _LINE_SECONDS:
            self._line_at = event.seconds
            line = " | ".join([self._headline(event), *self._remarks(event), *self._scores(event)])
            self._console.print(text(line), soft_wrap=True)

    def _show_job(self) -> None:
        """From another thread, while one job or match takes long."""
        pace, counters = self._trainer.pace, self._state.counters
        if not self._trainer.is_running or pace.seconds - self._heard_at < _SILENT_SECONDS:
            return
        line = text(
            f"{timedelta(seconds=round(pace.seconds))}  iteration {counters.iterations:,}: "
            f"{pace.activity}" + (f", {pace.moves:,} moves so far" if pace.moves else "")
        )
        if self._live.is_started:
            self._live.update(Group(self._panel_shown, line), refresh=True)
        elif pace.seconds - self._line_at >= _LINE_SECONDS:
            self._line_at = pace.seconds
            self._console.print(line, soft_wrap=True)

    def _suggest_workers(self, event: Event) -> None:
        assert self._first is not None
        share, rate = event.metrics.time_shares.get("game", 0), event.metrics.steps_per_second or 0
        is_settled = event.seconds - self._first.seconds >= _SILENT_SECONDS
        if self._may_suggest_workers and is_settled and share > 0.5 and rate < _FAST_GAME:
            self._may_suggest_workers = False
            advice = f"The game takes {share:.0%} of the time. --workers {usable_cores()} may help."
            self._console.print(text(advice, "yellow"), soft_wrap=True)

    def _panel(self, event: Event) -> Group:
        roster, rated = self._state.roster, event.metrics.ratings
        columns = Column("player"), Column("rating", ".1f"), Column("sigma", ".1f")
        rows = [(p.name, rated[p.name].mu, rated[p.name].sigma, p.steps) for p in roster.active()]
        ratings = Sheet([*columns, Column("steps", ",")], rows)
        tables = Table.grid(padding=(0, 4))
        tables.add_row(ratings.table(), evaluation_sheet(self._state.counters.latest).table())
        total = None if self._has_no_budget else 1
        bar = ProgressBar(total, completed=event.spent, width=min(self._console.width, 78))
        trends = {"rating": self._ratings, "NashConv": self._nash_convs}
        lines = ["", self._headline(event), *self._remarks(event), ""]
        lines += [f"{name:<9}{trend(values)}" for name, values in trends.items() if len(values) > 1]
        return Group(bar, *map(text, lines), text(""), tables)

    def _headline(self, event: Event) -> str:
        assert self._first is not None
        done = (
            f"iteration {event.iterations:,}  {event.steps:,} steps  "
            f"{event.metrics.steps_per_second:,.0f} steps/s"
        )
        if self._has_no_budget:
            return f"{timedelta(seconds=round(event.seconds))}  {done}  Ctrl-C stops"
        pace = (event.spent - self._first.spent) / max(event.seconds - self._first.seconds, 1e-9)
        left = timedelta(seconds=round(min((1 - event.spent) / max(pace, 1e-9), 1e9)))
        return f"{event.spent:4.0%}  {done}  {left} left"

    def _remarks(self, event: Event) -> list[str]:
        remarks, latest = [], self._state.counters.latest
        if latest and latest.nash_conv is not None:
            remarks.append(f"NashConv {latest.nash_conv:.4f}")
        for name, gain in event.metrics.gains.items():
            found = f"gains {gain.gain:.2f} ± {gain.high - gain.gain:.2f}"
            remarks.append(f"{name} {found if gain.gain > 0 else 'is too weak to tell'}")
        if audit := self._state.counters.audit:
            found = f"gains {audit.gain:.2f} against {audit.player}"
            remarks.append(f"the audit {found if audit.gain > 0 else 'was too weak to tell'}")
        if cluster := event.metrics.cluster:
            parts = (
                f"{name.replace('_', ' ')} {value:,.{0 if value >= 10 else 1}f}"
                for name, value in vars(cluster).items()
            )
            remarks.append(", ".join(parts))
        return remarks

    def _scores(self, event: Event) -> list[str]:
        main = self._state.main.name
        rated = f"{main} rated {self._ratings[-1]:.1f}"
        rated += f" ({self._ratings[-1] - self._ratings[len(self._ratings) // 2]:+z.1f} lately)"
        rows = evaluation_sheet(self._state.counters.latest).rows
        scores = ", ".join(f"{name} {score:.2f}" for name, score, *_ in rows)
        return [rated, f"score against {scores}"] if rows else [rated]


def trend(values: Sequence[float]) -> str:
    """A line of bars between the first value and the last."""
    shown = np.array(values)[
        np.linspace(0, len(values) - 1, min(len(values), _TREND_WIDTH), dtype=int)
    ]
    heights = (shown - shown.min()) / (np.ptp(shown) or 1) * (len(_BARS) - 1)
    return f"{values[0]:z.3g} {''.join(_BARS[round(h)] for h in heights)} {values[-1]:z.3g}"


def evaluation_sheet(evaluation: EvalMetrics | None) -> Sheet:
    against = evaluation.against if evaluation else {}
    columns = Column("against"), Column("score", ".3f"), Column("return", "+.3f")
    rows = [(name, match.score, match.mean_return, match.games) for name, match in against.items()]
    return Sheet([*columns, Column("games", ",.0f")], rows)


def choices(settings: Settings) -> str:
    """The main settings that follow from the game, in the form that `--set` takes."""
    network, learner = settings.network, settings.learner
    usual = {"head": "linear", "hold": 1, "levels": 0}
    shown = {"hidden", "critic"} | {key for key in usual if getattr(network, key) != usual[key]}
    tuned = {
        "batch",
        "minibatch",
        "entropy",
        "magnet" if learner.algorithm == "ppo" else "algorithm",
    } | ({"episodes"} if learner.episodes else set())
    chosen = {
        "network": network.model_dump(mode="json", include=shown)
        | ({"patterns": "true"} if network.patterns else {})
        | (
            {"items.count": network.items.count, "items.suits": network.items.suits}
            if network.items
            else {}
        ),
        "learner": learner.model_dump(mode="json", include=tuned),
    }
    pairs = (f"{table}.{key}={v}" for table in chosen for key, v in chosen[table].items())
    return f"Settings: {' '.join(pair.replace(' ', '') for pair in pairs)}"


def conclusion(
    summary: Summary, state: LeagueState, verdict: Verdict, trained: bool, width: int
) -> Iterator[RenderableType]:
    counters, where = state.counters, f"-l {quote(summary.league)}"
    larger = f"leaguectl train {where} --time {max(60, round(2 * summary.seconds))}"
    ending, onwards = {
        "budget": ("The budget is spent", larger),
        "stop_rule": ("The stop rule is met", f"{larger} --set stop.fixed= --set stop.uniform="),
        "plateau": ("Progress has stopped", larger),
        "interrupt": ("Interrupted and saved", f"leaguectl train {where}"),
    }[summary.stopped_by]
    if trained:
        yield from payoff.view(state, state.select(), "score", width)
        has_scores = counters.latest and counters.latest.against
        skipped = "There was no time to evaluate within the budget."
        yield from ("", evaluation_sheet(counters.latest).table() if has_scores else skipped, "")
    rate = f", {summary.steps_per_second:,.0f} steps/s" if trained else ""
    yield (
        f"{ending}: {summary.iterations:,} iterations, {summary.steps:,} steps, "
        f"{summary.seconds:,.1f} s{rate}."
    )
    if counters.latest and counters.latest.nash_conv is not None:
        yield f"NashConv: {counters.latest.nash_conv:.4f} (0 is an equilibrium)."
    if counters.truncated:
        yield f"{counters.truncated:,} of {counters.games:,} episodes were truncated."
    if counters.dropped:
        yield f"{counters.dropped:,} episode(s) were dropped for a fault."
    yield from ("", *verdict.sentences(), "")
    yield f"To go on:  {onwards}"
    yield f"To judge:  leaguectl eval {where}"
    yield "See also:  watch, report, ratings, exploit, play"
