"""Actors that play the next jobs while the trainer learns from the last."""

import multiprocessing
import shutil

import numpy as np
import pytest

import leaguectl
from benchmarks.kills import CONFIG, state
from leaguectl.config.layers import merge, resolve
from leaguectl.core.errors import UserCodeError
from leaguectl.learning.learner import Learner
from leaguectl.networks.model_file import encode_model
from leaguectl.store.folder import Folder, key_of
from leaguectl.training import workers
from leaguectl.training.overlap.team import Team
from tests.games.toy_games import HERE as TOYS
from tests.small import last_figures, train

BOT = "def act(observation, mask):\n    return 0\n"
IN_ONE_PROCESS = """
import multiprocessing
from tests.games.toy_games import Faulty

def env():
    assert multiprocessing.parent_process() is None, "the port is taken"
    return Faulty()
"""
WITH_A_LOCK_FILE = """
import multiprocessing, os, pathlib
from tests.games.toy_games import Faulty

class Locking(Faulty):
    def __init__(self):
        super().__init__()
        self.lock = pathlib.Path(f"{os.getpid()}.{id(self)}.lock")
        if multiprocessing.parent_process():
            self.lock.touch()

    def close(self):
        if self.lock.exists():
            self.lock.rename(self.lock.with_suffix(".closed"))
"""


def run(league, iterations=12, callback=None, actors=2, **more):
    config = merge(CONFIG, {"machine": {"actors": actors, "commit_every": 0}}, more)
    return leaguectl.train(league=league, config=config, iterations=iterations, callback=callback)


class CrashError(Exception):
    pass


def crash_at(iteration):
    def listen(event):
        if event.kind == "commit" and event.iterations == iteration:
            raise CrashError

    return listen


def test_neither_a_restart_nor_a_lost_actor_changes_a_run(tmp_path):
    def kill_an_actor(event):
        if event.kind == "commit" and event.iterations == 8:
            multiprocessing.active_children()[0].kill()

    run(tmp_path / "unbroken")
    with pytest.raises(CrashError):
        run(tmp_path / "broken", callback=crash_at(5))
    assert Folder(tmp_path / "broken").read().next_jobs
    run(tmp_path / "broken", callback=kill_an_actor)
    assert state(tmp_path / "broken") == state(tmp_path / "unbroken")
    assert not multiprocessing.active_children()


def test_shards_are_played_by_weights_one_update_old_and_every_step_counts(tmp_path, monkeypatch):
    played, learned, moves, start, update = [], [], [], Team.start, Learner.update

    def note_orders(team, orders):
        played.extend(o.players["main"].weights for o in orders if o.job.number >= 0)
        start(team, orders)

    def note_update(learner, unroll, progress, rng, staleness=0):
        if staleness:
            learned.append(key_of(encode_model(learner.online)))
            moves.append(int(unroll[0].loss_mask.sum()))
        return update(learner, unroll, progress, rng, staleness)

    monkeypatch.setattr(Team, "start", note_orders)
    monkeypatch.setattr(Learner, "update", note_update)
    config = {"learner": {"batch": 1024}, "machine": {"actors": 4}, "eval": {"audit": 0}}
    summary = leaguectl.train("connect_four", league=tmp_path, config=config, iterations=24)
    assert played == [learned[0], *learned] and len(set(learned)) == 24
    assert sum(moves) == summary["steps"] == pytest.approx(24 * 1024, rel=0.15)
    assert last_figures(tmp_path)["time/game"] > 0
    assert leaguectl.evaluate(tmp_path, against="uniform")["results"][0]["score"] > 0.6


def test_jobs_under_way_go_on_only_if_their_players_and_actors_do(tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    rival = {"references": {"rival": f"{tmp_path / 'bot.py'}:act"}}
    only_bots = {"players": {"main": {"opponents": {"bots": 1}}}}
    run(tmp_path / "league", 2, **rival, **only_bots)
    shutil.copytree(tmp_path / "league", tmp_path / "alone")

    assert run(tmp_path / "alone", 4, actors=0)["iterations"] == 4
    assert Folder(tmp_path / "alone").read().next_jobs is None

    before = games_between(tmp_path / "league", "main", "rival")
    assert run(tmp_path / "league", 4, references={"rival": None})["iterations"] == 4
    assert games_between(tmp_path / "league", "main", "rival@v1") == before > 0


def games_between(league, *names):
    found = Folder(league).read().state
    return found.payoff.matrix(np.array([found.roster[n].id for n in names]), False).games[0, 1]


def test_a_fault_in_an_actor_is_shown_with_its_seed(tmp_path):
    (tmp_path / "bot.py").write_text(
        "import multiprocessing\n"
        "def act(observation, mask):\n"
        "    return 7 * (multiprocessing.parent_process() is not None)\n"
    )
    rival = {"references": {"rival": f"{tmp_path / 'bot.py'}:act"}}
    with pytest.raises(UserCodeError, match=r"(?s)illegal move 7.*seed"):
        run(tmp_path / "league", **rival)
    assert not multiprocessing.active_children()


def test_a_game_that_cannot_run_in_actors_trains_without_unless_they_were_asked_for(
    cli, tmp_path, monkeypatch
):
    (tmp_path / "game.py").write_text(IN_ONE_PROCESS)
    monkeypatch.setattr(workers, "_LEAST_ITERATIONS", 1)
    flags = "--set=machine.threads=2", "--set=eval.audit=0"
    started = train(cli, *flags, game=f"{TOYS}:Faulty", league="started")
    assert started.status == 0 and "2 actors play" in started.err
    alone = train(cli, *flags, game="game.py:env")
    assert alone.status == 0 and "actors" not in alone.err
    assert "the port is taken" in train(cli, "--set=machine.actors=2", game="game.py:env").err


def test_actors_close_their_games_though_a_run_ends_while_they_play(cli, tmp_path):
    (tmp_path / "game.py").write_text(WITH_A_LOCK_FILE)
    flags = "--set=machine.actors=2", "--set=eval.audit=0"
    assert train(cli, *flags, game="game.py:Locking").status == 0
    assert len({path.name.split(".")[0] for path in tmp_path.glob("*.closed")}) == 2
    assert not list(tmp_path.glob("*.lock"))


@pytest.mark.parametrize("other", ["learner.unroll=2", "learner.episodes=8", "machine.workers=1"])
def test_actors_are_refused_beside_what_they_cannot_do(cli, other):
    refused = train(cli, "--set=machine.actors=2", f"--set={other}")
    assert refused.status == 2 and "machine.actors = 0" in refused.err


@pytest.mark.parametrize(
    ("layer", "actors"),
    [
        ({}, 4),
        ({"budget": {}}, 4),
        ({"budget": {"time": 20}}, 0),
        ({"budget": {"time": 600, "steps": 10_000}}, 0),
        ({"machine": {"threads": 1}}, 0),
        ({"machine": {"threads": 64}}, 16),
        ({"machine": {"workers": 0}}, 0),
        ({"network": {"encoder": "resnet"}}, 0),
        ({"learner": {"episodes": 64}}, 0),
    ],
)
def test_a_long_run_of_a_large_game_gets_an_actor_a_core(layer, actors):
    settings = resolve([{"game": "connect_four", "machine": {"threads": 5}}, layer])
    assert workers.paying_actors(settings, is_enumerated=False) == actors
    assert workers.paying_actors(settings, is_enumerated=True) == 0
