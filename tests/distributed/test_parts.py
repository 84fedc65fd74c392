"""The parts that need no cluster."""

import asyncio
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("ray")

from leaguectl.config.layers import resolve
from leaguectl.core.errors import UsageError
from leaguectl.core.records import Job, Match, split_job
from leaguectl.distributed import (
    code_upload,
    connection,
    data_parallel,
    inference_actor,
    object_store,
    rollout_actor,
    sharding,
)
from leaguectl.games.loading import make_game
from leaguectl.league.roster import Player
from leaguectl.networks.model import Model
from leaguectl.networks.model_file import encode_model
from leaguectl.store.folder import key_of
from leaguectl.usercode.code import COPIES, load_code


@pytest.fixture
def fetched(monkeypatch):
    """Stands in for the object store, and notes the key of each fetch."""
    log = []

    class Reference:
        def __init__(self, data):
            self.data = data

        def future(self):
            return self

        def result(self):
            log.append(key_of(self.data))
            return self.data

    monkeypatch.setattr(object_store.ray, "put", Reference)
    monkeypatch.setattr(code_upload, "use_uploaded_code", lambda: None)
    return log


def weights_of(settings, seed, transient=False):
    model = Model(make_game(settings.game).seats, settings.network, seed)
    return object_store.Weights.publish(encode_model(model), transient)


def settings_with(game="kuhn_poker", **tables):
    return resolve([{"game": game, "preset": "selfplay", "network": {"hidden": [4]}} | tables])


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4), st.integers(1, 12), st.booleans())
def test_shards_keep_every_episode_with_its_opponent_and_side(counts, parts, alternate):
    matches = tuple(Match(f"p{i}", n * (1 + alternate)) for i, n in enumerate(counts))
    job = Job(3, "main", matches, seed=5, side=None if alternate else 1)
    shards = split_job(job, parts)

    def opponents(job):
        return [match.opponent for match in job.matches for _ in range(match.episodes)]

    assert [name for shard in shards for name in opponents(shard)] == opponents(job)
    assert np.concatenate([shard.sides for shard in shards]).tolist() == job.sides.tolist()
    assert len({shard.seed for shard in shards}) == len(shards) == min(parts, sum(counts))
    assert np.ptp([shard.episodes for shard in shards]) <= 1 + alternate


@pytest.mark.parametrize("bound", [0, 1, 4])
def test_staleness_is_bounded_in_whatever_order_jobs_end(bound):
    rng, playing, ages = np.random.default_rng(0), [], []
    for version in range(500):
        playing += [version] * rng.integers(not playing, bound + 2 - len(playing))
        allowed = [
            index
            for index in range(len(playing))
            if sharding.may_overtake(playing[:index] + playing[index + 1 :], version, bound)
        ]
        assert 0 in allowed
        ages.append(version - playing.pop(allowed[-1]))
    assert (min(ages), max(ages)) == (0, bound)


def test_a_version_is_fetched_once_and_the_cache_is_bounded(fetched):
    settings = settings_with()
    first, second, third = (weights_of(settings, seed) for seed in range(3))
    cache = object_store.ModelCache(megabytes=0.15, versions=1)
    live = [weights_of(settings, seed, transient=True) for seed in range(3, 8)]
    for weights in [first, second, *live, live[-1], second, first]:
        cache.model(weights)
    assert fetched == [weights.key for weights in [first, second, *live]]
    for weights in [third, first, second]:
        cache.model(weights)
    assert fetched[7:] == [third.key, second.key]


@pytest.mark.parametrize("compress", [False, True])
def test_a_long_episode_is_handed_over_an_unroll_at_a_time(fetched, compress):
    settings = settings_with("connect_four", learner={"unroll": 2}, ray={"compress": compress})
    actor, weights = rollout_actor.RolloutActor(), weights_of(settings, 0, transient=True)
    actor.start(settings, [])
    part = rollout_actor.PolicySpec(Player(0, "main", "active", 0, 1), weights)
    request = rollout_actor.ShardRequest(
        Job(0, "main", (Match("main", 6),), seed=0), {"main": part}
    )

    with actor._threads:
        actor.begin(1, request)  # Another shard, which stays paused meanwhile.
        results = [actor.begin(2, request)]
        while results[-1][0].outcomes is None:
            results.append(actor.resume(2, weights))
        actor.abandon(1)
    unrolls = [object_store.unpack(unroll_ref, compress) for _, unroll_ref in results]
    rows = [len(unroll[0]) for unroll in unrolls if unroll]
    assert len(rows) > 5 and max(rows) <= 6 * (2 + 2)
    assert sum(u[0].loss_mask.sum() for u in unrolls if u) == results[-1][0].outcomes.steps
    assert sum(result.steps for result, _ in results) == results[-1][0].outcomes.steps
    assert (len(results[0][1]) < unrolls[0][0].inputs.nbytes) == compress


