"""Leagues that are made in a moment, for the commands that need one."""

import leaguectl

RECALL = "tests.policies.odd_games:Recall"
REMEMBERER = "tests.policies.odd_games:Rememberer"


def small_league(game, league="league", iterations=1, callback=None, **config):
    quick = {
        "network": {"hidden": [16]},
        "learner": {"batch": 128, "minibatch": 128},
        "eval": {"games": 4},
        "machine": {"device": "cpu", "commit_every": 1000},
    }
    config = {"game": game, **quick, **config}
    return leaguectl.train(league=league, config=config, iterations=iterations, callback=callback)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
