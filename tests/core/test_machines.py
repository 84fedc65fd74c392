"""Machines unlike this one, through mocks."""

import errno
import fcntl
import os
import signal
import socket
import stat
import subprocess
import sys
import threading
import time
import tracemalloc
from pathlib import Path, PureWindowsPath
from unittest.mock import mock_open

import numpy as np
import pytest
from gymnasium.spaces import Box
from tensorboardX import event_file_writer

from leaguectl.config.layers import resolve
from leaguectl.core import jit
from leaguectl.core.records import Job, Match
from leaguectl.core.threads import map_shards, usable_cores, use_threads
from leaguectl.games.uniform import Uniform
from leaguectl.learning import device
from leaguectl.rollout.play import play
from leaguectl.store import database
from leaguectl.store.folder import Folder
from leaguectl.store.writer import BusyError, Writer
from tests.games.adapters.habits import HERE
from tests.games.many_sides import Bids
from tests.scripted import rules, two_seats
from tests.small import COMMAND, train


def names(folder):
    return [file.name for file in Path(folder).iterdir()]


def failing(number):
    def fail(*arguments):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.parametrize(("limit", "cores"), [("150000 100000", 2), ("max 100000", 8)])
def test_cores_follow_affinity_and_quota(monkeypatch, limit, cores):
    usable_cores()  # Its imports need the real files.
    with monkeypatch.context() as patch:
        patch.setattr(os, "cpu_count", lambda: 16)
        patch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
        patch.setattr(os.path, "exists", lambda path: path == "/sys/fs/cgroup/cpu.max")
        patch.setattr("builtins.open", mock_open(read_data=limit))
        found = usable_cores()
    assert found == cores


def test_a_league_resumed_on_one_core_takes_one_thread(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    earlier = {"device": "cpu", "precision": "float32", "threads": 8}
    assert device.choose_device_config(resolve([{"game": "x"}]), earlier).threads == 1


def test_a_run_on_ray_does_not_keep_later_ones_off_the_gpu(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr(device, "has_bfloat16", lambda name: name == "cuda")
    settings = resolve([{"game": "x"}])
    on_ray = device.choose_device_config(settings, {}, on_ray=True)
    later = device.choose_device_config(settings, vars(on_ray))
    assert (on_ray.device, later.device, later.precision) == ("cpu", "cuda", "bfloat16")


@pytest.mark.parametrize(
    ("has_vnni", "setting", "earlier", "chosen"),
    [
        (True, "auto", None, "int16"),
        (False, "auto", "int16", "float32"),
        (True, "auto", "float32", "float32"),
        (True, "float32", "int16", "float32"),
    ],
)
def test_fixed_point_needs_the_hardware_and_a_league_that_is_not_in_float32(
    monkeypatch, has_vnni, setting, earlier, chosen
):
    monkeypatch.setattr(device.int16, "IS_AVAILABLE", has_vnni)
    settings = resolve([{"game": "x", "machine": {"device": "cpu", "precision": setting}}])
    stored = {"device": "cpu", "precision": earlier}
    assert device.choose_device_config(settings, stored).precision == chosen


@pytest.mark.parametrize(("free", "threads"), [(-2, 1), (1, 1), (2, 2), (9, 3)])
def test_busy_cores_change_who_takes_the_shards_and_never_the_shards(free, threads):
    barrier, seen = threading.Barrier(threads), set()

    def task(span):
        if threading.get_ident() not in seen:
            seen.add(threading.get_ident())
            barrier.wait(30)
        return span.start, span.stop

    with use_threads(3, lambda: free):
        assert map_shards(task, 9, 10**9) == [(0, 3), (3, 6), (6, 9)]
    assert len(seen) == threads


def test_kernels_run_without_a_folder_for_their_cache():
    scope = {}
    exec("def double(x): return 2 * x", scope)  # Numba finds no place for code without a file.
    assert jit.kernel(scope["double"])(4) == 8


def test_a_mount_that_has_no_flock_and_cannot_sync_folders(cli, monkeypatch):
    sync = os.fsync
    monkeypatch.setattr(fcntl, "flock", failing(errno.ENOSYS))
    monkeypatch.setattr(
        os,
        "fsync",
        lambda d: (failing(errno.EINVAL) if stat.S_ISDIR(os.fstat(d).st_mode) else sync)(d),
    )
    assert train(cli).status == 0
    with Writer(Path("league")):
        assert Folder(Path("league")).is_training()
        with pytest.raises(BusyError), Writer(Path("league")):
            pass
    assert train(cli, iterations=4).status == 0  # The file is still there, and holds no lock.


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (r"\\server\share\a b.db", "file:////server/share/a%20b.db"),
        (r"C:\a#.db", "file:///C:/a%23.db"),
    ],
)
def test_windows_paths_give_uris_without_a_host(path, uri):
    assert database.sqlite_uri(PureWindowsPath(path)) == uri


def test_prune_frees_a_disk_that_has_no_byte_left(cli, monkeypatch):
    assert train(cli, "--preset=selfplay", iterations=12).status == 0
    files, write = len(names("league/weights")), database.write

    def write_if_there_is_room(*arguments):
        is_full = len(names("league/weights")) == files
        return failing(errno.ENOSPC)() if is_full else write(*arguments)

    monkeypatch.setattr(database, "write", write_if_there_is_room)
    assert cli("prune", "--keep=1", "-l", "league", "--json").json["bytes_freed"] > 0
    stored = {file.stem for file in Path("league/weights").iterdir()}
    assert stored == Folder(Path("league")).read().keys()


