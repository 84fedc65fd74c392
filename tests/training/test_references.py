import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from leaguectl import load_player
from leaguectl.core.errors import UsageError
from leaguectl.store.folder import Folder
from leaguectl.store.writer import Writer
from leaguectl.training import trainer
from tests.small_leagues import contents, small_league

BOTS = """
def first(observation, mask):
    return mask.argmax()

def cheat(observation, mask):
    return 0

def crash(observation, mask):
    return 1 // (mask.sum() > 7).item() * mask.argmax()
"""


@pytest.fixture
def run(cli, monkeypatch):
    """The command line on a tic-tac-toe league, with `bots.py` and its main as `m.safetensors`."""
    monkeypatch.setattr(trainer, "_POLL_SECONDS", 0)
    Path("bots.py").write_text(BOTS)
    small_league("tic_tac_toe")
    assert cli("export", "main", "-o", "m.safetensors", "-l", "league").status == 0
    return lambda *arguments: cli(*arguments, "-l", "league")


def state(league="league"):
    return Folder(Path(league)).read().state


def opinion(*source):
    return load_player(*source).probabilities(np.eye(18), seat=0).tolist()


def test_bots_files_and_other_leagues_players_join_and_stay(run):
    small_league("tic_tac_toe", "other", seed=1)
    sources = {"bot": "bots.py:first", "file": "m.safetensors", "[b]guest": "other:main@0"}
    for name, source in sources.items():
        assert run("add", name, source, "--json").json["status"] == "added"
    assert opinion("league", "[b]guest") == opinion("other", "main@0") != opinion("league")
    assert opinion("league", "file") == opinion("m.safetensors") == opinion("league")
    shutil.rmtree("other")
    Path("m.safetensors").unlink()
    assert run("train", "--iterations", 2).status == 0
    met = {match["opponent"] for match in run("eval", "--games", 2, "--json").json["results"]}
    assert met == {"fixed", "uniform", "initial", *sources}


def test_refusals_change_nothing(run):
    small_league("kuhn_poker", "poker")
    Path("half.safetensors").write_bytes(Path("m.safetensors").read_bytes()[:500])
    run("add", "taken", "bots.py:first")
    before = contents(Path("league"))
    for *arguments, message in [
        ("add", "main", "m.safetensors", "already has a player"),
        ("add", "taken", "m.safetensors", "already has a player"),
        ("add", "best", "m.safetensors", "reserved"),
        ("add", "x@1", "m.safetensors", "reserved"),
        ("add", "x", "bots.py", "bots.py:act"),
        ("add", "x", "bots.py:frist", "Did you mean 'first'"),
        ("add", "x", "none.safetensors", "Cannot read"),
        ("add", "x", "half.safetensors", "damaged"),
        ("add", "x", "poker:main", "another game"),
        ("add", "x", "bots.py:first", "--watch", "Only a model file"),
        ("export", "taken", "-o", "x.onnx", "is a bot"),
        ("export", "main", "-o", "x.pt", ".safetensors or .onnx"),
        ("export", "main", "-o", "no/x.onnx", "no folder"),
    ]:
        refusal = run(*arguments)
        assert refusal.status == 2 and message in refusal.err, refusal.err
    assert contents(Path("league")) == before


def test_adding_while_training_runs(run):
    runs = []

    def meddle(event):
        if event.kind == "commit" and not runs:
            runs.append(run("add", "bot", "bots.py:first", "--json"))
            runs.append(run("add", "judge", "m.safetensors", "--no-train", "--json"))
            runs.append(run("add", "bot", "m.safetensors"))
            runs.append(run("add", "cheat", "bots.py:cheat"))

    small_league("tic_tac_toe", iterations=4, callback=meddle)
    assert [done.json["status"] for done in runs[:2]] == ["queued", "queued"]
    assert runs[2].status == 2 and "already waiting" in runs[2].err
    assert runs[3].status == 1 and "cheat played the illegal move" in runs[3].err
    roster = state().roster
    assert roster["bot"].matchable and not roster["judge"].matchable and "cheat" not in roster
    assert not list(Path("league/inbox").iterdir())


