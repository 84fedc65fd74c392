"""A scripted player for `connect_four`, built in or PettingZoo's.

leaguectl add blocker players/connect_four_bot.py:act
"""

import numpy as np

ROWS, COLUMNS = 6, 7


def act(observation, mask, rng):
    """Wins if it can, blocks if it must, and otherwise likes the middle.

    A bot that names `rng` gets a seeded generator; one that names `seat` gets its seat's number.
    """
    # Plane 0 holds the mover's pieces and plane 1 the other's. Row 0 is the top.
    mine, theirs = observation[:, :, 0].tolist(), observation[:, :, 1].tolist()
    landing_rows = ROWS - 1 - observation.sum(axis=(0, 2))
    legal = np.flatnonzero(mask)
    for pieces in (mine, theirs):
        for column in legal:
            if makes_four(pieces, int(landing_rows[column]), int(column)):
                return column
    weights = 4 - abs(legal - 3)
    return rng.choice(legal, p=weights / weights.sum())


def makes_four(pieces, row, column):
    def run(down, right):
        r, c, length = row + down, column + right, 0
        while 0 <= r < ROWS and 0 <= c < COLUMNS and pieces[r][c]:
            r, c, length = r + down, c + right, length + 1
        return length

    return any(run(d, r) + run(-d, -r) >= 3 for d, r in [(0, 1), (1, 0), (1, 1), (1, -1)])
