"""Against real Ray. Starting an actor takes seconds, so each test follows one run a long way."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest

from tests.distributed.sandbox import (
    CPUS_A_NODE,
    address,
    ask,
    kill_node_of,
    process_of,
    sandboxed,
    trainer_on,
)

pytest.importorskip("ray")

PATIENT = {"patience": 120}
QUIET = {"eval": {"games": 4, "every": 1000}, "machine": {"commit_every": 0}}


def pennies(players, **ray):
    """A config for a user's game, whose files are put in `mine`."""
    Path("mine").mkdir(exist_ok=True)
    shutil.copy(Path(__file__).with_name("pennies.py"), "mine")
    Path("mine/pennies_rules.py").write_text("ROUNDS = 8")
    Path("mine/stake.txt").write_text("1.5")
    return QUIET | {
        "game": {"name": "mine/pennies.py:Pennies", "args": {"traps": str(Path.cwd())}},
        "network": {"hidden": [8]},
        "learner": {"batch": 120, "minibatch": 64, "unroll": 3},
        "players": players,
        "ray": PATIENT | {"actors": 2, "include": ["*.txt"]} | ray,
    }


def watch_jobs(trainer):
    """The jobs that the league hands out for training, and those that it counts."""
    league, issued, counted = trainer.context.league, [], []
    next_job, finish_job = league.next_job, league.finish_job

    def issue():
        issued.append(next_job())
        return issued[-1]

    def finish(job, outcomes):
        counted.extend([job] * job.learn)
        return finish_job(job, outcomes)

    league.next_job, league.finish_job = issue, finish
    return issued, counted


def at_commits(deeds):
    """A listener that does `deeds[n]` once, at the commit after iteration n."""
    return lambda event: event.kind == "commit" and deeds.pop(event.iterations, lambda: None)()


def stored(league):
    """All that a league has learned: weights by their hashes, ratings, payoff and counts."""
    import numpy as np

    from leaguectl.store.folder import Folder

    checkpoint = Folder(Path(league)).read()
    roster, counters = list(checkpoint.state.roster), checkpoint.state.counters
    tally = checkpoint.state.payoff.matrix(np.arange(len(roster)), False)
    payoff = tally.games.tolist(), tally.wins.tolist()
    return roster, checkpoint.learners, payoff, counters.steps, counters.games, counters.jobs


def until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)


@sandboxed
def test_a_synchronous_run_is_the_same_after_losing_an_actor_a_node_and_the_driver():
    players = {
        "main": {"role": "main", "snapshot_every": 200},
        "rival": {"role": "main_exploiter", "snapshot": "steps", "snapshot_every": 300},
    }
    config = pennies(players, compress=True) | {"budget": {"iterations": 9}}
    with trainer_on(True, config, "unbroken") as trainer:
        trainer.run()

    def die():
        raise KeyboardInterrupt

    with trainer_on(True, config) as trainer:
        shutil.move("mine", "hidden")  # Replacements have only Ray's copy to go by.
        issued, counted = watch_jobs(trainer)
        learner = trainer.runner.actors.learners["main"].members[0]
        deeds = {2: Path("crash").touch, 4: lambda: kill_node_of(learner)}
        with pytest.raises(KeyboardInterrupt):
            trainer.run([at_commits(deeds), lambda _: len(counted) > 13 and die()])
        assert not deeds and not Path("crash").exists()
        assert trainer.runner.metrics().jobs_replayed >= 2
        assert counted == issued[: len(counted)]
    shutil.move("hidden", "mine")

    with trainer_on(True, config) as trainer:
        assert 4 < trainer.state.counters.iterations < 9
        trainer.run()
    assert stored("league") == stored("unbroken")
    assert sum(player.parent == "rival" for player in stored("league")[0]) > 1


@sandboxed
def test_three_sides_and_a_searching_reference_play_on_actors():
    config = QUIET | {
        "game": "openspiel:pig(players=3,winscore=10)",
        "references": {"search": "mcts:4"},
        "learner": {"batch": 256},
        "budget": {"iterations": 2},
        "ray": PATIENT | {"actors": 2},
    }
    with trainer_on(True, config) as trainer:
        trainer.run()
    results = trainer.league.payoff("main", "search")
    assert results["games"] >= 4
    assert results["draws"] > 0  # The two sides that do not win tie.


@sandboxed
def test_cards_and_afterstates_train_on_actors():
    for game, head in ("euchre", "pointer"), ("breakthrough(rows=5,columns=4)", "afterstate"):
        config = QUIET | {
            "game": f"openspiel:{game}",
            "learner": {"batch": 256},
            "budget": {"iterations": 2},
            "ray": PATIENT | {"actors": 2},
        }
        with trainer_on(True, config, league=head) as trainer:
            assert trainer.run().steps > 256
            model = trainer.runner.model("main")
        assert model.settings.head == head and model.networks[0].value_scale[1] > 0


