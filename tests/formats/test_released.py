"""Files as each released format stored them. They are never made again: they must go on opening."""

import shutil
from pathlib import Path

import pytest

import leaguectl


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


def test_the_recording_is_read_whole(cli):
    result = cli(
        "imitate", "recording.jsonl.gz", "-o", "m.safetensors", "--epochs=1", "--json"
    ).json
    assert (result["episodes"], result["moves"]) == (20, 35)
