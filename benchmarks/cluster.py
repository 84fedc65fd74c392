"""Training on Ray, on this machine and in a network of its own.

python -m benchmarks.cluster kuhn [--time 60]          NashConv in asynchronous mode; target 0.05
python -m benchmarks.cluster scaling [--time 20]       8 actors against 1 on a slow game; target 6x
python -m benchmarks.cluster driver [--time 10]        jobs a second that the driver can serve
python -m benchmarks.cluster compression               the link speed below which LZ4 pays
"""

import argparse
import tempfile
import time
import timeit
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.isolation import isolate

WAITING_GAME = f"{Path(__file__).with_name('waiting_game.py')}:WaitingGame"


@contextmanager
def trainer_for(config: dict[str, Any], seconds: float) -> Iterator[Any]:
    from leaguectl.commands.train import open_trainer
    from leaguectl.session.request import flag_layer, make_request

    with tempfile.TemporaryDirectory() as folder:
        request = make_request(config, flag_layer(time=seconds), Path(folder), False, "local")
        with open_trainer(request) as trainer:
            yield trainer


def kuhn(options: argparse.Namespace) -> None:
    ray = {"mode": "async", "actors": options.actors, "staleness": options.staleness}
    config, staleness = {"game": "kuhn_poker", "seed": options.seed, "ray": ray}, []
    with trainer_for(config, options.time) as trainer:
        summary = trainer.run([lambda event: staleness.append(event.figures.get("ray/staleness"))])
        nash_conv = trainer.state.counters.latest.nash_conv
    staleness = [value for value in staleness if value is not None]
    print(f"{summary.steps:,} steps in {summary.seconds:.0f} s")
    print(f"mean staleness {sum(staleness) / len(staleness):.1f}")
    print(f"NashConv {nash_conv:.4f} (target 0.05)")


def scaling(options: argparse.Namespace) -> None:
    """The rate is that of the whole run, with the league's evaluations and commits."""
    print("actors  steps/s  speed-up (target 6 for 8)")
    rates = []
    for actors in options.actors:
        config = {
            "game": WAITING_GAME,
            "preset": "selfplay",
            "network": {"hidden": [32]},
            "learner": {"batch": 320},
            "ray": {"mode": options.mode, "actors": actors},
        }
        with trainer_for(config, options.time) as trainer:
            rates.append(trainer.run().steps_per_second)
        print(f"{actors:6}  {rates[-1]:7,.0f}  {rates[-1] / rates[0]:8.2f}")


def driver(options: argparse.Namespace) -> None:
    """Jobs are next to empty. Actors share the cores, so the driver's CPU time is the gauge."""
    marks = []

    def mark(event: Any) -> None:
        if event.kind == "progress":
            marks.append((event.iterations, event.seconds, time.process_time()))

    print("shards a job  jobs/s here  driver CPU ms a job  jobs/s on a core of its own")
    for shards in options.shards:
        config = {
            "game": "kuhn_poker",
            "learner": {"batch": 32, "epochs": 1},
            "players": {"main": {"role": "main"}},
            "ray": {"mode": "async", "actors": max(2, shards), "staleness": 1 + (shards == 1)},
        }
        marks.clear()
        with trainer_for(config, options.time) as trainer:
            trainer.run([mark])
        # The first half has the league's opening games, and its early evaluations.
        jobs, seconds, cpu = (
            b - a for a, b in zip(marks[len(marks) // 2 - 1], marks[-1], strict=True)
        )
        rate, each = jobs / seconds, cpu / jobs
        print(f"{shards:12}  {rate:11,.0f}  {1000 * each:19.2f}  {1 / each:27,.0f}")


def compression(options: argparse.Namespace) -> None:
    """LZ4 pays on a link so slow that the bytes saved would take longer than it does."""
    from leaguectl.distributed.object_store import pack, unpack

    def round_trip(unroll: Any, compress: bool) -> None:
        unpack(pack(unroll, compress), compress)

    print(f"{'game':44}  bytes a step  ratio  extra us a step  pays below Gbit/s")
    for game in options.games:
        unroll, steps = sample_unroll(game)
        plain, packed = (len(pack(unroll, compress)) for compress in (False, True))
        fast, slow = (
            min(timeit.repeat(partial(round_trip, unroll, compress), number=1, repeat=20))
            for compress in (False, True)
        )
        extra = max(slow - fast, 1e-9)
        print(
            f"{Path(game).name:44}  {plain / steps:12,.0f}  {plain / packed:5.1f}  "
            f"{1e6 * extra / steps:15.2f}  {8e-9 * (plain - packed) / extra:17.1f}"
        )


def sample_unroll(name: str) -> tuple[Any, int]:
    from leaguectl.config.layers import resolve
    from leaguectl.core.records import Job, Match
    from leaguectl.games.loading import make_game
    from leaguectl.learning.algorithm import make_actor
    from leaguectl.networks.model import Model
    from leaguectl.policies.neural import NeuralPolicy
    from leaguectl.rollout.collector import Rollout

    settings = resolve([{"game": name}])
    if name == WAITING_GAME:
        settings = resolve([{"game": {"name": name, "args": {"seconds": 0}}}])
    game, job = make_game(settings.game), Job(0, "main", (Match("main", 1024),), seed=0)
    policy = NeuralPolicy(Model(game.seats, settings.network, seed=0))
    rollout = Rollout(game, settings.game, job, {"main": make_actor(policy, settings.learner)})
    return next(iter(rollout)), rollout.outcomes.steps


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    games = ["kuhn_poker", "leduc_poker", "connect_four", WAITING_GAME]
    for run, defaults in {
        kuhn: {"time": 60.0, "actors": 2, "staleness": 4, "seed": 0},
        scaling: {"time": 20.0, "actors": [1, 8], "mode": "async"},
        driver: {"time": 10.0, "shards": [1, 4]},
        compression: {"games": games},
    }.items():
        command = commands.add_parser(run.__name__)
        command.set_defaults(run=run)
        for name, value in defaults.items():
            many = isinstance(value, list)
            kind = type(value[0] if many else value)
            command.add_argument(f"--{name}", type=kind, default=value, nargs="+" if many else None)
    options = parser.parse_args()
    if not isolate():
        print("This system gives no network namespace, so Ray runs in the machine's own network.")
    options.run(options)


if __name__ == "__main__":
    main()