@pytest.mark.parametrize(("batch", "wait", "passes"), [(4, 60, [4, 4]), (100, 0.01, [8])])
def test_requests_wait_for_a_full_batch_or_for_the_longest_wait(fetched, batch, wait, passes):
    settings = settings_with(ray={"inference_batch": batch, "inference_wait": wait})
    actor, weights, seen = inference_actor.InferenceActor(settings), weights_of(settings, 0), []
    network = actor._models.model(weights).networks[0]
    inputs = np.random.default_rng(0).random((4, 2, 13), np.float32)
    expected = [network.infer(rows)[0] for rows in inputs]
    network.register_forward_hook(lambda _, given, __: seen.append(len(given[0])))

    async def ask_together():
        requests = [
            inference_actor.InferenceRequest(weights, "float32", 0, rows, None) for rows in inputs
        ]
        return await asyncio.gather(*map(actor.answer, requests))

    answers = asyncio.run(ask_together())
    assert seen == passes
    for (outputs, _), wanted in zip(answers, expected, strict=True):
        np.testing.assert_allclose(np.column_stack(outputs), np.column_stack(wanted), atol=1e-7)


def test_code_travels_with_its_neighbours_and_only_the_data_that_is_named(tmp_path, monkeypatch):
    home, names = tmp_path / "mine", "bot.py near.py pack/__init__.py pack/deep/a.py maps/1.json"
    for name in [*names.split(), "secret.txt", "elsewhere/b.py"]:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("home = __file__")
    source = f"{home / 'bot.py'}:home"
    bundle = code_upload.gather([source, "kuhn_poker", "package.module:env"], ["maps/*.json"])
    assert {name.partition("/mine/")[2] for name in bundle} == set(names.split())
    with pytest.raises(UsageError, match="within the game's folder"):
        code_upload.gather([source], ["../*"])

    monkeypatch.setenv(COPIES, str(tmp_path / "node"))
    code_upload.add_late_code(bundle)
    assert Path(load_code(source)).is_relative_to(tmp_path / "node")


@pytest.mark.parametrize(("gpus", "backend"), [(0, "gloo"), (0.5, "gloo"), (1, "nccl")])
def test_learners_join_on_the_interface_of_a_node_known_by_name(monkeypatch, gpus, backend):
    joined, address = [], SimpleNamespace(address="10.0.0.7")
    monkeypatch.setattr("os.environ", {})
    monkeypatch.setattr("socket.getaddrinfo", lambda *a, **k: [(2, 1, 6, "", ("10.0.0.7", 0))])
    monkeypatch.setattr("psutil.net_if_addrs", lambda: {"lo": [], "eth1": [address]})
    monkeypatch.setattr("torch.distributed.init_process_group", lambda b, **k: joined.append(b))
    data_parallel.join_group(None, 0, 2, "node-7", gpus)
    assert (joined, os.environ["GLOO_SOCKET_IFNAME"]) == ([backend], "eth1")


@pytest.mark.parametrize(("token", "mode"), [({}, "disabled"), ({"RAY_AUTH_TOKEN": "x"}, "token")])
def test_a_cluster_is_offered_a_token_only_if_there_is_one(monkeypatch, tmp_path, token, mode):
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path)} | token)
    assert connection._auth_mode() == mode


def test_a_submitted_jobs_modules_travel_with_ours(monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", '{"runtime_env": {"py_modules": ["a.zip"]}}')
    theirs, ours = code_upload.runtime_env({}, tmp_path)["py_modules"]
    assert (theirs, Path(ours).parent) == ("a.zip", tmp_path)


def test_ray_is_kept_from_uploading_the_folder_under_uv_run(monkeypatch):
    monkeypatch.setattr(connection.ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", True)
    with connection._configured(local=True):
        assert not connection.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV
    assert connection.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV


@pytest.mark.parametrize("has_hardware", [False, True])
def test_a_cpu_actor_takes_bfloat16_only_with_the_hardware_for_it(monkeypatch, has_hardware):
    monkeypatch.setattr(rollout_actor, "has_bfloat16", lambda device: has_hardware)
    monkeypatch.setattr(rollout_actor, "set_up_process", lambda *_: None)
    actor = rollout_actor.RolloutActor()
    actor.start(resolve([{"game": "kuhn_poker", "machine": {"precision": "bfloat16"}}]), [])
    assert actor._precision == ("bfloat16" if has_hardware else "float32")
