"""Games of cards and other items: what the profile finds, and that the defaults learn them."""

from pathlib import Path

import numpy as np
import pyspiel
import pytest

import leaguectl
from leaguectl.config.layers import resolve
from leaguectl.games.loading import make_game
from leaguectl.rollout.profile import profile
from tests.small import train
from tests.training import tabletop

WHIST = Path(__file__).parents[2] / "players" / "whist.py"
MARKET = f"{tabletop.__file__}:Market"
OH_HELL = "oh_hell(players=3,num_tricks_fixed=5)"


def profile_of(name, **facts):
    settings = resolve([{"game": name}]).game
    game = make_game(settings)
    vars(game).update(facts)
    return profile(game, settings, 0)


@pytest.mark.parametrize(
    ("name", "count", "order", "planes"),
    [
        # The trump, the first hand, and the hand. The record of tricks is apart.
        (f"openspiel:{OH_HELL}", 52, "rank", [8, 60, 112]),
        # Two hands, the upcard and the pile, but not the stock's size, which is 52 numbers too.
        ("openspiel:gin_rummy", 52, "suit", [2, 54, 118, 170]),
        (f"{WHIST}:env", 28, "suit", [0, 28, 56, 84]),
    ],
)
def test_random_play_finds_the_deck(name, count, order, planes):
    found = profile_of(name, **{"item_facts": None} if "whist" in name else {})
    assert not found.is_open
    assert (found.items.count, found.items.suits, found.items.order) == (count, 4, order)
    assert (found.items.features, found.items.actions) == (planes, [0])


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("hearts", {"start": 356, "count": 13, "planes": 7}),
        ("oh_hell(players=3,num_tricks_fixed=5)", {"start": 200, "count": 5, "planes": 5}),
        ("gin_rummy", None),
    ],
)
def test_random_play_finds_a_record_of_tricks(name, record):
    assert profile_of(f"openspiel:{name}").items.model_dump()["tricks"] == record


@pytest.mark.parametrize(
    "name", ["dark_hex(board_size=5)", "goofspiel(num_cards=16)", "liars_dice(numdice=2)"]
)
def test_cells_bids_and_a_hand_that_is_not_dealt_are_no_deck(name):
    assert profile_of(f"openspiel:{name}").items is None


def test_a_declared_set_of_items_is_learned_sooner_than_by_dense_layers(cli):
    def profit(league, *more):
        options = "--steps=4000", "--set=learner.batch=1024", "--preset=selfplay", "-l", league
        assert cli("train", MARKET, *options, *more).status == 0
        (match,) = leaguectl.evaluate(league, against="uniform", greedy=True)["results"]
        return match["mean_return"]

    assert profit("items") > 0.65  # The best of the offers makes 0.73.
    assert profit("dense", "--set=network.head=linear") < 0.5


def test_a_wrong_key_is_named(cli):
    assert (
        "item_facts names the key 'cash'" in train(cli, "--set=game.args.key=cash", game=MARKET).err
    )


def test_whist_is_learned_by_default_and_goes_through_every_command(cli):
    run = cli("train", f"{WHIST}:env", "--steps=40000", "--set=learner.batch=2048")
    assert "network.head=pointer" in run.out + run.err
    (match,) = cli("eval", "--against=uniform", "--greedy", "--games=400", "--json").json["results"]
    assert match["return_interval"][0] > 0.3
    for command in (
        f"eval --against {WHIST}:act --games 4",
        "exploit --steps 200 --games 4",
        "distill main -o small.safetensors --steps 200 --games 4",
        f"train {WHIST}:env --init small.safetensors --steps 200 -l student",
        f"train {WHIST}:env --set network.memory=gru --steps 200 -l memory",
    ):
        assert (run := cli(*command.split())).status == 0, run.err
    whist = "-l", "checkpoints/whist", "--games=0", "--json"
    assert cli("export", "main", "-o", "bot.c", *whist).json["move_ms"] > 0


def test_act_in_sees_only_the_seats_observation(cli):
    train(cli, game=f"openspiel:{OH_HELL}", iterations=1)
    player, state = leaguectl.load_player("league"), pyspiel.load_game(OH_HELL).new_initial_state()
    rng = np.random.default_rng(0)
    while not state.is_terminal():
        if not state.is_chance_node():
            seen = state.information_state_tensor(), state.legal_actions_mask()
            wanted = player.act(*seen, seat=state.current_player(), greedy=True)
            assert player.act_in(state, greedy=True) == wanted
        state.apply_action(rng.choice(state.legal_actions()))