def test_prune_that_still_has_no_room_says_so_and_can_be_run_again(cli, monkeypatch):
    assert train(cli, "--preset=selfplay", iterations=12).status == 0
    with monkeypatch.context() as patch:
        patch.setattr(database, "write", failing(errno.ENOSPC))
        assert "run the same command again" in cli("prune", "--keep=1", "-l", "league").err
    assert cli("prune", "--keep=1", "-l", "league").status == 0
    stored = {file.stem for file in Path("league/weights").iterdir()}
    assert stored == Folder(Path("league")).read().keys()


def test_a_setting_that_is_not_utf_8_is_refused(cli):
    run = train(cli, "--set=game.args.habit=caf\udce9", game=f"{HERE}:Duel", iterations=1)
    assert run.status == 2 and r"'caf\udce9' is not valid UTF-8" in run.err


@pytest.mark.parametrize("flags", ["-l A -l B", "-lA -lB", "--league=A --league B"])
def test_a_report_on_two_leagues_is_refused(cli, flags):
    assert "-l is given 2 times" in cli("report", *flags.split()).err


def test_sigterm_leaves_no_partial_file(cli, tmp_path):
    assert train(cli, game="tic_tac_toe", iterations=1).status == 0
    assert cli("add", "slow", f"{HERE}:slow_bot", "-l", "league").status == 0
    with subprocess.Popen(
        [*COMMAND, "record", "slow", "-o", "moves.jsonl.gz", "-l", "league"],
        env=os.environ | {"PYTHONPATH": str(HERE.parents[2])},
    ) as run:
        while not list(tmp_path.glob(".*partial")) and run.poll() is None:
            time.sleep(0.05)
        run.send_signal(signal.SIGTERM)
    assert run.returncode == 130 and names(".") == ["league"]


def test_an_export_that_is_interrupted_leaves_no_partial_file(cli, monkeypatch):
    """SIGTERM is raised as Ctrl-C is. `imitate` and `distill` write by the same function."""
    assert train(cli, iterations=1).status == 0
    monkeypatch.setattr(os, "fsync", lambda _: signal.default_int_handler(signal.SIGINT, None))
    assert cli("export", "main", "-o", "main.safetensors", "-l", "league").status == 130
    assert names(".") == ["league"]


def test_the_memory_of_a_match_does_not_grow_with_its_games():
    class Pixels(Bids):
        def observe(self, seat, episodes):
            return np.zeros((len(episodes), 84, 84, 3), np.uint8), None

    game, peaks = Pixels(2), []
    game.seats = two_seats(Box(0, 255, (84, 84, 3), np.uint8))
    for games in 2_000, 20_000:
        job = Job(0, "uniform", (Match("uniform", games),), seed=0, learn=False)
        tracemalloc.start()
        play(game, rules(), job, {"uniform": Uniform(game.seats)})
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[0] > 10e6 and peaks[1] < 1.5 * peaks[0]


def test_ctrl_c_during_the_first_imports_shows_no_traceback():
    code = """
import os, sys
sys.addaudithook(lambda _, args: args[:1] == ("typer",) and os.kill(os.getpid(), 2))
from leaguectl.__main__ import run
run()"""
    run = subprocess.run([sys.executable, "-c", code, "games"], capture_output=True)
    assert (run.returncode, run.stderr) == (130, b"")


def test_paths_that_are_not_utf_8(cli):
    odd = os.fsdecode(b"caf\xe9")
    assert train(cli, league=odd).status == 0
    commands = "status", "eval", "report"
    assert [cli(name, "-l", odd).status for name in commands] == [0, 0, 0]
    Path(f"{odd}.py").write_text("from tests.games.adapters.habits import Duel, slow_bot")
    for run in train(cli, game=f"{odd}.py:Duel"), cli("add", "b", f"{odd}.py:slow_bot", "-l", odd):
        assert run.status == 2 and "not valid UTF-8" in run.err


def test_messages_give_the_true_cause(cli):
    assert train(cli).status == 0
    Path("engine.exe").write_bytes(b"MZ" + bytes(100))
    assert "write a Python bot" in cli("add", "exe", "engine.exe", "-l", "league").err
    assert "one league" in cli("report", "-l", "other", "--league=league").err
    for run in (
        train(cli, "--set=eval.games=10000001"),
        cli("record", "main", "-ox", "--games=10000001"),
    ):
        assert run.status == 2 and "10000000" in run.err


def test_the_writer_that_weights_and_biases_patches_is_told_of_the_folder(cli, monkeypatch):
    class Patched(event_file_writer.EventFileWriter):
        def __init__(self, logdir, **options):
            folders.append(logdir)
            super().__init__(logdir, **options)

    folders = []
    monkeypatch.setattr(event_file_writer, "EventFileWriter", Patched)
    assert train(cli).status == 0 and folders == [str(Path("league/tensorboard").absolute())]


def test_event_files_are_named_as_weights_and_biases_expects(cli):
    assert train(cli).status == 0
    (name,) = names("league/tensorboard")
    stamp, host = name.removeprefix("events.out.tfevents.").split(".", 1)
    assert abs(int(stamp) - time.time()) < 600 and host.startswith(f"{socket.gethostname()}.")
