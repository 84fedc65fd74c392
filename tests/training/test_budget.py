import math
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import leaguectl
from leaguectl.config.settings import Budget
from leaguectl.league.state import Counters
from leaguectl.store.folder import Folder
from leaguectl.training import plateau
from leaguectl.training.budget import progress, spent
from tests.small import SMALL


def test_the_first_limit_reached_ends_the_budget():
    counters = Counters(iterations=1, steps=30, seconds=2.0)
    assert spent(Budget(iterations=10, steps=60, time=8), counters) == 0.5
    assert spent(Budget(steps=10), counters) == 1


@given(st.integers(1, 10**9), st.floats(1.2, 100), st.floats(1.2, 100))
def test_until_a_budget_ends_the_schedules_hang_on_the_steps_alone(steps, short, long):
    counters = Counters(steps=steps, seconds=10.0)
    budgets = Budget(steps=math.ceil(short * steps)), Budget(time=10 * long), Budget()
    assert len({progress(budget, counters) for budget in budgets}) == 1


@given(st.integers(100, 10**9))
def test_the_schedules_rise_from_their_start_and_end_with_the_budget(steps):
    budget, taken = Budget(steps=steps), np.linspace(0, steps, 101).round().astype(int)
    path = [progress(budget, Counters(steps=n)) for n in taken.tolist()]
    assert (path[0], path[-1]) == (0, 1) and (np.diff(path) > 0).all()


def test_four_times_the_steps_halve_what_is_left_of_the_way():
    early, late = (1 - progress(Budget(), Counters(steps=n)) for n in (10**8, 4 * 10**8))
    assert late == pytest.approx(early / 2, rel=0.01)


def test_a_run_without_a_budget_stops_when_nash_conv_does_and_can_be_given_one(cli, monkeypatch):
    monkeypatch.setattr(plateau, "_FIRST_MILESTONE", 8)
    flags = "train", "kuhn_poker", *SMALL, "--set=eval.every=4", "-l", "league", "--json"
    summary = cli(*flags, "--no-budget").json
    assert summary["stopped_by"] == "plateau" and summary["iterations"] > 16
    history = Folder(Path("league")).history()
    curve = [
        (e.steps, e.figures["eval/nash_conv"]) for e in history if "eval/nash_conv" in e.figures
    ]
    earlier = min(value for steps, value in curve if steps <= summary["steps"] / 2)
    assert 0.9 * earlier <= min(value for _, value in curve) < 0.8 * curve[0][1]

    again = cli("train", "-l", "league", "--json").json
    assert (again["stopped_by"], again["steps"]) == ("plateau", summary["steps"])
    assert "Budget: none" in cli("status", "-l", "league").out
    longer = cli(*flags, "--iterations", summary["iterations"] + 2).json
    assert (longer["stopped_by"], longer["iterations"]) == ("budget", summary["iterations"] + 2)


@pytest.mark.parametrize(("learning_rate", "ending"), [(0, "plateau"), (0.01, "interrupt")])
def test_without_nash_conv_the_main_must_beat_itself_of_half_the_steps(
    tmp_path, monkeypatch, learning_rate, ending
):
    monkeypatch.setattr(plateau, "_FIRST_MILESTONE", 4)
    config = {
        "budget": {},
        "network": {"hidden": [16], "patterns": False},
        "learner": {"batch": 512, "learning_rate": learning_rate},
        "eval": {"every": 1, "games": 400, "peers": 0, "audit": 0},
    }

    def press_ctrl_c(event):
        if event.kind == "evaluation" and event.iterations == 20:
            signal.raise_signal(signal.SIGINT)

    summary = leaguectl.train("connect_four", league=tmp_path, config=config, callback=press_ctrl_c)
    assert summary["stopped_by"] == ending
    assert Folder(tmp_path).read().state.counters.best is not None


def test_a_budget_cannot_go_with_none(cli):
    run = cli("train", "kuhn_poker", "--no-budget", "--time", 5)
    assert run.status == 2 and "Leave one of them out" in run.err
