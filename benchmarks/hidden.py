"""Search under hidden information, and yardsticks. Run: python -m benchmarks.hidden [PART]..."""

import random
from collections.abc import Iterator
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from open_spiel.python.algorithms.exploitability import nash_conv
from open_spiel.python.policy import TabularPolicy

import leaguectl
from benchmarks.harness import judge, run_parts
from benchmarks.one_core import train
from benchmarks.stock_bots import Mover
from benchmarks.tabletop import OH_HELL, Rival, margins, mean
from leaguectl.core.policy import Turn
from leaguectl.games.adapters.openspiel import OpenSpielGame
from leaguectl.games.tree import tree_of
from leaguectl.games.tree.cfr import cfr_plus
from leaguectl.policies.sources import open_model, read_model
from leaguectl.policies.yardsticks.ismcts_bot import make_bot
from leaguectl.search.deals import DealSearch

DEALS, SECONDS = 64, 0.1


def ismcts(simulations: int) -> Rival:
    rng = random.Random(0)
    return lambda game, seat: make_bot(game, simulations, rng.getrandbits(31)).step


def timed(mover: Mover, seconds: list[float]) -> Mover:
    def move(state: Any) -> int:
        start, action = perf_counter(), mover(state)
        seconds.append(perf_counter() - start)
        return action

    return move


def oh_hell() -> Iterator[bool]:
    player, seconds = leaguectl.load_player(train(f"openspiel:{OH_HELL}", 300, 0), seed=0), []
    print("  Greedy, against ISMCTS-100:")
    mean(margins(OH_HELL, partial(player.act_in, greedy=True), ismcts(100), 300))
    ours = timed(lambda state: player.search(state, seconds=SECONDS), seconds)
    for simulations, deals, target in (100, 300, 1), (1000, 150, 0):
        figure = mean(margins(OH_HELL, ours, ismcts(simulations), deals))
        yield judge(f"Oh Hell, points a deal above ISMCTS-{simulations}", figure, at_least=target)
    print(f"  Seconds a move: {np.mean(seconds):.3f} on average, and at most {max(seconds):.3f}")
    yield judge("Seconds for 99% of the moves", np.quantile(seconds, 0.99), at_most=SECONDS)


def leduc() -> Iterator[bool]:
    """The searcher's policy in each information state is the mean of four searches."""
    game, rng, one = OpenSpielGame("leduc_poker", {}), np.random.default_rng(0), np.zeros(1, int)
    league = train("openspiel:leduc_poker", 60, 0)
    model = open_model(read_model(league), league, game.seats)
    plain, searching = TabularPolicy(game.spiel), TabularPolicy(game.spiel)
    for row, state in enumerate(plain.states):
        position, seat = game.at([state.clone()], one), state.current_player()
        turn = Turn(seat, *position.observe(seat, one), episodes=one)
        logits = model.predict(turn).outputs.logits
        plain.action_probability_array[row] = model.probabilities(turn, logits, 1)[0]
        searches = [DealSearch(model, DEALS).probabilities(position, turn, rng) for _ in range(4)]
        searching.action_probability_array[row] = np.mean(searches, axis=0)[0]
    without, figure = (nash_conv(game.spiel, table) for table in (plain, searching))
    yield judge(f"Leduc's NashConv with search, from {without:.3f}", figure, at_most=1.1 * without)


def equilibrium() -> Iterator[bool]:
    start = perf_counter()
    tables = cfr_plus(tree := tree_of(OpenSpielGame("leduc_poker", {})))
    yield judge("Seconds to walk and solve Leduc", perf_counter() - start, at_most=10)
    yield judge("Its NashConv", tree.nash_conv(lambda turn: tables[turn.seat]), at_most=0.001)


if __name__ == "__main__":
    run_parts(__doc__, {"oh_hell": oh_hell, "leduc": leduc, "equilibrium": equilibrium})
