"""What `train` shows while it runs: a live panel on a terminal, and plain lines elsewhere."""

from datetime import timedelta

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from leaguectl.league.ledger import Ledger
from leaguectl.report import payoff
from leaguectl.report.sheet import Column, Sheet, text
from leaguectl.training.events import Event

_LINE_SECONDS = 5
_PAYOFF_SECONDS = 60


class LiveView:
    """A listener, to be used within a `with` block."""

    def __init__(self, console: Console, ledger: Ledger) -> None:
        self._console, self._ledger = console, ledger
        self._live = Live(console=console, auto_refresh=False, transient=True)
        self._figures = dict(ledger.counters.latest)
        self._first: Event | None = None
        self._line_at = self._payoff_at = ledger.counters.seconds

    def __enter__(self) -> "LiveView":
        if self._console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._live.stop()

    def __call__(self, event: Event) -> None:
        self._first = self._first or event
        self._figures |= event.figures
        if event.kind == "notice":
            self._console.print(text(event.text, "yellow"), soft_wrap=True)
        if event.kind != "progress":
            return
        if event.seconds - self._payoff_at >= max(_PAYOFF_SECONDS, event.seconds / 10):
            self._payoff_at = event.seconds
            players = payoff.select(self._ledger, ())
            self._console.print(
                Group(*payoff.view(self._ledger, players, "score", self._console.width))
            )
        if self._live.is_started:
            self._live.update(self._panel(event), refresh=True)
        elif event.seconds - self._line_at >= _LINE_SECONDS:
            self._line_at = event.seconds
            line = " | ".join([self._headline(event), *self._remarks(), *self._scores()])
            self._console.print(text(line), soft_wrap=True)

    def _panel(self, event: Event) -> Group:
        roster = self._ledger.roster
        active = (roster[i] for i in roster.pool("active"))
        ratings = Sheet(
            [
                Column("player"),
                Column("rating", ".1f"),
                Column("sigma", ".1f"),
                Column("steps", ","),
            ],
            [(p.name, p.mu, p.sigma, p.steps) for p in active],
        )
        tables = Table.grid(padding=(0, 4))
        tables.add_row(ratings.table(), evaluation_sheet(self._figures).table())
        bar = ProgressBar(total=1, completed=event.spent, width=min(self._console.width, 78))
        lines = (text(line) for line in ("", self._headline(event), *self._remarks(), ""))
        return Group(bar, *lines, tables)

    def _headline(self, event: Event) -> str:
        assert self._first is not None
        pace = (event.spent - self._first.spent) / max(event.seconds - self._first.seconds, 1e-9)
        left = timedelta(seconds=round(min((1 - event.spent) / max(pace, 1e-9), 1e9)))
        return (
            f"{event.spent:4.0%}  iteration {event.iterations:,}  {event.steps:,} steps  "
            f"{self._figures['speed/steps_per_second']:,.0f} steps/s  {left} left"
        )

    def _remarks(self) -> list[str]:
        gauges = [
            f"{tag.removeprefix('ray/').replace('_', ' ')} {value:,.{0 if value >= 10 else 1}f}"
            for tag, value in self._figures.items()
            if tag.startswith("ray/")
        ]
        nash_conv = self._figures.get("eval/nash_conv")
        exact = [] if nash_conv is None else [f"NashConv {nash_conv:.4f}"]
        return exact + ([", ".join(gauges)] if gauges else [])

    def _scores(self) -> list[str]:
        main = self._ledger.main
        scores = (f"{name} {score:.2f}" for name, score, _ in evaluation_sheet(self._figures).rows)
        return [f"{main.name} rated {main.mu:.1f}", f"score against {', '.join(scores)}"]


def evaluation_sheet(figures: dict[str, float]) -> Sheet:
    """The main's evaluation among `figures`."""
    names = [
        tag.removeprefix("eval/").removesuffix("/score")
        for tag in figures
        if tag.startswith("eval/") and tag.endswith("/score")
    ]
    return Sheet(
        [Column("against"), Column("score", ".3f"), Column("return", "+.3f")],
        [(name, figures[f"eval/{name}/score"], figures[f"eval/{name}/return"]) for name in names],
    )
