"""Short versions of `make stress`."""

import re
import subprocess
import sys
from pathlib import Path


def stress(*arguments):
    command = [sys.executable, "-m", "benchmarks.stress", *arguments]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_a_league_survives_kills():
    report = stress("kills", "--kills=10", "--hash-seeds=1", "--iterations=20")
    assert re.match(r"10 kills.*unbroken run: [1-9]", report)


def test_limits_are_refused_under_a_cap_on_memory():
    assert stress("limits").count("refused") == 8
