import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from leaguectl import Seat, Turn
from leaguectl.config.settings import GameSettings
from leaguectl.core.errors import LeagueError
from leaguectl.games.loading import make_game
from leaguectl.learning.minibatches import minibatches
from leaguectl.learning.schedules import tune
from leaguectl.networks.distributions import Gaussian
from leaguectl.networks.model_file import decode_model, encode_model
from leaguectl.policies.neural import NeuralPolicy
from tests.scripted import ONE, Quiz, Script, collect, new_learner, nothing, self_play, two_seats


def cue_at_the_start(cue, time, seat):
    return ((2 * cue - 1) * (time == 0))[:, None].astype(np.float32)


def name_the_cue(cue, action, seat):
    return action == cue


def recall_game():
    return Quiz(two_seats(), cue_at_the_start, name_the_cue, length=4)


def test_each_seat_learns_its_own_action_from_equal_observations():
    game = Quiz(two_seats(), nothing, lambda cue, action, seat: action == seat)
    assert self_play(game, new_learner(game)) > 0.95


@pytest.mark.parametrize(("share", "networks"), [("all", 1), ("side", 2), ("none", 4)])
def test_team_mates_learn_different_parts(share, networks):
    seats = [Seat(f"s{i}", i // 2, ONE, Discrete(4)) for i in range(4)]
    game = Quiz(seats, nothing, lambda cue, action, seat: action == seat)
    learner = new_learner(game, {"share": share})
    assert len(learner.parts) == networks
    assert self_play(game, learner, jobs=40) > 0.9


@pytest.mark.parametrize(("seen", "offset", "paid"), [(1e5, 1e7, 1e-5), (1e-5, 0, 1e6)])
def test_the_scale_of_observations_and_rewards_does_not_matter(seen, offset, paid):
    game = Quiz(
        two_seats(Box(-np.inf, np.inf, (1,))),
        lambda cue, *_: (offset + seen * cue[:, None]).astype(np.float32),
        lambda cue, action, _: paid * (50 + (action == cue)),
    )
    assert self_play(game, new_learner(game)) / paid > 50.9


@pytest.mark.parametrize(
    ("space", "mark"),
    [
        (Discrete(3, start=-1), lambda cue, a, _: a == -cue),
        (MultiDiscrete([2, 3]), lambda cue, a, _: (a[:, 0] == cue) & (a[:, 1] == 2 - cue)),
        (MultiBinary(2), lambda cue, a, _: (a[:, 0] == cue) & (a[:, 1] != cue)),
        (Box(10, 20, (1,)), lambda cue, a, _: 1 - np.abs(a[:, 0] - 12 - 5 * cue) / 5),
    ],
)
def test_every_action_space_is_learned_from_a_nested_observation(space, mark):
    observations = Dict(cue=Discrete(2), rest=Tuple([MultiBinary(2), MultiDiscrete([2, 2])]))

    def show(cue, *_):
        return {"cue": cue, "rest": (np.ones((len(cue), 2), np.int8), np.ones((len(cue), 2), int))}

    game = Quiz(two_seats(observations, space), show, mark)
    assert self_play(game, new_learner(game), jobs=40) > 0.85


@pytest.mark.parametrize(
    ("memory", "extra"), [("lstm", {}), ("gru", {"unroll": 3, "replay": 1}), ("none", {})]
)
def test_a_cue_is_recalled_only_with_memory(memory, extra):
    game = recall_game()
    score = self_play(game, new_learner(game, {"memory": memory}, **extra), jobs=25, episodes=64)
    assert score < 0.65 if memory == "none" else score > 0.9


def test_the_resnet_sees_a_shape_that_the_head_alone_cannot():
    def show(cue, *_):
        """A bar, upright or flat, at any of 64 places."""
        board, row = np.zeros((len(cue), 10, 10, 1), np.int8), np.arange(len(cue))
        y, x = cue // 2 % 8, cue // 16
        for i in range(3):
            board[row, y + i * (cue % 2), x + i * (1 - cue % 2)] = 1
        return board

    seats = two_seats(Box(0, 1, (10, 10, 1), np.int8))
    game = Quiz(seats, show, lambda cue, action, _: action == cue % 2, cues=2 * 8 * 8)
    resnet = {"encoder": "resnet", "channels": 8, "blocks": 1}
    plain, convolved = (
        self_play(game, new_learner(game, network, learning_rate=5e-3), jobs=30, episodes=128)
        for network in ({"hidden": []}, resnet)
    )
    assert plain < 0.75 < 0.9 < convolved


def test_a_users_module_is_trained_and_saved(tmp_path):
    (tmp_path / "net.py").write_text(
        "import torch\n"
        "class Product(torch.nn.Module):\n"
        "    def __init__(self, shape):\n"
        "        super().__init__()\n"
        "        self.gain = torch.nn.Parameter(torch.ones(1))\n"
        "    def forward(self, x):\n"
        "        return self.gain * (2 * x - 1).prod(1, keepdim=True)\n"
    )
    game = Quiz(
        two_seats(MultiBinary(2)),
        lambda cue, *_: np.stack([cue % 2, cue // 2], 1),
        lambda cue, action, _: action == (cue % 2) ^ (cue // 2),
        cues=4,
    )
    assert self_play(game, new_learner(game, {"hidden": []}, learning_rate=0.05)) < 0.8
    network = {"hidden": [], "encoder": f"{tmp_path}/net.py:Product"}
    learner = new_learner(game, network, learning_rate=0.05)
    assert self_play(game, learner) > 0.9
    loaded = decode_model(encode_model(learner.ema), "it", trust=True)
    assert loaded.networks[0].encoder.gain == learner.online.networks[0].encoder.gain != 1


@pytest.mark.parametrize("unroll", [None, 2])
def test_a_truncated_games_value_tends_to_the_endless_sum(unroll):
    game = Script([("ab", (1, 1))] * 5, truncate=True)
    game.observe = lambda seat, episodes: (np.ones((len(episodes), 1), np.float32), None)
    learner = new_learner(game, gamma=0.9, unroll=unroll)
    self_play(game, learner, jobs=100, episodes=4)
    values, scale = collect(game, learner.online)[0][0][0].values, learner.parts[0].scale
    assert scale.mean + scale.deviation * values == pytest.approx(10, abs=0.3)


@pytest.mark.parametrize("network", [{}, {"memory": "lstm"}, {"critic": "opponent"}])
def test_every_ratio_is_one_before_the_first_step(network):
    game = make_game(GameSettings(name="leduc_poker"))
    learner = new_learner(game, network, sequence=2)
    self_play(game, learner, jobs=3)
    data, ppo = collect(game, learner.online, 64)[0][0][0], learner.parts[0]
    assert ppo.loss_inputs(data, tune(ppo.settings, 0), off_policy=True).log_probs == pytest.approx(
        data.log_probs, abs=1e-5
    )
    ppo.settings = ppo.settings.model_copy(update={"learning_rate": (0, 0)})
    metrics = ppo.update(data, 0, np.random.default_rng(0))
    assert abs(metrics.kl) < 1e-6 and metrics.clip_fraction == 0


@pytest.mark.parametrize("sequence", [None, 3])
def test_minibatches_are_even_and_hold_each_row_once(sequence):
    next_row = np.where(np.arange(65) < 60, np.arange(65) + 5, -1)
    batches = list(minibatches(np.ones(65, bool), next_row, 64, sequence, np.random.default_rng(0)))
    assert sorted(np.concatenate([batch.rows for batch in batches])) == list(range(65))
    assert all(30 <= len(batch.rows) <= 35 for batch in batches)


def test_stale_data_is_valued_as_the_present_policy_would_fare():
    game = Quiz(two_seats(), nothing, lambda cue, action, _: action)
    old, learner = new_learner(game), new_learner(game)
    self_play(game, learner)
    data, ppo = collect(game, old.online, 2000)[0][0][0], learner.parts[0]
    tuning = tune(ppo.settings, 0)
    naive, corrected = (
        ppo.scale.mean + ppo.scale.deviation * ppo.loss_inputs(data, tuning, stale).targets.mean()
        for stale in (False, True)
    )
    assert naive == pytest.approx(0.5, abs=0.05)
    assert corrected == pytest.approx(1, abs=0.1)


def test_a_recurrent_teacher_teaches_what_no_reward_does():
    game = recall_game()
    expert = new_learner(game, {"memory": "gru"})
    self_play(game, expert, jobs=25, episodes=64)
    unpaid = Quiz(two_seats(), cue_at_the_start, lambda cue, *_: 0 * cue, length=4)
    student = new_learner(unpaid, {"memory": "lstm"}, teacher_weight=(1.0, 0.5))
    self_play(unpaid, student, jobs=25, episodes=64, teacher=NeuralPolicy(expert.ema))
    assert collect(game, student.ema, 200)[1].returns.mean() > 0.9


def test_a_snapshot_never_changes_and_keeps_its_scaling():
    game = Quiz(two_seats(), lambda cue, *_: 100 + 9 * cue[:, None], name_the_cue)
    learner, turn = new_learner(game, average=0.5), Turn(0, np.array([[100], [109]]), None)
    self_play(game, learner, jobs=6)
    then = NeuralPolicy(learner.ema).probabilities(turn)
    snapshot = decode_model(encode_model(learner.ema), "it")
    self_play(game, learner, jobs=6)
    assert np.abs(NeuralPolicy(learner.ema).probabilities(turn) - then).max() > 0.01
    np.testing.assert_allclose(NeuralPolicy(snapshot).probabilities(turn), then, atol=1e-6)


def test_a_saved_learner_goes_on_exactly():
    game, network = recall_game(), {"memory": "gru", "critic": "opponent"}
    first, second = (new_learner(game, network, replay=2, average=0.9, magnet=0.1) for _ in "12")
    self_play(game, first, jobs=3, episodes=8)
    second.load(first.save())
    for learner in (first, second):
        self_play(game, learner, jobs=3, episodes=8)
    assert first.save() == second.save()
    assert len(first.parts[0].replay) == 2


def test_a_nan_loss_stops_training():
    game = recall_game()
    learner, data = new_learner(game), collect(game, new_learner(game).online)[0][0][0]
    data.values *= np.nan
    with pytest.raises(LeagueError, match="turned NaN"):
        learner.update({0: data}, 0, np.random.default_rng(0))


def test_a_nan_observation_is_named():
    game = Quiz(two_seats(), lambda cue, *_: np.full((len(cue), 1), np.nan), name_the_cue)
    with pytest.raises(LeagueError, match="observation is not finite"):
        collect(game, new_learner(game).online)


def test_weight_decay_shrinks_the_weights():
    game = recall_game()
    learners = [new_learner(game, weight_decay=decay) for decay in (0, 5)]
    for learner in learners:
        self_play(game, learner, jobs=3)
    plain, decayed = (torch.norm(learner.parts[0].optimizer.weights) for learner in learners)
    assert decayed < 0.5 * plain


def test_the_magnet_pulls_harder_on_stale_data():
    game = Quiz(two_seats(), nothing, name_the_cue)
    learner = new_learner(game, magnet=0.25, average=0.9)
    (unroll,), rng = collect(game, learner.online)[0], np.random.default_rng(0)
    weights = [learner.update(unroll, 0, rng, age).magnet_weight for age in (0, 1, 9)]
    assert weights == [0.25, 0.5, 1]


@pytest.mark.parametrize(("barrier", "recovers"), [(0, False), (0.1, True)])
def test_the_barrier_revives_an_action_that_is_never_played(barrier, recovers):
    game = Quiz(two_seats(), nothing, lambda cue, action, _: action == 1)
    learner = new_learner(game, entropy=0.1, barrier=barrier, minibatch=32)
    learner.online.networks[0].head.bias.data[0] = 30
    assert (self_play(game, learner, jobs=60) > 0.9) == recovers


def test_a_gaussian_samples_with_the_density_that_it_learns_by():
    gaussian, rng = (
        Gaussian(Box(-1, np.float32([1, np.inf, 2]))),
        np.random.default_rng(0),
    )
    outputs = np.tile(rng.standard_normal(gaussian.size, np.float32), (20_000, 1))
    moves, log_probs = gaussian.sample(outputs, None, rng, 1.0)
    policy = gaussian.parameters(torch.from_numpy(outputs), None)
    assert log_probs == pytest.approx(gaussian.log_prob(policy, torch.from_numpy(moves)), abs=1e-4)
    found = np.r_[moves.mean(0), np.log(moves.std(0))]
    assert found == pytest.approx(policy[0].numpy(), abs=0.03)
