"""Files as each released format stored them. They are never made again: they must go on opening."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pyspiel
import pytest

import leaguectl
from leaguectl.store.folder import Folder
from tests.small import train


@pytest.fixture(autouse=True)
def version_1(tmp_path):
    shutil.copytree(Path(__file__).with_name("1"), tmp_path, dirs_exist_ok=True)


def test_the_league_opens_whole_and_resumes(cli):
    status = cli("status", "-l", "league", "--json").json
    assert (status["iterations"], status["steps"], status["best"]) == (14, 2024, "main@14")
    payoff = cli("payoff", "--players=main", "--players=fixed", "-l", "league", "--json").json
    assert (payoff["games"][0][1], payoff["score"][0][1]) == (48, pytest.approx(0.5094316))
    for player in status["players"]:
        if player["name"] not in ("fixed", "uniform"):
            assert leaguectl.load_player("league", player["name"]).act([0] * 11, seat=0) in (0, 1)
    assert cli("report", "-l", "league").status == 0
    summary = cli("train", "--iterations", 16, "-l", "league", "--json").json
    assert summary["iterations"] == 16 and summary["steps"] > 2024


def test_the_model_plays_as_it_did(cli):
    assert cli("add", "old", "model.safetensors", "-l", "league").status == 0
    for player in ("main", "old"):
        nash_conv = cli("exploit", player, "-l", "league", "--json").json["nash_conv"]
        assert nash_conv == pytest.approx(0.7955414, abs=1e-5)


def test_a_model_of_format_1_says_why_it_cannot_search(cli):
    run = cli("add", "old", "resnet.safetensors", "--search", 8, "-l", train_board(cli))
    assert run.status == 2
    assert "format 1" in run.err


def train_board(cli):
    assert train(cli, game="connect_four", iterations=1, league="board").status == 0
    return "board"


def test_the_recording_is_read_whole(cli):
    result = cli(
        "imitate", "recording.jsonl.gz", "-o", "m.safetensors", "--epochs=1", "--json"
    ).json
    assert (result["episodes"], result["moves"]) == (20, 35)


@pytest.mark.parametrize(
    ("file", "shape", "first_action"),
    [
        ("recurrent.safetensors", (11,), [0.71031, 0.163236, 0.804965]),
        ("resnet.safetensors", (6, 7, 2), [0.121291, 0.115015, 0.116091]),
    ],
)
def test_models_with_memory_or_an_encoder_play_as_they_did(tmp_path, file, shape, first_action):
    player = leaguectl.load_player(tmp_path / file)
    episode = (np.arange(3 * np.prod(shape)) % 5 == 0).reshape(3, 1, *shape).astype(int)
    played = [player.probabilities(observation, seat=1)[0, 0] for observation in episode]
    assert played == pytest.approx(first_action, abs=1e-5)


def test_a_league_resumes_with_its_teacher_its_replay_and_its_inbox(cli):
    """Neither the teacher's file nor the waiting player's exists any longer."""
    assert cli("train", "--iterations", 5, "-l", "taught", "--json").json["iterations"] == 5
    assert not list(Path("taught/inbox").iterdir())
    nash_conv = cli("exploit", "queued", "-l", "taught", "--json").json["nash_conv"]
    assert nash_conv == pytest.approx(0.7955414, abs=1e-5)


def test_a_league_of_format_1_goes_on_with_the_entropy_that_its_game_needs(cli):
    """It stores a final entropy of 0.15, which was lowered as it ran. Kuhn's is near 0.001."""
    for iterations in (15, 16):
        assert cli("train", "--iterations", iterations, "-l", "league").status == 0
        learner = Folder(Path("league")).read().settings["learner"]
        assert (learner["entropy"], learner["moves"]) == (pytest.approx([0.3, 0.001]), 1.1)
    with closing(sqlite3.connect("league/league.db")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (3,)


def test_a_league_of_format_2_opens_and_resumes(cli):
    shutil.copytree(Path(__file__).with_name("2") / "league", "second")
    nash_conv = cli("exploit", "-l", "second", "--json").json["nash_conv"]
    assert nash_conv == pytest.approx(0.885451, abs=1e-5)
    assert cli("train", "--iterations", 8, "-l", "second", "--json").json["steps"] > 892


def test_a_model_of_format_2_keeps_its_patterns_temperature_and_value(cli):
    file, board = Path(__file__).with_name("2") / "patterns.safetensors", np.zeros((1, 6, 7, 2))
    board[0, 5, 3, 1] = 1
    played = leaguectl.load_player(file).probabilities(board, seat=1)[0, :3]
    assert played == pytest.approx([0.130351, 0.141601, 0.160552], abs=1e-5)
    assert cli("add", "searcher", file, "--search", 8, "-l", train_board(cli)).status == 0


def second(name):
    """A copy of a league of format 2."""
    return shutil.copytree(Path(__file__).with_name("2") / name, name)


def mus(cli, league):
    return {p["name"]: p["mu"] for p in cli("ratings", "-l", league, "--json").json["players"]}


def test_a_league_of_bots_keeps_its_ratings_and_plays_on(cli):
    stored = {"fixed": 10.664, "mcts8": 7.012, "first": 0.452, "uniform": 0}
    assert mus(cli, second("bots")) == pytest.approx(stored, abs=1e-3)
    assert cli("tournament", "-l", "bots", "--games=16", "--trust", "--json").json["games"] == 16


def test_a_league_of_three_sides_keeps_its_player_and_resumes(cli):
    assert mus(cli, second("three"))["main@4"] == pytest.approx(2.12, abs=1e-3)
    nash_conv = cli("exploit", "-l", "three", "--json").json["nash_conv"]
    assert nash_conv == pytest.approx(2.0264405, abs=1e-5)
    assert cli("train", "--iterations", 6, "-l", "three", "--json").json["steps"] > 519


def test_an_own_trainers_league_keeps_its_snapshots_and_goes_on(cli):
    assert mus(cli, second("own"))["main@5"] == pytest.approx(0.725, abs=1e-3)
    against = "--against=uniform", "--games=100", "--trust", "--json"
    assert cli("eval", "main", "-l", "own", *against).json["results"][0]["score"] == 0.455
    with leaguectl.open_league("own", trust=True) as league:
        np.save("liking.npy", np.arange(9.0))
        assert league.snapshot("liking.npy") == "main@12"


def test_a_model_keeps_its_temperature_or_its_search(cli):
    """Both files hold the same weights. Sampling from them scores under 0.7."""
    folder, board = Path(__file__).with_name("2"), np.zeros((1, 3, 3, 2))
    board[0, 1, 1, 1] = 1
    cold = leaguectl.load_player(folder / "cold.safetensors").probabilities(board, seat=1)
    assert cold[0, :3] == pytest.approx([0.147919, 0.036033, 0.100384], abs=1e-5)
    against = "-l", second("bots"), "--against=uniform", "--games=100", "--json"
    assert cli("eval", folder / "searching.safetensors", *against).json["results"][0]["score"] > 0.8


def test_a_model_of_format_3_keeps_its_cards():
    player = leaguectl.load_player(Path(__file__).with_name("3") / "cards.safetensors")
    game = pyspiel.load_game("oh_hell(players=3,num_tricks_fixed=4,num_cards_per_suit=6)")
    state = game.new_initial_state()
    for move in range(18):
        state.apply_action(state.legal_actions()[-(move % 2)])
    seen = [state.information_state_tensor()], [state.legal_actions_mask()]
    played = player.probabilities(*seen, seat=0)[0, [0, 3, 19, 22]]
    assert played == pytest.approx([0.251563, 0.251127, 0.248358, 0.248952], abs=1e-5)


def test_a_league_of_afterstates_plays_as_it_did_and_resumes(cli):
    shutil.copytree(Path(__file__).with_name("3") / "afterstates", "afterstates")
    player = leaguectl.load_player("afterstates", "main")
    state = pyspiel.load_game("breakthrough(rows=5,columns=4)").new_initial_state()
    while not state.is_terminal():
        state.apply_action(player.act_in(state, greedy=True))
    assert state.history()[:-1] == [12, 224, 52, 176, 110, 130]  # Several last moves win.
    assert cli("train", "--iterations", 7, "-l", "afterstates", "--json").json["steps"] > 2719


def test_a_league_with_actors_goes_on_with_the_job_that_they_were_playing(cli):
    shutil.copytree(Path(__file__).with_name("3") / "actors", "actors")
    before = Folder(Path("actors")).read().state.counters
    larger = "--set=learner.batch=400"
    summary = cli("train", "--iterations", 3, larger, "-l", "actors", "--json").json
    assert (before.iterations, summary["games"] - before.games) == (2, 6)


def test_a_league_of_long_episodes_holds_its_actions_and_goes_on_with_its_episodes(cli):
    shutil.copytree(Path(__file__).with_name("3") / "long", "long")
    player = leaguectl.load_player("long", "main")
    actions = [player.act([tick], seat=0, greedy=True).item() for tick in (0, 30, 30, 30)]
    assert actions == [0.5, 0.5, 0.5, 0.25]
    run = cli("train", "--iterations", 5, "-l", "long", "--trust")
    assert run.status == 0 and "cannot go on" not in run.out + run.err
    assert Folder(Path("long")).read().state.counters.games > 14
