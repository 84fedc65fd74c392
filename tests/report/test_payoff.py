import csv
import io
import re

import pytest
from rich.cells import cell_len
from rich.console import Console

from leaguectl.report import payoff
from tests.report.leagues import HOSTILE, simulate, store


@pytest.fixture(scope="module")
def league():
    return simulate(200, names=HOSTILE)[0]


def shown(league, colour, metric="score", patterns=(), everyone=False):
    system = "truecolor" if colour else None
    console = Console(file=io.StringIO(), width=80, color_system=system, no_color=not colour)
    players = league.state.select(patterns)
    for part in payoff.view(league.state, players, metric, 80, everyone):
        console.print(part)
    return console.file.getvalue()


@pytest.mark.parametrize("metric", payoff.METRICS)
def test_200_players_fit_80_columns_with_and_without_colour(league, metric):
    plain, coloured = shown(league, False, metric), shown(league, True, metric)
    assert "\x1b" in coloured and re.sub(r"\x1b\[[\d;]*m", "", coloured) == plain
    lines = plain.splitlines()
    assert max(map(cell_len, lines)) <= 80 and "of 200 players" in lines[-1]
    assert len({cell_len(line) for line in lines[1:-1]}) == 1


def test_all_shows_every_cell_once(league):
    lines = shown(league, False, patterns=["main@1*"], everyone=True).splitlines()
    players = len(league.state.select(["main@1*"]))
    cells = [line.split()[2:] for line in lines if "main@" in line]
    assert players > 20 and sum(map(len, cells)) == players**2
    assert max(map(cell_len, lines)) <= 80


def test_names_stay_text(league, cli, tmp_path):
    assert "[bold red]loud[/]" in shown(league, True)
    folder = store(tmp_path / "league", league)
    rows = list(csv.reader(io.StringIO(cli("payoff", "-l", folder, "--csv").out)))
    assert rows[0][1:] == [row[0] for row in rows[1:]]
    assert {name.replace("=1+1", "'=1+1") for name in HOSTILE} <= set(rows[0])


def test_the_document_is_row_against_column(league):
    players = league.state.select(["uniform", "league_exploiter", "=1+1"])
    document = payoff.document(league.state, players)
    assert document["players"] == ["league_exploiter", "uniform", "=1+1"]
    assert document["games"] == [[None] * 3, [None, None, 256], [None, 256, None]]
    assert document["score"][2][1] == pytest.approx(1 - document["score"][1][2])
    assert document["score"][2][1] > 0.9
