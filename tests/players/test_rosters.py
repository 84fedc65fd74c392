from pathlib import Path

import pytest

from leaguectl.store.folder import Folder

PLAYERS = Path(__file__).parents[2] / "players"
QUICK = ["--set=learner.batch=256", "--set=eval.games=2", "--set=eval.peers=0", "-l", "league"]


def test_the_example_roster_trains_as_its_comments_say(cli):
    run = cli("train", "-c", PLAYERS / "roster.toml", "--iterations=10", *QUICK, "--json")
    assert run.json["iterations"] == 10
    league = Folder(Path("league"))
    roster = league.read().state.roster
    assert [p.name for p in roster if p.kind == "active"] == ["main", "hunter"]
    assert 0 < roster["hunter"].steps < roster["main"].steps / 4
    tags = {tag for entry in league.history() for tag in entry.figures}
    assert {f"opponents/main/{name}" for name in ("main", "main@past", "bot")} <= tags


@pytest.mark.parametrize(
    "game", ["kuhn_poker", f"{PLAYERS / 'orchard.py'}:env"], ids=["built-in", "own"]
)
def test_the_recurrent_config_gives_any_game_memory(cli, game):
    run = cli("train", game, "-c", PLAYERS / "recurrent.toml", "--iterations=1", *QUICK)
    assert run.status == 0, run.err
    league = Folder(Path("league"))
    assert b"memory.weight_hh" in league.weights(league.read().state.main.weights)
    assert cli("eval", "-l", "league", "--games=2", "--json").json["results"]
