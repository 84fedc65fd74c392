"""The audit that ends a run, on games whose holes are known."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import leaguectl
from leaguectl.commands.train import open_trainer
from leaguectl.session.request import flag_layer, make_request
from leaguectl.store.folder import Folder
from leaguectl.training.audit import auditor
from tests.small import train

SMALL = {"network": {"hidden": [8]}, "learner": {"batch": 1024}, "preset": "selfplay"}
INEXACT = {"network": {"hidden": [8], "memory": "gru"}}
"""A player with memory has no exact NashConv."""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(game, league="league", iterations=4, audit=0.1, games=40, callback=None, **config):
    config = SMALL | {"eval": {"games": games, "audit": audit}} | config
    options = {"league": league, "config": config, "iterations": iterations, "callback": callback}
    return leaguectl.train(game, **options)


def test_where_nash_conv_is_exact_the_audit_is_a_side_s_share_of_it(cli):
    audit = train(cli).json["audit"]
    exact = cli("exploit", "best", "-l", "league", "--json").json["nash_conv"]
    assert (audit["method"], audit["steps"]) == ("exact", 0)
    assert audit["gain"] == pytest.approx(exact / 2)


def test_it_finds_a_weak_board_player_s_holes_and_tells_of_them():
    events = []
    summary = run("connect_four", iterations=30, games=100, callback=events.append)
    audit, (event,) = summary["audit"], [each for each in events if each.kind == "audit"]
    assert 0.3 < audit["interval"][0] < audit["gain"] <= audit["interval"][1] <= 1
    assert 0 < audit["steps"] < 0.1 * summary["steps"] and audit["games"] >= 20
    assert event.figures["audit/gain"] == audit["gain"]
    assert asdict(Folder(Path("league")).read().state.counters.audit) == audit
    warnings = summary["verdict"]["warnings"]
    assert "loses to fixed" in warnings[0] and "the audit has found a hole" in warnings[1]
    assert run("connect_four", iterations=30, games=100)["audit"] == audit


def test_a_bot_that_does_better_than_the_trained_attacker_is_named():
    """Only the bot finds the one winning action of eight, since no network here can learn."""
    Path("bots.py").write_text("top = lambda o, m: 5")
    wins = np.eye(8)[5]
    game = {"name": "matrix", "matrix": (wins[:, None] - wins).tolist(), "fixed": "bots.py:top"}
    frozen = {"batch": 1024, "max_grad_norm": 1e-30}
    config = SMALL | INEXACT | {"learner": frozen}
    audit = leaguectl.train(config=config | {"game": game}, iterations=8)["audit"]
    assert (audit["method"], audit["attacker"]) == ("league", "fixed")
    assert audit["interval"][0] < 7 / 8 < audit["interval"][1]


def test_audits_along_the_way_share_the_effort_and_change_nothing(monkeypatch):
    monkeypatch.setattr(auditor, "_LONG_RUN_SECONDS", 0)
    audits = []
    audited = run(
        "kuhn_poker", "on", 20, callback=lambda e: audits.append(e.metrics.audit), **INEXACT
    )
    assert run("kuhn_poker", "off", 20, audit=0, **INEXACT)["audit"] is None
    audits = [audit for audit in audits if audit]
    assert len(audits) == 3 and sum(audit.steps for audit in audits) < 0.1 * audited["steps"]
    on, off = (Folder(Path(name)).read().state for name in ("on", "off"))
    assert [(p.name, p.weights, p.mu) for p in on.roster] == [
        (p.name, p.weights, p.mu) for p in off.roster
    ]


def test_an_interrupt_ends_the_attacker_s_training():
    config = SMALL | INEXACT | {"eval": {"games": 8, "audit": 1.0}}
    request = make_request(
        config, flag_layer(game="kuhn_poker", iterations=2), Path("league"), False
    )
    with open_trainer(request) as trainer:
        summary = trainer.run([lambda event: event.spent == 1 and trainer.interrupt()])
    assert summary.stopped_by == "budget" and summary.audit.steps == 0
