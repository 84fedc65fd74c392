"""How strong the defaults get in a given time. Run: python -m benchmarks.strength [PART]..."""

import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from statistics import median

import numpy as np
import pyspiel
from open_spiel.python.algorithms.exploitability import nash_conv as openspiel_nash_conv
from open_spiel.python.policy import TabularPolicy

import leaguectl
from benchmarks.harness import judge, run_parts, train_in, trained
from leaguectl.config.layers import PRESETS


@cache
def nash_conv(game: str, seconds: int, seed: int, preset: str) -> float:
    with trained(game, "--time", seconds, "--seed", seed, "--preset", preset) as run:
        figure, steps = run.nash_conv(), run.summary["steps"]
    print(f"  {game}, {preset}, seed {seed}: {figure:.4f} after {steps:,} steps", flush=True)
    return figure


def exploitability(game: str, seconds: int, seeds: int, target: float) -> Iterator[bool]:
    figure = median(nash_conv(game, seconds, seed, PRESETS[0]) for seed in range(seeds))
    yield judge(f"{game}, {seconds} s, median NashConv", figure, at_most=target)


def three_player_kuhn() -> Iterator[bool]:
    """By OpenSpiel's own measure."""
    game, figures = pyspiel.load_game("kuhn_poker(players=3)"), []
    for seed in range(2):
        with trained(f"openspiel:{game}", "--time", 60, "--seed", seed) as run:
            player, table = leaguectl.load_player(run.league), TabularPolicy(game)
        for row, state in enumerate(table.states):
            seen, mask = state.information_state_tensor(), state.legal_actions_mask()
            table.action_probability_array[row] = player.probabilities(
                [seen], [mask], seat=state.current_player()
            )
        figures.append(openspiel_nash_conv(game, table))
        print(f"  seed {seed}: {figures[-1]:.4f} after {run.summary['steps']:,} steps", flush=True)
    yield judge("Kuhn poker for three, 60 s, worst NashConv", max(figures), at_most=0.05)


def hearts() -> Iterator[bool]:
    with trained("openspiel:hearts", "--time", 120) as run:
        (match,) = leaguectl.evaluate(run.league, against="uniform", games=2000)["results"]
    alone = match["alone"]
    print(f"  {run.summary['steps']:,} steps: {alone}", flush=True)
    yield judge(
        "Hearts, 120 s, high end of the mean place", alone["place_interval"][1], at_most=2.4
    )


def presets() -> Iterator[bool]:
    for game in ("zero_sum", "kuhn_poker"):
        for preset in PRESETS:
            figure = median(nash_conv(game, 20, seed, preset) for seed in range(3))
            print(f"{game}, {preset}, 20 s, median NashConv: {figure:.4f}", flush=True)
    yield from ()


def first_minute() -> Iterator[bool]:
    """The low end of the 95% interval against `uniform`, or for poker of the mean return."""
    for game, seconds, figure, target in (
        ("connect_four", 25, "score_interval", 0.9),
        ("pettingzoo:classic/connect_four-v3", 60, "score_interval", 0.75),
        ("pettingzoo:classic/tictactoe-v3", 30, "score_interval", 0.75),
        ("pettingzoo:classic/texas_holdem-v4", 30, "return_interval", 0.0),
    ):
        with trained(game, "--time", seconds) as run:
            (match,) = leaguectl.evaluate(run.league, against="uniform")["results"]
        print(f"  score {match['score']:.3f}, mean return {match['mean_return']:+.2f}")
        yield judge(f"{game}, {seconds} s, low end of {figure}", match[figure][0], at_least=target)


def teams() -> Iterator[bool]:
    with trained("pettingzoo:mpe/simple_tag", "--time", 90, "--set", "game.paired=true") as run:
        (match,) = leaguectl.evaluate(run.league, against="initial", games=300)["results"]
    print(f"  margin {match['margin']:+.1f}, paired score {match['score']:.2f}: {match['verdict']}")
    clear = match["verdict"] == "better"
    yield judge(
        "simple_tag, 90 s, clear margin over initial", clear * match["margin"], at_least=0.1
    )


def stop_rule() -> Iterator[bool]:
    rule = "--set", "stop.fixed=-10.1", "--set", "stop.uniform=-5.05"
    with tempfile.TemporaryDirectory() as folder:
        summary = train_in(Path(folder), "prisoners_dilemma", *rule).summary
    seconds = summary["seconds"] if summary["stopped_by"] == "stop_rule" else np.inf
    yield judge("prisoners_dilemma, seconds to the stop rule", seconds, at_most=3)


PARTS = {
    "zero_sum": partial(exploitability, "zero_sum", 20, 3, 0.02),
    "kuhn_poker": partial(exploitability, "kuhn_poker", 60, 3, 0.002),
    "leduc_poker": partial(exploitability, "leduc_poker", 300, 3, 0.1),
    "three_player_kuhn": three_player_kuhn,
    "hearts": hearts,
    "presets": presets,
    "first_minute": first_minute,
    "teams": teams,
    "stop_rule": stop_rule,
}

if __name__ == "__main__":
    run_parts(__doc__, PARTS)
