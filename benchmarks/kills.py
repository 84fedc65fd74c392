"""SIGKILLs a trainer at random moments, and holds what is left to the store's guarantees.

Each trainer is forked from a process that has imported torch, so that a kill costs a fraction of
a second. A fork keeps its parent's PYTHONHASHSEED, so several parents take shifts on one league.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
import traceback
from collections import Counter
from pathlib import Path
from typing import Any

import leaguectl
from leaguectl.store.folder import Folder
from leaguectl.store.writer import Writer

BATCH = 256
CONFIG: dict[str, Any] = {
    "game": "kuhn_poker",
    "network": {"hidden": [16]},
    "learner": {"batch": BATCH, "minibatch": 128},
    "eval": {"every": 5, "games": 16},
    "players": {
        "main": {"role": "main", "snapshot_every": BATCH},
        "main_exploiter": {"role": "main_exploiter", "share": 0.5, "snapshot_every": BATCH},
        "league_exploiter": {"role": "league_exploiter", "share": 0.3, "snapshot_every": BATCH},
    },
}
"""Small jobs, with snapshots, resets and evaluations never far apart."""


def run(folder: Path, kills: int, shifts: int, iterations: int, seed: int) -> Counter[str]:
    """Raises AssertionError if a guarantee is broken. A league that ends is begun again."""
    _train(folder / "unbroken", iterations)
    counts: Counter[str] = Counter()
    for shift in range(shifts):
        number = seed * shifts + shift + 1
        arguments = [folder, len(range(shift, kills, shifts)), iterations, number]
        done = subprocess.run(
            [sys.executable, "-m", __name__, *map(str, arguments)],
            env=os.environ | {"PYTHONHASHSEED": str(number)},
            cwd=Path(__file__).parent.parent,
            stdout=subprocess.PIPE,
        )
        assert done.returncode == 0, f"shift {shift} failed"
        counts.update(json.loads(done.stdout))
    _train(folder / "killed", iterations)
    _check_finished(folder)
    return counts + Counter(leagues=1)


def state(league: Path) -> dict[str, Any]:
    """All of a league that does not follow the clock. A key of weights is their checksum."""
    checkpoint = Folder(league).read()
    return {
        "players": list(checkpoint.state.roster),
        "payoff": (checkpoint.state.payoff.cells.tobytes(), checkpoint.state.payoff.ages),
        "counters": vars(checkpoint.state.counters) | {"seconds": None},
        "learners": checkpoint.learners,
    }


def curves(league: Path) -> dict[str, list[int]]:
    """Each tag's steps, as TensorBoard reads them when told to hide nothing."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(
        str(league / "tensorboard"), {"scalars": 0}, purge_orphaned_data=False
    ).Reload()
    return {tag: [point.step for point in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def strays(league: Path) -> set[str]:
    """The files that the last commit does not account for."""
    checkpoint = Folder(league).last_commit()
    wanted = {f"weights/{key}.safetensors" for key in (checkpoint.keys() if checkpoint else ())}
    found = {file.relative_to(league).as_posix() for file in league.rglob("*") if file.is_file()}
    others = found - wanted - {"league.db", "config.toml", "trainer.lock"}
    return {name for name in others if not name.startswith("tensorboard/events.")}


def _shift(folder: Path, kills: int, iterations: int, seed: int) -> Counter[str]:
    rng, league, counts = random.Random(seed), folder / "killed", Counter[str]()
    _train(folder / f"warm_{seed}", 1)
    started = time.perf_counter()
    _train(folder / f"warm_{seed}", 6)
    lifetime = time.perf_counter() - started
    while counts["kills"] < kills:
        commit_every = rng.choice([0, 0, lifetime / 3])
        delay, aimed = rng.uniform(0, 1.5 * lifetime), rng.random() < 0.3
        if (events := _live_and_die(league, iterations, commit_every, delay, aimed)) is None:
            _check_finished(folder)
            shutil.rmtree(league)
            counts["leagues"] += 1
            continue
        counts["kills"] += 1
        if league.exists():
            # On a copy, so that the next trainer meets the wreck itself.
            copy = shutil.copytree(league, folder / "copy")
            counts["in_commits"] += (copy / "league.db-journal").exists() or bool(strays(copy))
            _check_wreck(copy, events, commit_every)
            shutil.rmtree(copy)
    return counts


def _live_and_die(
    league: Path, iterations: int, commit_every: float, delay: float, aimed: bool
) -> list[Any] | None:
    """The events that the trainer told of; None if it finished before the kill."""
    log = league.with_name("events")
    with log.open("wb", buffering=0) as stream:

        def tell(event: Any) -> None:
            stream.write(f"{json.dumps([event.kind, event.iterations, event.seconds])}\n".encode())

        if (child := os.fork()) == 0:
            try:
                _train(league, iterations, commit_every, tell)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
    time.sleep(delay)
    patience = time.perf_counter() + 0.5 * aimed
    while time.perf_counter() < patience and not (league / "league.db-journal").exists():
        time.sleep(0.0002)
    os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), "the trainer failed"
    return [json.loads(line) for line in log.read_text().split("\n")[:-1]] if status else None


def _check_wreck(league: Path, events: list[Any], commit_every: float) -> None:
    announced = [iterations for kind, iterations, _ in events if kind == "commit"]
    if (checkpoint := Folder(league).last_commit()) is None:
        assert not announced, "the first commit is lost"
    else:
        counters = checkpoint.state.counters
        assert counters.iterations >= max(announced, default=0), "a commit is lost"
        # An event bears the time at which its iteration began. The last one was under way.
        lost = sorted({seconds for *_, seconds in events if seconds > counters.seconds})[:-1]
        assert not lost or lost[-1] - lost[0] < commit_every, f"too much is lost: {lost}"
        for key in sorted(checkpoint.keys()):
            Folder(league).weights(key)
    with Writer(league):
        left = strays(league) - {"league.db-journal"}  # SQLite clears it at the next commit.
    assert not left, f"stray files: {left}"


def _check_finished(folder: Path) -> None:
    killed, unbroken = state(folder / "killed"), state(folder / "unbroken")
    differences = [part for part in killed if killed[part] != unbroken[part]]
    assert not differences, f"these differ from the unbroken run: {differences}"
    assert not (left := strays(folder / "killed")), f"stray files: {left}"
    for tag, steps in curves(folder / "killed").items():
        assert steps == sorted(set(steps)), f"the steps of {tag} do not rise: {steps}"


def _train(league: Path, iterations: int, commit_every: float = 0, callback: Any = None) -> None:
    config = CONFIG | {"machine": {"commit_every": commit_every, "threads": 1}}
    leaguectl.train(league=league, config=config, iterations=iterations, callback=callback)


if __name__ == "__main__":
    print(json.dumps(_shift(Path(sys.argv[1]), *map(int, sys.argv[2:]))))
