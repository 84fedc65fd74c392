"""Hangs in a game, and in an import, are tested with the other faulty games."""

import threading

import numpy as np

from leaguectl.core.policy import Turn
from leaguectl.policies.bots import as_bot
from leaguectl.usercode import watchdog
from tests.games.random_episodes import load


def test_a_bot_that_hangs_is_shown_where_it_is(monkeypatch):
    def act(observation, mask):
        return int(told.wait(10))

    monkeypatch.setattr(watchdog, "PATIENCE", 1)
    notices, told = [], threading.Event()
    bot = as_bot(act, "slow:act", "slow", load("rock_paper_scissors").seats)
    turn = Turn(seat=0, observations=np.zeros((1, 1)), masks=np.ones((1, 3), bool))
    with watchdog.watch_for_hangs(lambda text: (notices.append(text), told.set())):
        bot.act(turn, np.random.default_rng(0))
    assert len(notices) == 1 and "told.wait(10)" in notices[0]
