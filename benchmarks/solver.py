"""A Connect Four player's wrong moves, by a perfect solver. It needs `pip install bitbully`."""

import random
from functools import cache

import numpy as np
import pyspiel

import leaguectl

POSITIONS, RANDOM_PLIES, RANDOM_SHARE = 3000, 8, 1 / 3


@cache
def positions() -> dict[tuple[int, ...], set[int]]:
    """Distinct positions in which some move throws away a win or a draw, with the right moves.

    Games open with random moves, and go on with perfect ones, among which some are random.
    """
    from bitbully import BitBully, Board

    solver, rng, found = BitBully(), random.Random(0), {}
    while len(found) < POSITIONS:
        board, moves = Board(), []
        while not board.is_game_over():
            if len(moves) < RANDOM_PLIES:
                choices = board.legal_moves()
            else:
                scores = solver.score_all_moves(board)
                top, choices = max(scores.values()), list(scores)
                right = {move for move in scores if np.sign(scores[move]) == np.sign(top)}
                if len(right) < len(scores):
                    found[tuple(moves)] = right
                if rng.random() >= RANDOM_SHARE:
                    choices = [move for move in scores if scores[move] == top]
            moves.append(rng.choice(choices))
            board.play(moves[-1])
    return found


def wrong_moves(league: object, player: str = "main") -> float:
    """The share of the positions in which a greedy player of OpenSpiel's game goes wrong."""
    ours, game = leaguectl.load_player(league, player), pyspiel.load_game("connect_four")
    wrong = 0
    for moves, right in positions().items():
        state = game.new_initial_state()
        for move in moves:
            state.apply_action(move)
        wrong += ours.act_in(state, greedy=True) not in right
    return wrong / len(positions())
