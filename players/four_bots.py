"""Four scripted players for Connect Four, each a little better than the last.

    leaguectl init connect_four players/four_bots.py:v1 players/four_bots.py:v2

An observation is [6, 7, 2]: the mover's stones and then the other's, with row 0 at the top.
"""

CENTRE_FIRST = 3, 2, 4, 1, 5, 0, 6
MINE, THEIRS = 0, 1


def leftmost(observation, mask):
    return mask.argmax()


def centre(observation, mask):
    return next(column for column in CENTRE_FIRST if mask[column])


def v1(observation, mask):
    """Wins if it can, and else plays near the centre."""
    return _best(observation, mask, lambda board, row, column: _wins(board, MINE, row, column))


def v2(observation, mask):
    """Also blocks the other's win."""

    def worth(board, row, column):
        return _wins(board, MINE, row, column), _wins(board, THEIRS, row, column)

    return _best(observation, mask, worth)


def _best(observation, mask, worth):
    board, rows = observation.tolist(), 5 - observation.sum(axis=(0, 2))
    legal = [column for column in CENTRE_FIRST if mask[column]]
    return max(legal, key=lambda column: worth(board, int(rows[column]), column))


def _wins(board, who, row, column):
    def run(down, right):
        r, c, length = row + down, column + right, 0
        while 0 <= r < 6 and 0 <= c < 7 and board[r][c][who]:
            r, c, length = r + down, c + right, length + 1
        return length

    return any(run(d, r) + run(-d, -r) >= 3 for d, r in ((0, 1), (1, 0), (1, 1), (1, -1)))
