import random
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import spaces

from leaguectl.core.errors import UsageError, UserCodeError
from leaguectl.core.game import Seat
from leaguectl.core.policy import Turn
from leaguectl.policies.bots import load_bot

PRELUDE = "import random\nimport numpy as np\nfrom leaguectl import Policy\n"
NINE = spaces.Discrete(9)


@pytest.fixture
def bot(tmp_path):
    def load(source, actions=NINE):
        (tmp_path / "bot.py").write_text(PRELUDE + source)
        seats = [Seat(name, side, NINE, actions) for side, name in enumerate("ab")]
        return load_bot(f"{tmp_path / 'bot.py'}:bot", "rival", SimpleNamespace(seats=seats))

    return load


def act(policy, observations=(0, 1, 2), state=None, seed=0):
    turn = Turn(1, np.array(observations), np.ones((len(observations), 9), bool), state)
    return policy.act(turn, np.random.default_rng(seed))


@pytest.mark.parametrize(
    "source",
    [
        "def bot(observation, mask): return observation + 1",
        "def bot(observation, mask, seat): return [observation + seat]",
        "def bot(observations, masks, *, seat): return observations[:] + seat\nbot.batched = True",
        "class bot:\n def __call__(self, observation, mask): return float(observation + 1)",
        "class bot:\n batched = True\n def act(self, seen, masks): return list(seen + 1)",
        "class bot(Policy):\n def act(self, turn, rng): return turn.observations + 1, None",
        "class P(Policy):\n def act(self, t, rng): return t.observations + 1, None\nbot = P()",
    ],
)
def test_every_form_of_bot(bot, source):
    actions, _ = act(bot(source))
    assert actions.tolist() == [1, 2, 3] and actions.dtype == np.int64


def test_a_class_has_one_instance_for_each_episode(bot):
    policy = bot("""
class bot:
    def __init__(self, seats):
        self.total = len(seats)
    def act(self, observation, mask):
        self.total += observation
        return self.total
""")
    actions, state = act(policy, state=policy.initial_state(1, 3))
    assert actions.tolist() == [2, 3, 4]
    assert act(policy, [1, 1], state[[2, 0]])[0].tolist() == [5, 3]
    assert act(policy, [0], policy.initial_state(0, 1))[0].tolist() == [2]


def test_a_policy_keeps_its_memory(bot):
    policy = bot("""
class bot(Policy):
    def initial_state(self, seat, episodes):
        return np.full(episodes, 4)
    def act(self, turn, rng):
        return turn.state, turn.state + turn.observations
""")
    _, state = act(policy, state=policy.initial_state(1, 3))
    assert act(policy, state=state)[0].tolist() == [4, 5, 6]


@pytest.mark.parametrize("draw", ["random.randrange(9)", "np.random.randint(9)", "rng.integers(9)"])
def test_chance_follows_the_seed_and_leaves_the_global_generators_alone(bot, draw):
    def global_states():
        return random.getstate(), repr(np.random.get_state())  # noqa: NPY002

    before = global_states()
    policy = bot(f"def bot(observation, mask, rng): return {draw}")
    first, again, other = (act(policy, [0] * 20, seed=seed)[0].tolist() for seed in (1, 1, 2))
    assert first == again != other and len(set(first)) > 3
    assert global_states() == before


def test_a_bot_can_neither_spoil_its_inputs_nor_its_earlier_actions(bot):
    source = """
out = np.zeros(2)
def bot(observation, mask):
    out[:] = observation["x"][0]
    observation["x"][0][:] = mask[:] = 0
    return out
"""
    policy = bot(source, spaces.MultiDiscrete([3, 3]))
    seen, masks = np.array([[1, 2], [2, 1]]), np.ones((2, 6), bool)
    actions, _ = policy.act(Turn(0, {"x": (seen,)}, masks), np.random.default_rng(0))
    assert actions.tolist() == seen.tolist() == [[1, 2], [2, 1]] and masks.all()


def test_continuous_actions(bot):
    policy = bot("def bot(seen, mask): return [seen / 4, mask is None]", spaces.Box(0, 1, (2,)))
    actions, _ = policy.act(Turn(0, np.array([1, 2]), None), np.random.default_rng(0))
    assert actions.tolist() == [[0.25, 1], [0.5, 1]]


@pytest.mark.parametrize("batched", [False, True])
def test_an_exception_names_the_bot_and_the_row(bot, batched):
    source = f"def bot(x, mask):\n assert np.all(x != 2)\n return x\nbot.batched = {batched}"
    with pytest.raises(UserCodeError, match="The bot rival raised AssertionError") as caught:
        act(bot(source), range(7))
    assert caught.value.row == 2 and "bot.py" in caught.value.trace


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("bad", ["None", "'left'", "1.5", "np.nan", "(1, 2)", "10**30"])
def test_a_malformed_action_names_the_bot_and_the_row(bot, bad, batched):
    result = f"[[0, {bad}, 0][row] for row in seen]" if batched else f"[0, {bad}, 0][seen]"
    with pytest.raises(UserCodeError, match=r"rival returned .*, not .* of Discrete") as caught:
        act(bot(f"def bot(seen, mask): return {result}\nbot.batched = {batched}"))
    assert caught.value.row == 1


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("def bot(seen, masks): return 0\nbot.batched = True", UserCodeError, "not 3 actions"),
        ("class bot(Policy):\n def act(self, turn, rng): return 0", UserCodeError, "state"),
        ("class bot:\n def __init__(self): 1 / 0", UserCodeError, "rival raised Zero"),
        ("def bot(observation): return 0", UsageError, "is not a bot"),
        ("bot = 3", UsageError, "is not a bot"),
    ],
)
def test_other_mistakes(bot, source, error, message):
    with pytest.raises(error, match=message):
        act(bot(source))
