"""Other libraries' games, and each part of the learner, through train, resume and eval."""

import numpy as np
import pytest

import leaguectl
from leaguectl.store.folder import Folder

SMALL = {"preset": "selfplay", "learner": {"batch": 64}, "eval": {"games": 2, "peers": 0}}


class KilledError(Exception):
    pass


def weights(league):
    checkpoint = Folder(league).read()
    return checkpoint.learners, [(p.name, p.weights, p.mu) for p in checkpoint.state.roster]


@pytest.mark.parametrize(
    "game",
    [
        {"name": "pettingzoo:classic/tictactoe-v3"},
        {"name": "pettingzoo:classic/chess-v6", "max_moves": 12},
        {"name": "pettingzoo:texas_holdem_v4"},
        {"name": "pettingzoo:classic/rps-v2"},
        {"name": "pettingzoo:mpe/simple_push-v3"},
        {"name": "pettingzoo:mpe/simple_push-v3", "args": {"continuous_actions": True}},
        {"name": "pettingzoo:mpe/simple_tag", "paired": True, "max_moves": 10},
        {"name": "openspiel:kuhn_poker"},
        {"name": "openspiel:liars_dice(dice_sides=4)"},
        {"name": "openspiel:goofspiel"},
        {"name": "openspiel:markov_soccer", "max_moves": 50},
    ],
    ids=lambda game: game["name"],
)
def test_a_librarys_game_trains_resumes_and_evaluates(game, tmp_path):
    first = leaguectl.train(league=tmp_path, config=SMALL | {"game": game}, iterations=1)
    before = weights(tmp_path)[0]
    second = leaguectl.train(league=tmp_path, iterations=2)
    assert second["iterations"] == 2 and second["steps"] > first["steps"] > 0
    assert weights(tmp_path)[0] != before
    results = leaguectl.evaluate(tmp_path, games=4)["results"]
    played = {r["opponent"]: r["wins"] + r["draws"] + r["losses"] for r in results}
    assert played == {"uniform": 4, "initial": 4}


@pytest.mark.parametrize(
    ("game", "config"),
    [
        ("connect_four", {"machine": {"threads": 2}, "learner": {"batch": 1024}}),
        ("connect_four", {"network": {"encoder": "resnet", "channels": 4, "lines": 0}}),
        ("leduc_poker", {"network": {"memory": "lstm"}, "learner": {"unroll": 3, "replay": 2}}),
        ("leduc_poker", {"machine": {"precision": "bfloat16", "half_opponents": True}}),
        ("kuhn_poker", {"network": {"share": "none"}, "learner": {"teacher": "teacher"}}),
    ],
)
def test_each_kind_of_learner_resumes_exactly(game, config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = SMALL | config | {"preset": "window"}
    config["learner"] = SMALL["learner"] | config["learner"]
    config["machine"] = config.get("machine", {}) | {"commit_every": 0}
    config["players"] = {"main": {"snapshot_every": 100}}
    if "teacher" in config["learner"]:
        remembers = SMALL | {"network": {"memory": "gru"}}
        leaguectl.train(game, league="teacher", config=remembers, iterations=1)

    def kill(event):
        if event.kind == "commit" and event.iterations == 2:
            raise KilledError

    leaguectl.train(game, league="whole", config=config, iterations=5)
    with pytest.raises(KilledError):
        leaguectl.train(game, league="broken", config=config, iterations=5, callback=kill)
    leaguectl.train(game, league="broken", config=config, iterations=5)
    assert weights(tmp_path / "broken") == weights(tmp_path / "whole")


def test_the_defaults_make_kuhn_hard_to_exploit(tmp_path):
    figures = []
    leaguectl.train(
        "kuhn_poker",
        league=tmp_path,
        steps=3_000_000,
        callback=lambda event: figures.append(event.figures.get("eval/nash_conv")),
    )
    first, *_, last = (figure for figure in figures if figure is not None)
    assert first == pytest.approx(0.917, abs=0.02)
    assert last < 0.08


def test_the_defaults_do_not_lock_onto_a_pure_strategy_in_a_lopsided_game(tmp_path):
    game = {"name": "matrix", "matrix": [[0, -25, 50], [25, 0, -5], [-50, 5, 0]]}
    leaguectl.train(league=tmp_path, config={"game": game}, steps=12_000_000)
    mix = leaguectl.load_player(tmp_path).probabilities(np.ones((1, 1)), seat=0)[0]
    assert mix == pytest.approx([1 / 16, 10 / 16, 5 / 16], abs=0.06)


def test_the_defaults_do_not_circle_in_a_two_by_two_game(tmp_path):
    leaguectl.train("zero_sum", league=tmp_path, steps=8_000_000)
    assert Folder(tmp_path).read().state.counters.latest.nash_conv < 0.04
