"""Two iterations of every game in PettingZoo's classic family and in OpenSpiel's registry.

Each must train, or be refused with one message. Run: python -m benchmarks.sweep [NAME]...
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

SECONDS = 600
PROCESSES = multiprocessing.get_context("forkserver")


def games() -> list[str]:
    classic = [spec.id for spec in pettingzoo.aec_registry.values() if spec.namespace == "classic"]
    return [f"pettingzoo:{name}" for name in classic] + [
        f"openspiel:{name}" for name in pyspiel.registered_names()
    ]


def train(game: str, folder: str) -> None:
    with Path(folder, "output").open("w") as output:
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
    main(["train", game, "--iterations=2", "--set=machine.threads=1", f"-l{folder}/league"])


def verdict(game: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        process, start = PROCESSES.Process(target=train, args=(game, folder)), perf_counter()
        process.start()
        process.join(SECONDS)
        status = process.exitcode
        process.kill()
        printed = Path(folder, "output").read_text(errors="replace")
    errors = [line for line in printed.splitlines() if line.startswith("Error: ")]
    if "Traceback" in printed or status not in (0, 1, 2) or len(errors) != bool(status):
        found, detail = "FAILED", printed[-1500:]
    else:
        found, detail = ("refused", errors[0][:150]) if status else ("trained", "")
    print(f"{game}: {found} in {perf_counter() - start:.0f} s. {detail}", flush=True)
    return f"{game.partition(':')[0]} {found}"


if __name__ == "__main__":
    PROCESSES.set_forkserver_preload(["leaguectl.commands.train", "leaguectl.report.live"])
    with ThreadPoolExecutor(usable_cores()) as pool:
        counts = Counter(pool.map(verdict, sys.argv[1:] or games()))
    print(*(f"{label}: {count}" for label, count in sorted(counts.items())), sep="\n")
    sys.exit(any("FAILED" in label for label in counts))
