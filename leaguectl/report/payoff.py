"""The payoff matrix, for the terminal and for programs."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from rich.console import RenderableType
from rich.text import Text

from leaguectl.core.errors import UsageError
from leaguectl.league.roster import Player
from leaguectl.league.state import LeagueState
from leaguectl.report.sheet import Column, Sheet, text

MAX_PLAYERS_SHOWN = 2000
METRICS = {"score": "score", "return": "mean_return", "games": "games", "alone": "alone"}
_TITLES = {"alone": "score alone among the column"}
_NAME_WIDTH, _CELL_WIDTH = 21, 5


def matrices(
    state: LeagueState, players: Sequence[Player], names: Sequence[str]
) -> dict[str, np.ndarray]:
    """Row against column, NaN where they never met. Games are totals; means are decayed."""
    if len(players) > MAX_PLAYERS_SHOWN:
        raise UsageError(
            f"That is {len(players):,} players, and a matrix holds up to {MAX_PLAYERS_SHOWN:,}. "
            "Choose some with --players PATTERN."
        )
    ids, result = np.array([player.id for player in players]), {}
    for name in names:
        side, field = (0, "score") if name == "alone" else (None, name)
        rows, columns, total = state.payoff.among(ids, side=side)
        values = getattr(total, field)
        if name != "games":
            recent = getattr(state.payoff.among(ids, recent=True, side=side)[2], field)
            values = np.where(np.isnan(recent), values, recent)
        result[name] = np.full((len(players), len(players)), np.nan)
        result[name][rows, columns] = np.where(total.games > 0, values, np.nan)
    return result


def document(state: LeagueState, players: Sequence[Player], sides: int = 2) -> dict[str, Any]:
    names = [name for name in METRICS.values() if name != "alone" or sides > 2]
    tables = {n: _lists(m, n == "games") for n, m in matrices(state, players, names).items()}
    return {"players": [player.name for player in players], **tables}


def sheet(state: LeagueState, players: Sequence[Player], metric: str) -> Sheet:
    values = _lists(matrices(state, players, [name := METRICS[metric]])[name], metric == "games")
    columns = [Column("player"), *(Column(player.name, "") for player in players)]
    return Sheet(
        columns, [[player.name, *row] for player, row in zip(players, values, strict=True)]
    )


def view(
    state: LeagueState, players: Sequence[Player], metric: str, width: int, everyone: bool = False
) -> Iterator[RenderableType]:
    """Columns carry their row's number. If they do not all fit, snapshots are thinned out."""
    label = min(_NAME_WIDTH, max(len(player.name) for player in players))
    digits = len(str(len(players))) if everyone else 2
    cell = _CELL_WIDTH + (metric == "return")
    room = max(2, (width - label - digits - 1) // cell)
    shown = list(players) if everyone else _thinned(state, players, room)
    values = matrices(state, shown, [METRICS[metric]])[METRICS[metric]]
    middle = {"score": 0.5, "alone": 0.5, "return": 0.0}.get(metric)
    reach = 0.5 if middle == 0.5 else float(np.nanmax(np.abs(values), initial=1e-9))

    title = _TITLES.get(metric, f"{metric} against the column")
    yield text(f"Payoff: the row's {title}. A dot: they never met.", "bold")
    for start in range(0, len(shown), room):
        block = range(start, min(start + room, len(shown)))
        yield Text(" " * (label + digits + 1) + "".join(f"{i + 1:>{cell}}" for i in block), "dim")
        for row, player in enumerate(shown):
            name = text(player.name)
            name.truncate(label, overflow="ellipsis", pad=True)
            line = Text.assemble((f"{row + 1:>{digits}} ", "dim"), name, no_wrap=True)
            for value in values[row, block].tolist():
                line.append(f"{_number(value, metric):>{cell}}", _colour(value, middle, reach))
            yield line
    if len(shown) < len(players):
        yield Text(f"{len(shown)} of {len(players)} players. See --players and --all.", "dim")


def _thinned(state: LeagueState, players: Sequence[Player], room: int) -> list[Player]:
    """Everyone but snapshots first, then `best`, then snapshots evenly over time."""
    first = [p for p in players if p.kind != "historical" or p.name == state.counters.best][:room]
    rest = [player for player in players if player not in first]
    picks = np.linspace(len(rest) - 1, 0, min(len(rest), room - len(first))).round().astype(int)
    kept = {player.id for player in (*first, *(rest[i] for i in picks))}
    return [player for player in players if player.id in kept]


def _lists(matrix: np.ndarray, whole: bool) -> list[list[Any]]:
    values = np.nan_to_num(matrix).round().astype(int) if whole else matrix
    return np.where(np.isnan(matrix), np.array(None), values).tolist()


def _number(value: float, metric: str) -> str:
    if value != value:
        return "."
    size = abs(value)
    for limit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if size >= limit * 0.9995:
            return f"{value / limit:.{int(size < 9.95 * limit)}f}{suffix}"
    return f"{value:.{0 if metric == 'games' else (size < 9.995) + (size < 99.95)}f}"


def _colour(value: float, middle: float | None, reach: float) -> str:
    """Blue is good and orange is bad, which most colour-blind readers can tell apart."""
    if value != value or middle is None:
        return "dim" if value != value else ""
    lead = (value - middle) / reach
    far = (33, 102, 172) if lead > 0 else (179, 88, 6)
    red, green, blue = (round(60 + (end - 60) * min(1, abs(lead))) for end in far)
    return f"bright_white on rgb({red},{green},{blue})"
