import subprocess
import sys

import leaguectl
from leaguectl.games.builtin import BUILT_IN
from tests.small import train


def test_version_and_games(cli):
    assert cli("--version").out == f"leaguectl {leaguectl.__version__}\n"
    assert [game["name"] for game in cli("games", "--json").json["games"]] == list(BUILT_IN)


def test_the_shell_completes_commands_and_options(cli, monkeypatch):
    monkeypatch.setenv("_LEAGUECTL_COMPLETE", "complete_bash")
    for words, completion in {
        "leaguectl tra": "train",
        "leaguectl train --pre": "--preset",
    }.items():
        monkeypatch.setenv("COMP_WORDS", words)
        monkeypatch.setenv("COMP_CWORD", str(words.count(" ")))
        assert cli().out.split() == [completion]


def test_help_and_reading_import_nothing_heavy(cli):
    train(cli, iterations=1)
    script = """
import contextlib, sys
from leaguectl.cli.main import main
def run(*arguments):
    try:
        main(arguments)
    except SystemExit as exit:
        assert not exit.code
run("--help")
assert not {"numpy", "pydantic"} & sys.modules.keys()
run("status", "-l", "league"), run("payoff", "-l", "league")
assert not {"torch", "tensorboardX", "numba"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
