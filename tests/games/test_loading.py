import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest

from leaguectl.core.errors import UsageError, UserCodeError
from leaguectl.core.libraries import PREFIXES
from leaguectl.core.remarks import Remark
from leaguectl.games.loading import game_slug
from leaguectl.games.sides import assign_sides
from leaguectl.usercode.code import is_code
from tests.games.random_episodes import load
from tests.games.toy_games import HERE

FOUR = "pettingzoo:classic/connect_four-v3"


@pytest.mark.parametrize(
    ("name", "actions"),
    [
        ("kuhn_poker", 2),
        (FOUR, 7),
        ("pettingzoo:connect_four_v3", 7),
        ("pettingzoo:classic/tictactoe", 9),
        ("pettingzoo:simple_push_v3", 5),
        ("openspiel:liars_dice(dice_sides=4)", 9),
        ("pettingzoo.classic.rps.rps:env", 3),
        ("pettingzoo.classic.rps.rps:parallel_env", 3),
        (f"{HERE}:OneMove", 2),
    ],
)
def test_every_form_of_name(name, actions):
    assert [(seat.side, seat.action_space.n) for seat in load(name).seats] == [
        (0, actions),
        (1, actions),
    ]


@pytest.mark.parametrize(
    ("name", "settings", "advice"),
    [
        ("conect_four", {}, "Did you mean 'connect_four'"),
        ("pettingzoo:classic/conect_four-v3", {}, "Did you mean 'classic/connect_four-v3'"),
        ("pettingzoo:connect_four_v2", {}, "Did you mean 'connect_four-v3'"),
        ("openspiel:crossword", {}, "network cannot see it"),
        ("my_game.py", {}, "file.py:env"),
        (FOUR, {"args": {"screen_scale": 2}}, "Did you mean 'screen_scaling'"),
        ("pettingzoo:rps_v2", {"args": {"num_actions": 4}}, "Check game.args.*odd number"),
        ("pettingzoo:mpe/simple", {}, "fewer than two players"),
        (f"{HERE}:Faulty", {"args": {"falt": 1}}, "Did you mean 'fault'"),
        (f"{HERE}:Scripted", {}, "--set game.args.script="),
        (f"{HERE}:OneMove", {"args": {"sides": [0, 1, 3]}}, "numbered from 0"),
        (f"{HERE}:OneMove", {"sides": (["seat0"], ["seet1"])}, "Did you mean 'seat1'"),
        (f"{HERE}:OneMove", {"sides": (["seat0"], ["seat0"])}, "lists 'seat0' 2 times"),
        (f"{HERE}:not_a_game", {}, "returned int"),
        (f"{HERE}:HERE", {}, "not callable"),
        ("kuhn_poker", {"sides": (["player_1"], ["player_0"])}, "Remove game.sides"),
    ],
)
def test_bad_input_says_what_to_do(name, settings, advice):
    with pytest.raises(UsageError, match=advice):
        load(name, **settings)


@pytest.mark.parametrize(
    ("module", "name", "advice"),
    [
        ("pettingzoo", FOUR, r"pip install \"\.\[pettingzoo\]"),
        ("pyspiel", "openspiel:kuhn_poker", r"pip install \"\.\[openspiel\]"),
        ("mpe2", "pettingzoo:mpe/simple_push-v3", "pip install mpe2"),
    ],
)
def test_a_missing_library(monkeypatch, module, name, advice):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UsageError, match=advice):
        load(name)


def test_a_users_exception_keeps_their_traceback():
    with pytest.raises(UserCodeError, match="raised RuntimeError: no licence") as caught:
        load(f"{HERE}:broken")
    assert "in broken" in caught.value.trace


@pytest.mark.parametrize(
    ("names", "sides"),
    [
        ("adversary_0 adversary_1 agent_0", [0, 0, 1]),
        ("team_a_0 team_b_0 team_a_1", [0, 1, 0]),
        ("red_archer_0 red_knight_0 blue_wizard_0", [0, 0, 1]),
        ("striker_red keeper_red runner_blue", [0, 0, 1]),
        ("RedStriker BlueKeeper RedRunner", [0, 1, 0]),
        ("player_0_team_1 player_1_team_1 player_0_team_2 player_1_team_2", [0, 0, 1, 1]),
    ],
)
def test_sides_come_from_names(names, sides):
    with pytest.warns(Remark, match="guessed"):
        assert assign_sides("game", names.split()) == sides


@pytest.mark.parametrize(
    "names",
    ["striker_red keeper_red striker_blue keeper_blue", "agent_0_0 agent_0_1 agent_1_0 agent_1_1"],
)
def test_sides_are_not_guessed_in_doubt_and_only_real_groupings_are_offered(names):
    with pytest.raises(UsageError) as caught:
        assign_sides("game", names.split())
    assert str(caught.value).count('game.sides = [["') == 2


@pytest.mark.parametrize(
    ("sides", "expected", "outcome"),
    [
        (None, [0, 0, 1], 1),
        ((["seat2"], ["seat0", "seat1"]), [1, 1, 0], -1),
        ((["seat0"], ["seat1", "seat2"]), [0, 1, 1], np.nan),
    ],
)
def test_sides_regroup_a_batched_game_and_its_outcomes(sides, expected, outcome):
    game = load(f"{HERE}:OneMove", args={"sides": [0, 0, 1]}, sides=sides)
    game.reset(np.arange(1))
    assert [seat.side for seat in game.seats] == expected
    np.testing.assert_equal(game.step([np.zeros(1, int)] * 3).outcomes, [outcome])


@pytest.mark.parametrize(
    ("name", "slug"),
    [
        ("kuhn_poker", "kuhn_poker"),
        ("openspiel:kuhn_poker", "openspiel_kuhn_poker"),
        (FOUR, "connect_four-v3"),
        ("pettingzoo:connect_four_v3", "connect_four-v3"),
        ("pettingzoo:connect_four", "pettingzoo_connect_four"),
        ("openspiel:liars_dice(dice_sides=4)", "liars_dice_dice_sides_4"),
        ("../games/my_game.py:env", "my_game"),
        ("my_game.py:big", "my_game_big"),
        ("connect_four.py:env", "my_connect_four"),
        ("package.module:env", "package_module"),
        ("../..", "game"),
    ],
)
def test_slugs(name, slug):
    assert game_slug(name) == slug


def test_importing_loads_no_library():
    code = (
        "import sys, leaguectl.games.loading as m; m.game_slug('openspiel:x'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pettingzoo", "pyspiel", "numba", "torch"} & set(loaded)


@pytest.mark.parametrize("library", [prefix[:-1] for prefix in PREFIXES])
def test_each_library_in_the_table_has_an_adapter_and_is_offered(library):
    assert callable(import_module(f"leaguectl.games.adapters.{library}").load)
    assert not is_code(f"{library}:chess")
    with pytest.raises(UsageError, match=f"names no game. .*{library}:"):
        load("nowhere:a-b")
