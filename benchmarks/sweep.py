"""Two iterations of every game in PettingZoo's classic family and in OpenSpiel's registry.

Each must train, or be refused with one message. One that is too slow for whole batches gets a
budget in time as well, which cuts its jobs. Run: python -m benchmarks.sweep [NAME]...
"""

import multiprocessing
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter

import pettingzoo
import pyspiel

from leaguectl.cli.main import main
from leaguectl.core.threads import usable_cores

SECONDS = 90
PROCESSES = multiprocessing.get_context("forkserver")


def games() -> list[str]:
    classic = [spec.id for spec in pettingzoo.aec_registry.values() if spec.namespace == "classic"]
    return [f"pettingzoo:{name}" for name in classic] + [
        f"openspiel:{name}" for name in pyspiel.registered_names()
    ]


def train(game: str, folder: str, flags: tuple[str, ...]) -> None:
    with Path(folder, "output").open("w") as output:
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
    main(["train", game, "--iterations=2", "--set=machine.threads=1", f"-l{folder}/league", *flags])


def attempt(game: str, seconds: float, *flags: str) -> tuple[int | None, str]:
    """The exit status, or None if it was still running, and all that it printed."""
    with tempfile.TemporaryDirectory() as folder:
        process = PROCESSES.Process(target=train, args=(game, folder, flags))
        process.start()
        process.join(seconds)
        status = process.exitcode
        process.kill()
        return status, Path(folder, "output").read_text(errors="replace")


def verdict(game: str) -> str:
    start, found = perf_counter(), "trained"
    status, printed = attempt(game, SECONDS)
    if status is None and "Traceback" not in printed:
        found, (status, printed) = "trained with --time", attempt(game, 4 * SECONDS, "--time=90")
    errors = [line for line in printed.splitlines() if line.startswith("Error: ")]
    if "Traceback" in printed:
        found = "FAILED"
    elif status in (1, 2) and len(errors) == 1:
        found = "refused"
    elif status != 0 or " 2 iterations" not in printed:
        found = "said to be too slow" if "do not fit in a tenth" in printed else "FAILED"
    detail = printed[-1500:] if found == "FAILED" else "".join(errors)[:150]
    print(f"{game}: {found} in {perf_counter() - start:.0f} s. {detail}", flush=True)
    return f"{game.partition(':')[0]} {found}"


if __name__ == "__main__":
    PROCESSES.set_forkserver_preload(["leaguectl.commands.train", "leaguectl.report.live"])
    with ThreadPoolExecutor(usable_cores()) as pool:
        counts = Counter(pool.map(verdict, sys.argv[1:] or games()))
    print(*(f"{label}: {count}" for label, count in sorted(counts.items())), sep="\n")
    sys.exit(any("FAILED" in label for label in counts))
