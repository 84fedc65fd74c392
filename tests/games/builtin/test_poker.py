import numpy as np
import pyspiel
import pytest

from tests.games.playing import Uniform, built_in, look, replay, returns, ticks


@pytest.mark.parametrize(("name", "episodes"), [("kuhn_poker", 150), ("leduc_poker", 1500)])
def test_rules_and_encoding_equal_openspiel(name, episodes):
    game, spiel = built_in(name), pyspiel.load_game(name)
    game.reset(np.arange(episodes))
    states = [spiel.new_initial_state() for _ in range(episodes)]

    def deal_and_compare(episode):
        state, cards = states[episode], game.position(episode).cards
        while state.is_chance_node():
            state.apply_action(cards[min(state.move_number(), 2)])
        for seat in (0, 1):
            observation, mask = look(game, seat, episode)
            assert observation.tolist() == state.information_state_tensor(seat)
            if seat == state.current_player():
                assert mask.tolist() == state.legal_actions_mask()

    for episode in range(episodes):
        deal_and_compare(episode)
    for running, acting, actions, step in ticks(game, episodes):
        for episode in running:
            state = states[episode]
            assert np.flatnonzero(acting[episode]).tolist() == [state.current_player()]
            state.apply_action(actions[state.current_player(), episode])
            deal_and_compare(episode)
            assert step.terminated[episode] == state.is_terminal()
            assert step.rewards[episode].tolist() == state.returns()


@pytest.mark.parametrize(("name", "deals"), [("kuhn_poker", 6), ("leduc_poker", 120)])
def test_deals_are_even_and_follow_each_episodes_own_seed(name, deals):
    game, seeds = built_in(name), np.arange(400 * deals)
    game.reset(seeds)
    cards = [game.position(episode).cards for episode in seeds]
    _, counts = np.unique(cards, axis=0, return_counts=True)
    assert len(counts) == deals and np.abs(counts - 400).max() < 80
    game.reset(np.array([77, 5, 77]))
    assert [game.position(episode).cards for episode in range(3)] == [cards[k] for k in (77, 5, 77)]


def test_kuhns_equilibrium_costs_the_first_seat_an_eighteenth():
    game = built_in("kuhn_poker")
    mean = returns(game, 200_000, [game.fixed_policy()] * 2).mean(axis=0)
    assert mean == pytest.approx([-1 / 18, 1 / 18], abs=0.01)


def test_the_leduc_player_beats_uniform_from_both_seats():
    game = built_in("leduc_poker")
    assert returns(game, 20_000, [game.fixed_policy(), Uniform()])[:, 0].mean() > 0.4
    assert returns(game, 20_000, [Uniform(), game.fixed_policy()])[:, 1].mean() > 0.4


@pytest.mark.parametrize(
    ("name", "moves", "shown"),
    [
        ("kuhn_poker", [0], False),
        ("kuhn_poker", [1, 0], False),
        ("kuhn_poker", [1, 1], True),
        ("leduc_poker", [1, 1], False),
        ("leduc_poker", [1, 1, 2, 0], False),
        ("leduc_poker", [1, 1, 2, 1], True),
    ],
)
def test_the_other_card_is_shown_only_at_a_showdown(name, moves, shown):
    game = built_in(name)
    replay(game, moves)
    their_card = game.render(0, 1).split()[2]
    assert f"Their card: {their_card if shown else '?'}\n" in game.render(0, 0)


def test_a_leduc_hand_is_told_as_a_person_would():
    game = built_in("leduc_poker")
    replay(game, [1, 2])
    assert game.render(0, 0).endswith("Board: ?    Pot: 4\nRound 1: you check, they bet")
    assert [game.action_name(0, 0, action) for action in range(3)] == ["fold", "call", "raise"]
