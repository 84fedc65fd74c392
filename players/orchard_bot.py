"""Two scripted players for Orchard: one takes a single observation, the other a batch.

leaguectl add careful players/orchard_bot.py:act
leaguectl add greedy players/orchard_bot.py:greedy
"""

import numpy as np

REACH = 4


def act(observation, mask):
    """Picks the most apples, less the most that the other can pick in reply."""
    lane = observation[:-REACH].tolist() + [0] * 2 * REACH

    def gain(action):
        replies = [lane[action + 1 + reply] for reply in range(REACH) if reply != action]
        return lane[action] - max(replies)

    return max(np.flatnonzero(mask), key=gain)


def greedy(observations, masks):
    """Picks the fullest tree in reach."""
    return np.where(masks, observations[:, :REACH], -1).argmax(axis=1)


greedy.batched = True  # It is called once, with a row for each episode.
