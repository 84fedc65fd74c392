import contextlib
import datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leaguectl.config.layers import resolve, resolve_for_training, section_of
from leaguectl.config.settings import Settings
from leaguectl.core.errors import UsageError
from leaguectl.session.request import flag_layer, make_request
from leaguectl.session.setup import dump
from tests.config.junk import JSON


def configure(*assignments, file=None, stored=None, **flags):
    overrides = flag_layer(assignments, **{"game": "kuhn_poker"} | flags)
    return resolve(make_request(file, overrides, Path("league"), trust=False).layers, stored)


def test_flags_override_set_which_overrides_the_file_which_overrides_the_preset():
    file = {"preset": "window", "seed": 1, "players": {"main": {"opponents": {"self": 0.25}}}}
    rules = configure(file=file).players["main"].opponents
    assert (rules["self"].weight, rules["window"].weight) == (0.25, 0.5)
    assert [configure(file=file).seed, configure("seed=2", file=file).seed] == [1, 2]
    assert configure("seed=2", file=file, seed=3).seed == 3
    assert "window" not in configure(file=file, preset="league").players["main"].opponents


def test_a_budget_replaces_the_one_below_it():
    file = {"budget": {"time": 5, "steps": 9}}
    assert dump(configure(file=file))["budget"] == {"time": 5, "steps": 9}
    assert dump(configure(file=file, iterations=3))["budget"] == {"iterations": 3}


def test_a_file_with_roles_replaces_the_roster_and_set_adjusts_it():
    assert list(configure(file={"players": {"solo": {"role": "main"}}}).players) == ["solo"]
    players = configure("players.b.role=main", "players.league_exploiter=").players
    assert list(players) == ["main", "main_exploiter", "b"]


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize(
    ("assignment", "names"),
    [
        ("players.main.snapshot_every=5", "main"),
        ("players.x.role=main_exploiter", "main x"),
        ("players.main_exploiter.share=1", "main main_exploiter league_exploiter"),
        ("ray.learners.main_exploiter.cpus=2", "main main_exploiter league_exploiter"),
        ("players.league_exploiter=", "main main_exploiter"),
        ("preset=league", "main main_exploiter league_exploiter"),
    ],
)
def test_training_has_exploiters_only_if_they_are_asked_for(assignment, names, is_stored):
    stored = resolve_for_training([{"game": "kuhn_poker"}]) if is_stored else None
    layers = make_request(None, flag_layer([assignment], game="kuhn_poker"), None, False).layers
    assert list(resolve_for_training(layers, stored).players) == names.split()


def test_a_stored_league_keeps_its_exploiters():
    assert resolve_for_training([], stored := configure()) == stored and len(stored.players) == 3


def test_stored_settings_stay_until_they_are_changed():
    stored = configure("learner.epochs=7", "stop.fixed=1", "players.main.share=3", steps=5)
    assert configure(stored=stored) == stored
    changed = configure("stop.fixed=", "preset=selfplay", stored=stored)
    assert (changed.learner.epochs, changed.stop.fixed, changed.budget.steps) == (7, None, 5)
    assert list(changed.players) == ["main"]


def test_short_forms_merge_with_long_ones():
    result = configure(
        *("references.bot=bots.main:act", "references.bot.train=false"),
        *("players.main.opponents.window=0.7", "players.main.opponents.window.size=3"),
    )
    bot, window = result.references["bot"], result.players["main"].opponents["window"]
    assert (bot.source, bot.train, window.weight, window.size) == ("bots.main:act", False, 0.7, 3)


def test_a_players_learner_overrides_the_shared_one():
    result = configure("learner.epochs=5", "learner.clip=0.5", "players.main.learner.clip=0.1")
    assert (result.learner_of("main").epochs, result.learner_of("main").clip) == (5, 0.1)
    assert result.learner_of("main_exploiter").clip == 0.5


def test_paths_in_a_file_are_relative_to_it(tmp_path):
    (file := tmp_path / "a.toml").write_text('init = "m.safetensors"\nreferences.b = "b.py:act"')
    result = configure(file=file)
    assert result.init == str(tmp_path / "m.safetensors")
    assert result.references["b"].source == f"{tmp_path / 'b.py'}:act"


def test_game_arguments_take_the_form_in_which_they_are_stored():
    assert configure(file={"game": {"args": {"size": (2, 3)}}}).game.args == {"size": [2, 3]}
    for odd in (object(), float("inf"), [None], datetime.date(2020, 1, 1)):
        with pytest.raises(UsageError, match=r"game\.args"):
            configure(file={"game": {"args": {"x": odd}}})


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("learner.learnig_rate=1", "Did you mean 'learner.learning_rate'"),
        ("lerner.batch=1", "Did you mean 'learner'"),
        ("batch=1", "Did you mean 'learner.batch'"),
        ("players.main.learner.entrpy=1", "Did you mean 'players.main.learner.entropy'"),
        ("players.main.opponents.self.wieght=1", "'players.main.opponents.self.weight'"),
        ("players.mian.share=1", "Did you mean 'main'"),
        ("preset=AlphaStar", "Did you mean 'alphastar'"),
        ("players.x.role=boss", "'main_exploiter'"),
        ("players.main.share=0", "share above 0"),
        ("players.best.role=main", "reserved"),
        ("references.main=bots:act", "both a player and a reference"),
        ("learner.batch=0", "learner.batch = 0"),
        ("learner=3", "should be a table"),
        ("rating.sigma=1e300", "rating.sigma"),
        ("budget.time=nan", "finite"),
        ("machine.actors=3", "multiple of 2"),
        ('init="a/\\u0000"', "not a usable path"),
    ],
)
def test_a_mistake_is_named(assignment, message):
    with pytest.raises(UsageError) as error:
        configure(assignment)
    assert message in str(error.value)


def keys_of(model, path=()):
    for name, field in model.model_fields.items():
        yield (*path, name)
        if section := section_of(field.annotation):
            named = () if section is field.annotation else ("self" if path else "main",)
            yield (*path, name, *named)
            yield from keys_of(section, (*path, name, *named))


@settings(max_examples=150)
@given(st.sampled_from(list(keys_of(Settings))), JSON)
def test_any_value_of_any_key_is_refused_or_survives_being_stored(path, value):
    for key in reversed(path):
        value = {key: value}
    result = None
    with contextlib.suppress(UsageError):
        result = configure(file=value)
    if result is not None:
        assert resolve([], Settings.model_validate(dump(result))) == result