@sandboxed
def test_an_asynchronous_run_bounds_staleness_and_counts_each_job_once_through_losses():
    import ray

    from leaguectl.core.errors import UserCodeError
    from leaguectl.core.metrics import Metrics
    from leaguectl.store import inbox
    from leaguectl.store.tags import to_tags
    from leaguectl.usercode.trust import check_trust
    from tests.formats.surface import RELEASED

    main = {"role": "main", "snapshot_every": 500, "opponents": {"self": 1, "bots": 1}}
    config = pennies({"main": main}, mode="async", staleness=2) | {"budget": {"iterations": 10**6}}
    with trainer_on(True, config) as trainer:
        runner, figures, lost, held, squatters = trainer.runner, [], [], [], []
        issued, counted = watch_jobs(trainer)

        def stall_the_learner():
            """The actors fill the window, and then are given nothing more."""
            learner = psutil.Process(process_of(runner.actors.learners["main"].members[0]))
            learner.suspend()

            def release():
                until(lambda: len(issued) - len(counted) >= 3 and not runner.actors.pool.calls)
                time.sleep(0.5)
                held.append(len(issued) - len(counted))
                learner.resume()

            threading.Thread(target=release).start()

        def kill_a_node():
            lost.extend(job for job in issued if job not in counted)
            kill_node_of(runner.actors.pool.least_busy().placed)

        def lose_the_learner_and_its_place():
            """The last node is full, and someone else is first in line for it."""
            until(lambda: ray.cluster_resources()["CPU"] == CPUS_A_NODE)
            squatters.append(ray.util.placement_group([{"CPU": 1}]))
            os.kill(process_of(runner.actors.learners["main"].members[0]), signal.SIGKILL)

        def add_a_bot():
            Path("late").mkdir()
            Path("late/bot.py").write_text("def act(observation, mask):\n    return 1\n")
            source = f"{Path('late/bot.py').absolute()}:act"
            check_trust([source], trust=True)
            inbox.post(
                trainer.context.store, inbox.PendingReference("late", source, True, False, None)
            )

        def end_when_all_is_seen(event):
            figures.append(event.figures)
            met = any(match.opponent == "late" for job in counted for match in job.matches)
            if met and not deeds and all(job in counted for job in lost):
                Path("raise").touch()

        deeds = {2: stall_the_learner, 6: Path("crash").touch, 12: kill_a_node}
        deeds |= {20: lose_the_learner_and_its_place, 24: add_a_bot}
        with pytest.raises(UserCodeError, match=r"(?s)penny rolled away.*reproduce"):
            trainer.run([at_commits(deeds), end_when_all_is_seen])

        numbers = [job.number for job in counted]
        assert len(set(numbers)) == len(numbers) >= len(issued) - 4
        assert trainer.state.counters.games == sum(job.episodes for job in counted)
        assert held in ([3], [4])  # The window, and perhaps one job in the queue before it.
        figures = [
            *filter(lambda f: "ray/staleness" in f, figures),
            to_tags(Metrics(cluster=runner.metrics())),
        ]
        assert figures[-1].keys() >= {line[4:] for line in RELEASED if line.startswith("tag ray/")}
        assert 1 <= max(f["ray/worst_staleness"] for f in figures) <= 2
        assert figures[-1]["ray/jobs_replayed"] >= 3 and lost
        assert max(f["ray/consumed_per_second"] for f in figures) > 0


@sandboxed
def test_a_data_parallel_learner_updates_like_one_process_and_resumes_with_any_number():
    import safetensors.torch
    import torch

    def train(league, iterations, processes):
        """One rollout actor plays just what a local run does."""
        config = QUIET | {
            "game": "kuhn_poker",
            "preset": "selfplay",
            "network": {"hidden": [8], "memory": "gru", "critic": "opponent"},
            "learner": {"batch": 40, "minibatch": 3, "epochs": 1} | constant,
            "machine": {"precision": "float32"},
            "ray": PATIENT | {"actors": 1, "learners": {"main": {"processes": processes or 1}}},
        }
        with trainer_on(processes, config, league, iterations=iterations) as trainer:
            trainer.run()
            state = safetensors.torch.load(trainer.runner.learner_state("main"))
        # Adam's steps would hide a gradient of the wrong size, but its momentum does not.
        return state["0.module.actor.head.weight"], state["0.optimizer.momentum"]

    constant = {"learning_rate": 0.003, "entropy": 0.1, "magnet": 0.2, "max_grad_norm": 1e6}
    before = None
    for iterations, processes in enumerate([2, 1, 0], 1):
        alone, shared = train("alone", iterations, 0), train("shared", iterations, processes)
        torch.testing.assert_close(shared, alone, rtol=0, atol=1e-4)
        assert alone[1].abs().max() > 0.01
        assert before is None or (alone[0] - before).abs().max() > 2e-3
        before = alone[0]