def test_a_queued_player_waits_for_the_next_trainer(run):
    with Writer(Path("league")):
        assert run("add", "late", "m.safetensors", "--json").json["status"] == "queued"
    Path("league/inbox/junk.player").write_bytes(b"\xff")
    assert "junk.player cannot join" in run("train", "--iterations", 2).err
    assert opinion("league", "late") == opinion("m.safetensors")


def test_the_config_names_references_and_the_fixed_player(run):
    game = {"name": "tic_tac_toe", "fixed": "bots.py:first"}
    references = {"old": "m.safetensors", "judge": {"source": "league:main", "train": False}}
    players = {"main": {"role": "main", "opponents": {"bots": 1}}}
    small_league(game, "new", 3, references=references, players=players)
    checkpoint = state("new")
    assert checkpoint.roster["fixed"].source.endswith("bots.py:first")
    ids = np.array([checkpoint.roster[name].id for name in ("old", "judge")])
    trained, judged = checkpoint.payoff.against(checkpoint.main.id, ids).games
    assert trained > 50 > judged > 0


def test_a_watched_file_gives_new_versions_and_survives_a_half_written_one(run):
    small_league("tic_tac_toe", "other", seed=1)
    other = Folder(Path("other"))
    file, new = Path("m.safetensors"), other.weights(state("other").main.weights)
    old, drafts, notices = opinion(file), [new[: len(new) // 2], new], []
    run("add", "rival", file, "--watch")

    def rewrite(event):
        notices.extend([event.text] * (event.kind == "notice"))
        if drafts and event.kind in ("commit", "notice"):
            file.write_bytes(drafts.pop(0))

    small_league("tic_tac_toe", iterations=6, callback=rewrite)
    assert len(notices) == 2
    assert "Warning: rival keeps its old weights" in notices[0] and "new version" in notices[1]
    assert (opinion("league", "rival@v1"), opinion("league", "rival")) == (old, opinion("other"))
    small_league("tic_tac_toe", iterations=8)
    assert "rival@v2" not in state().roster


def test_init_is_the_initial_player_and_what_exploiters_reset_to(run):
    hunter = {"role": "main_exploiter", "snapshot": "steps", "snapshot_every": 1, "reset": 1.0}
    players = {"main": {"role": "main"}, "hunter": hunter}
    small_league("tic_tac_toe", "new", 2, init="m.safetensors", players=players, seed=5)
    given = opinion("m.safetensors")
    assert [opinion("new", name) for name in ("initial", "main@0", "hunter")] == [given] * 3
    assert given not in (opinion("new", "main"), opinion("new", "hunter@2"))


@pytest.mark.parametrize(
    ("game", "config", "message"),
    [
        ("tic_tac_toe", {"init": "none.safetensors"}, "Cannot read"),
        ("kuhn_poker", {"init": "m.safetensors"}, "another game"),
        ("tic_tac_toe", {"init": "m.safetensors", "network": {"hidden": [7]}}, "network.hidden"),
    ],
)
def test_a_wrong_init_is_never_a_fresh_start(run, game, config, message):
    with pytest.raises(UsageError, match=message):
        small_league(game, "new", **config)
    assert not Path("new").exists()


def test_a_bots_faults_name_it_and_say_how_to_repeat_them(run):
    illegal, crash = run("add", "sly", "bots.py:cheat"), run("add", "frail", "bots.py:crash")
    assert illegal.status == 1 and "sly played the illegal move 0" in illegal.err
    assert crash.status == 1 and 'bots.py", line 9, in crash' in crash.err
    assert "The bot frail raised ZeroDivisionError" in crash.err
    assert re.search(r"seed \d+ and play these moves: \[player_0: \d, player_1: \d", crash.err)
