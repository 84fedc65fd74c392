"""Real-time games. Run: python -m benchmarks.real_time [PART]...

Each league is `train GAME --time T` with nothing else set, on a core of its own. It plays greedily,
against a bot that it never met.
SlimeVolley needs `pip install --no-deps slimevolleygym`, and tag `pip install mpe2`.
"""

from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.harness import judge, run_parts
from benchmarks.one_core import RELEASE, on_a_core, release, side_by_side, train

HERE = Path(__file__).resolve()
SLIME, HOCKEY = HERE.with_name("slime_volley.py"), HERE.parents[1] / "players" / "air_hockey.py"
TAG = "pettingzoo:mpe/simple_tag"
TAG_RULES = "--set=game.paired=true", "--set=game.args.max_cycles=100"


def match(league: str, player: str, rival: str, games: int) -> dict[str, Any]:
    options = "--against", rival, "--games", games, "--greedy", "-l", league
    (result,) = on_a_core("eval", player, *options)["results"]
    low, high = result["return_interval"]
    figures = f"score {result['score']:.3f}, return {result['mean_return']:+.2f}"
    print(f"  {player} of {league}: {figures} ({low:+.2f} to {high:+.2f})", flush=True)
    return result


def slime_volley() -> Iterator[bool]:
    """It also measures forgetting: how far `best` ends below the run's earlier snapshots."""
    baseline = f"{SLIME}:Baseline"
    leagues = side_by_side(train, ((f"{SLIME}:SlimeVolley", 600, seed) for seed in range(3)))
    mains = side_by_side(match, ((league, "main", baseline, 400) for league in leagues))
    figure = median(result["mean_return"] for result in mains)
    yield judge("SlimeVolley, 600 s, return against its baseline", figure, at_least=0.5)
    losses = []
    for league, main in zip(leagues, mains, strict=True):
        status = on_a_core("status", "-l", league)
        past = [p["name"] for p in status["players"] if p["parent"] == "main"]
        names = past[len(past) // 3 : -1 : max(1, len(past) // 6)]
        earlier = side_by_side(match, ((league, name, baseline, 100) for name in names))
        best = main if status["best"] == past[-1] else match(league, "best", baseline, 400)
        losses.append(max(result["mean_return"] for result in earlier) - best["mean_return"])
    yield judge("The most that an earlier snapshot earns above best", max(losses), at_most=0.3)


def air_hockey() -> Iterator[bool]:
    leagues = side_by_side(train, ((f"{HOCKEY}:AirHockey", 300, seed) for seed in range(3)))
    results = side_by_side(match, ((league, "main", f"{HOCKEY}:bot", 1000) for league in leagues))
    figure = median(result["score"] for result in results)
    yield judge("Air hockey, 300 s, score against its bot", figure, at_least=0.7)


def tag_bot(observation: np.ndarray, mask: np.ndarray, seat: int) -> int:
    """A chaser runs to where the prey is heading. The prey runs from chasers and from the edge."""
    position, others = observation[2:4], observation[8:14].reshape(3, 2)
    if seat < 3:
        way = others[-1] + 0.3 * observation[14:16]
    else:
        away = -others / np.linalg.norm(others, axis=1, keepdims=True) ** 3
        way = away.sum(axis=0) / np.linalg.norm(away.sum(axis=0)) - 2 * position**5
    axis = int(np.abs(way).argmax())
    return 1 + 2 * axis + int(way[axis] > 0)


def tag() -> Iterator[bool]:
    """Three chase one, for 100 ticks."""
    runs = ((TAG, 180, 0, home, *TAG_RULES) for home in (Path(), release()))
    ours, theirs = side_by_side(train, runs)
    side_by_side(match, ((league, "main", f"{HERE}:tag_bot", 100) for league in (ours, theirs)))
    figure = match(ours, "main", f"{theirs}:main", 100)["score"]
    yield judge(f"Tag, 180 s, score against release {RELEASE}", figure, at_least=0.5)


PARTS = {"slime_volley": slime_volley, "air_hockey": air_hockey, "tag": tag}

if __name__ == "__main__":
    run_parts(__doc__, PARTS)