@sandboxed
def test_inference_actors_answer_in_batches_and_a_late_answer_is_asked_for_again():
    import numpy as np
    import ray

    from leaguectl.core.errors import LeagueError
    from leaguectl.core.policy import Turn
    from leaguectl.distributed.inference_actor import Client, RemotePolicy
    from leaguectl.distributed.object_store import Weights
    from leaguectl.networks.model_file import encode_model

    own = {"actors": 1, "inference_actors": 2, "inference_timeout": 120}
    config = QUIET | {
        "game": "kuhn_poker",
        "preset": "selfplay",
        "network": {"hidden": [8], "memory": "lstm"},
        "learner": {"batch": 64, "unroll": 2},
        "ray": PATIENT | own,
    }
    with trainer_on(True, config, iterations=3) as trainer:
        assert trainer.run().iterations == 3
        actors, model = trainer.runner.actors, trainer.runner.model("main")
        assert (
            ask(actors.pool.workers[0].placed, lambda actor: len(actor._models._transient._items))
            == 0
        )

        rng, weights = np.random.default_rng(0), Weights.publish(encode_model(model))
        turn = Turn(1, rng.random((5, 11), np.float32), None, rng.random((5, 16), np.float32))
        hasty = trainer.context.settings.ray.model_copy(update={"inference_timeout": 0.3})

        def arrays(prediction):
            return prediction.inputs, *prediction.outputs, prediction.state

        def forward(servers, retries):
            settings = hasty.model_copy(update={"inference_retries": retries})
            client = Client([server.actor for server in servers], settings)
            return arrays(RemotePolicy(model, client, weights, "float32").forward(turn))

        stuck = psutil.Process(process_of(actors.servers[0]))
        stuck.suspend()
        for remote, local in zip(
            forward(actors.servers, 100), arrays(model.predict(turn)), strict=True
        ):
            np.testing.assert_allclose(remote, local, atol=1e-6)
        with pytest.raises(LeagueError, match="No inference actor answered in 2 tries"):
            forward(actors.servers[:1], 1)
        stuck.resume()
        assert ray.get(actors.servers[0].actor.ping.remote()) is None


@sandboxed
def test_what_a_cluster_cannot_give_is_refused():
    from leaguectl import train
    from leaguectl.core.errors import UsageError

    def refusal(where, **ray):
        with pytest.raises(UsageError) as error:
            train("zero_sum", preset="selfplay", config={"ray": ray}, ray=where, iterations=1)
        assert not Path("checkpoints/zero_sum/league.db").exists()
        return str(error.value)

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "No Ray cluster answers" in refusal(f"127.0.0.1:{closed.getsockname()[1]}")
    assert "HOST:PORT" in refusal("head")
    assert "Did you mean 'main'" in refusal("local", learners={"mian": {}})
    assert "too few for a rollout actor" in refusal("local", actor_cpus=1024)
    gpu = {"main": {"gpus": 1}}
    message = refusal(address(), actors=1, actor_cpus=64, learners=gpu, patience=1)
    assert "no node had room for the learner of main (1 CPU, 1 GPU)" in message
    assert "6 CPU and 0 GPU in all, and this league asks for 65 and 1" in message


@sandboxed
def test_a_local_ray_is_private_and_ctrl_c_commits_and_leaves_nothing_running():
    from leaguectl.store.folder import Folder

    command = "train zero_sum --preset selfplay --time 3000 -l league --ray local"
    settings = ["ray.actors=1", "ray.mode=async", "ray.patience=120", "machine.commit_every=3000"]
    kept = "RAY_TMPDIR", "RAY_AUTH_TOKEN", "RAY_worker_niceness"
    own = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    driver = psutil.Popen(
        [sys.executable, "-m", "leaguectl", *command.split(), *(f"--set={s}" for s in settings)],
        env=own | {name: os.environ[name] for name in kept},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        assert any("actors alive 1" in line for line in driver.stderr)
        family = [driver, *driver.children(recursive=True)]
        (raylet,) = [process for process in family if process.name() == "raylet"]
        assert raylet.environ()["RAY_AUTH_MODE"] == "token"
        assert raylet.environ()["RAY_USAGE_STATS_ENABLED"] == "0"
        hosts = [
            ip_address(connection.laddr.ip.removeprefix("::ffff:"))
            for process in family
            for connection in process.net_connections()
            if connection.status == psutil.CONN_LISTEN
        ]
        assert len(hosts) > 3 and all(host.is_loopback for host in hosts)

        os.killpg(driver.pid, signal.SIGINT)
        assert "Traceback" not in driver.communicate()[1]
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            driver.kill()
    assert driver.returncode == 130
    assert Folder(Path("league")).read().state.counters.iterations > 0
    until(lambda: not any(map(is_running, family)))


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
