"""Strength on OpenSpiel's boards, against MCTS. Run: python -m benchmarks.boards [PART]..."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import judge, leaguectl, run_parts, trained

SECONDS = 120


def score(league: Path, simulations: int, games: int, *how: object) -> float:
    against = "--against", f"mcts:{simulations}", "--games", games
    (match,) = leaguectl("eval", "-l", league, *against, *how)[0]["results"]
    low, high = match["score_interval"]
    print(f"  {games} games against mcts:{simulations}: {low:.2f} to {high:.2f}", flush=True)
    return match["score"]


def board(game: str, greedy: float, searching: float, games: int = 200) -> Iterator[bool]:
    """`games` is for the slower match, against 1,000 simulations."""
    with trained(f"openspiel:{game}", "--time", SECONDS) as run:
        print(f"{game}: {run.summary['steps']:,} steps", flush=True)
        figure = score(run.league, 100, 200, "--greedy")
        yield judge(f"{game}, greedy against mcts:100", figure, at_least=greedy)
        figure = score(run.league, 1000, games, "--search", 64)
        yield judge(f"{game}, search 64 against mcts:1000", figure, at_least=searching)


PARTS = {
    "connect_four": partial(board, "connect_four", 0.75, 0.75),
    "hex": partial(board, "hex(board_size=7)", 0.95, 0.8),
    "othello": partial(board, "othello", 0.6, 0.5, games=60),
    # These played no part in choosing the defaults.
    "pentago": partial(board, "pentago", 0.7, 0.7, games=100),
    "y": partial(board, "y(board_size=9)", 0.7, 0.7, games=100),
}

if __name__ == "__main__":
    run_parts(__doc__, PARTS)
