"""What `train` shows while it runs: a live panel on a terminal, and plain lines elsewhere."""

from datetime import timedelta

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from leaguectl.core.metrics import EvalMetrics
from leaguectl.league.state import LeagueState
from leaguectl.report import payoff
from leaguectl.report.sheet import Column, Sheet, text
from leaguectl.training.events import Event

_LINE_SECONDS = 5
_PAYOFF_SECONDS = 60


class LiveView:
    """A listener, to be used within a `with` block."""

    def __init__(self, console: Console, state: LeagueState) -> None:
        self._console, self._state = console, state
        self._live = Live(console=console, auto_refresh=False, transient=True)
        self._first: Event | None = None
        self._line_at = self._payoff_at = state.counters.seconds

    def __enter__(self) -> "LiveView":
        if self._console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._live.stop()

    def __call__(self, event: Event) -> None:
        self._first = self._first or event
        if event.kind == "notice":
            self._console.print(text(event.text, "yellow"), soft_wrap=True)
        if event.kind != "progress":
            return
        if event.seconds - self._payoff_at >= max(_PAYOFF_SECONDS, event.seconds / 10):
            self._payoff_at = event.seconds
            players = payoff.select(self._state, ())
            self._console.print(
                Group(*payoff.view(self._state, players, "score", self._console.width))
            )
        if self._live.is_started:
            self._live.update(self._panel(event), refresh=True)
        elif event.seconds - self._line_at >= _LINE_SECONDS:
            self._line_at = event.seconds
            line = " | ".join([self._headline(event), *self._remarks(event), *self._scores(event)])
            self._console.print(text(line), soft_wrap=True)

    def _panel(self, event: Event) -> Group:
        roster, rated = self._state.roster, event.metrics.ratings
        active = (roster[i] for i in roster.pool("active"))
        ratings = Sheet(
            [
                Column("player"),
                Column("rating", ".1f"),
                Column("sigma", ".1f"),
                Column("steps", ","),
            ],
            [(p.name, rated[p.name].mu, rated[p.name].sigma, p.steps) for p in active],
        )
        tables = Table.grid(padding=(0, 4))
        tables.add_row(ratings.table(), evaluation_sheet(self._state.counters.latest).table())
        bar = ProgressBar(total=1, completed=event.spent, width=min(self._console.width, 78))
        lines = (text(line) for line in ("", self._headline(event), *self._remarks(event), ""))
        return Group(bar, *lines, tables)

    def _headline(self, event: Event) -> str:
        assert self._first is not None
        pace = (event.spent - self._first.spent) / max(event.seconds - self._first.seconds, 1e-9)
        left = timedelta(seconds=round(min((1 - event.spent) / max(pace, 1e-9), 1e9)))
        return (
            f"{event.spent:4.0%}  iteration {event.iterations:,}  {event.steps:,} steps  "
            f"{event.metrics.steps_per_second:,.0f} steps/s  {left} left"
        )

    def _remarks(self, event: Event) -> list[str]:
        remarks, latest = [], self._state.counters.latest
        if latest and latest.nash_conv is not None:
            remarks.append(f"NashConv {latest.nash_conv:.4f}")
        for name, gain in event.metrics.gains.items():
            remarks.append(f"{name} gains {gain.gain:+.2f} ± {gain.high - gain.gain:.2f}")
        if cluster := event.metrics.cluster:
            parts = (
                f"{name.replace('_', ' ')} {value:,.{0 if value >= 10 else 1}f}"
                for name, value in vars(cluster).items()
            )
            remarks.append(", ".join(parts))
        return remarks

    def _scores(self, event: Event) -> list[str]:
        main = self._state.main.name
        rated = f"{main} rated {event.metrics.ratings[main].mu:.1f}"
        scores = (
            f"{name} {score:.2f}"
            for name, score, _ in evaluation_sheet(self._state.counters.latest).rows
        )
        return [rated, f"score against {', '.join(scores)}"]


def evaluation_sheet(evaluation: EvalMetrics | None) -> Sheet:
    against = evaluation.against if evaluation else {}
    return Sheet(
        [Column("against"), Column("score", ".3f"), Column("return", "+.3f")],
        [(name, match.score, match.mean_return) for name, match in against.items()],
    )
