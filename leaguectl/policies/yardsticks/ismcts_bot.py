"""OpenSpiel's information-set MCTS (Cowling et al. 2012), with one random rollout and c = 2.

Its C++ crashes on some games. Run as a script with a game's string, it tries a few hundred moves,
or as many as a slow game allows in a few seconds.
"""

import random
import sys
from time import process_time
from typing import Any

_TRIAL_MOVES, _TRIAL_SIMULATIONS, _TRIAL_SECONDS = 300, 8, 3


def make_bot(game: Any, simulations: int, seed: int) -> Any:
    import pyspiel

    rollouts, choice = pyspiel.RandomRolloutEvaluator(1, seed), pyspiel.ISMCTSFinalPolicyType
    by_observation = not game.get_type().provides_information_state_string
    # Its first simulation only visits the root, and would leave no move to choose.
    budget = max(simulations, 2), -1
    return pyspiel.ISMCTSBot(
        seed, rollouts, 2.0, *budget, choice.MAX_VISIT_COUNT, by_observation, by_observation
    )


def _try_out(game_string: str) -> None:
    import pyspiel

    game, rng = pyspiel.load_game(game_string), random.Random(0)
    state, bot = game.new_initial_state(), make_bot(game, _TRIAL_SIMULATIONS, 0)
    deadline = process_time() + _TRIAL_SECONDS
    for _ in range(_TRIAL_MOVES):
        if process_time() > deadline:
            break
        state = game.new_initial_state() if state.is_terminal() else state
        while state.is_chance_node():
            state.apply_action(rng.choice(state.legal_actions()))
        if not state.is_terminal():
            state.apply_action(bot.step(state))


if __name__ == "__main__":
    _try_out(sys.argv[1])
