"""Leagues that go on after something around them has changed or failed."""

import numpy as np
import pytest
from safetensors.numpy import load

import leaguectl
from leaguectl.core.errors import LeagueError, UsageError, WorkerLostError
from leaguectl.core.records import Outcomes
from leaguectl.games.wrappers.workers import WorkerGame
from leaguectl.learning.learner import Learner
from leaguectl.store.folder import Folder
from tests.games.toy_games import HERE as TOYS
from tests.scripted import Quiz, collect, new_learner, two_seats
from tests.small import train

BOTS = "def good(observation, mask):\n    return 0\ndef bad(observation, mask):\n    return 7\n"
ENCODER = "import torch\ndef Flat(shape):\n    return torch.nn.Flatten()\n"
HALF_FROZEN = """
from torch import nn
def Net(shape):
    return nn.Sequential(nn.Linear(shape[0], 4).requires_grad_(False), nn.Linear(4, 4))
"""


def test_a_league_folder_may_be_named_after_its_game(cli):
    for iterations in (1, 2):
        assert (
            train(cli, league="kuhn_poker", iterations=iterations).json["iterations"] == iterations
        )


def test_a_command_that_removes_a_player_can_be_repeated(cli):
    for iterations in (1, 2):
        assert train(cli, "--set=players.league_exploiter=", iterations=iterations).status == 0


@pytest.mark.parametrize("remedy", ["references.bot=bots.py:good", "references.bot="])
def test_a_faulty_bot_can_be_replaced_or_retired(cli, tmp_path, remedy):
    (tmp_path / "bots.py").write_text(BOTS)
    assert "illegal move 7" in train(cli, "--set=references.bot=bots.py:bad").err
    assert train(cli, f"--set={remedy}").json["iterations"] == 3
    roster = Folder(tmp_path / "league").read().state.roster
    assert "bot@v1" in roster and ("bot" in roster) == remedy.endswith("good")


def test_a_job_under_way_is_credited_to_the_version_that_it_played():
    league = leaguectl.League()
    league.members.add_reference("rival")
    job = league.test_job("main", ["rival"], 4)
    league.members.add_reference("rival")
    league.finish_job(job, Outcomes(np.zeros((4, 2))))
    assert [league.payoff("main", name)["games"] for name in ("rival@v1", "rival")] == [4, 0]


def test_an_encoder_is_found_after_a_move_and_then_needs_trust(cli, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/net.py").write_text(ENCODER)
    assert train(cli, "--set=network.encoder=old/net.py:Flat").status == 0
    (tmp_path / "old/net.py").rename(tmp_path / "net.py")
    with pytest.raises(UsageError, match="--trust"):
        leaguectl.load_player("league")
    assert "--trust" in cli("distill", "fixed", "-o", "small.safetensors", "-l", "league").err
    assert train(cli, "--trust", iterations=4).json["iterations"] == 4


def test_a_job_lost_between_unrolls_leaves_no_update_behind(cli, tmp_path, monkeypatch):
    flags = "--workers=1", "--set=learner.unroll=1"
    assert train(cli, *flags, league="whole").status == 0
    update, step, updates = Learner.update, WorkerGame.step, []

    def count(*arguments):
        updates.append(arguments[0])
        return update(*arguments)

    def fail_once(game, actions):
        if len(set(updates)) == 2 and not hasattr(game, "failed"):  # The first is the warm-up's.
            game.failed = True
            raise WorkerLostError("A worker died.")
        return step(game, actions)

    monkeypatch.setattr(Learner, "update", count)
    monkeypatch.setattr(WorkerGame, "step", fail_once)
    assert train(cli, *flags, league="broken").status == 0
    assert len(set(updates)) == 2
    whole, broken = (Folder(tmp_path / name).read().learners for name in ("whole", "broken"))
    assert whole == broken


@pytest.mark.parametrize("value", [np.inf, 3e38])
def test_an_endless_observation_stops_training_before_it_reaches_the_player(value):
    game = Quiz(two_seats(), lambda cue, *_: np.where(cue, value, 0)[:, None], lambda c, a, _: a)
    learner = new_learner(game)
    (unroll,), _ = collect(game, learner.online, 16)
    with pytest.raises(LeagueError, match="observation is NaN, infinite"):
        learner.update(unroll, 0, np.random.default_rng(0))
    assert all(tensor.isfinite().all() for tensor in learner.ema.state_dict().values())


def test_an_encoders_frozen_parameters_stay_as_they_are(cli, tmp_path):
    (tmp_path / "net.py").write_text(HALF_FROZEN)
    flags = "--set=network.encoder=net.py:Net", "--set=learner.weight_decay=0.1"
    for iterations in (2, 4):
        assert train(cli, *flags, iterations=iterations).status == 0
    folder = Folder(tmp_path / "league")
    roster = folder.read().state.roster
    first, last = (load(folder.weights(roster[name].weights)) for name in ("initial", "main"))
    same = {key for key in first if "encoder" in key and (first[key] == last[key]).all()}
    assert same == {"nets.0.encoder.0.weight", "nets.0.encoder.0.bias"}


def test_guessed_sides_stay_as_they_were_guessed(cli, monkeypatch, tmp_path):
    assert "guessed" in train(cli, game=f"{TOYS}:Zoo", iterations=1).err
    monkeypatch.setattr("leaguectl.games.sides._groupings", lambda names: [(0, 1, 1)])
    run = train(cli, game=f"{TOYS}:Zoo", iterations=2)
    assert run.status == 0 and "guessed" not in run.err
    assert [seat["side"] for seat in Folder(tmp_path / "league").read().seats] == [0, 0, 1]
