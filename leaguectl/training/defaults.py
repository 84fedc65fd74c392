"""One rule for every game: from its profile to the settings that the user has left unset.

The defaults in `config/settings.py` are those of a large board game that is stepped an episode at
a time. docs/learner.md gives the reason for each change.
"""

import math
from typing import Any, TypeVar

from gymnasium import spaces

from leaguectl.config.settings import Budget, LearnerSettings, NetworkSettings, Section, Settings
from leaguectl.core.errors import UsageError
from leaguectl.core.game import Game
from leaguectl.core.remarks import remark
from leaguectl.core.spaces import flat_dtype, flat_size, mask_size
from leaguectl.games.wrappers.workers import local_game
from leaguectl.networks.board import Board
from leaguectl.networks.distributions import suits_levels
from leaguectl.networks.encoders import guess_channel_axis
from leaguectl.rollout.profile import Profile
from leaguectl.training.workers import move_seconds

S = TypeVar("S", bound=Section)

_SIZES = {"batch", "minibatch", "epochs"}
_ONLY_FOR_PPO = {"algorithm", "magnet", "barrier", "clip", "estimator", "replay", "teacher"}
_CONTINUOUS = {
    "batch": 8192,
    "minibatch": 1024,
    "epochs": 4,
    "learning_rate": (3e-3, 3e-5),
    "entropy": (0.02, 0.0),
    "magnet": (0.05, 0.05),
    "gamma": 0.99,
}
_ITEMS = {
    "batch": 8192,
    "minibatch": 512,
    "epochs": 2,
    "learning_rate": (3e-3, 1e-4),
    "entropy": (0.6, 0.1),
    "magnet": (0.0, 0.0),
    "barrier": 0.0,
    "gamma": 0.99,
    "trace": 0.6,
}
_AFTERSTATES = {
    "minibatch": 256,
    "epochs": 3,
    "learning_rate": (3e-3, 1e-4),
    "entropy": (0.6, 0.2),
    "trace": 0.5,
}
_REAL_TIME = {"learning_rate": (5e-3, 1e-4), "barrier": 0.0, "trace": 0.9}
_HORIZON = 50
"""The decisions over which a real-time player's discount falls to about a third."""
_LEVELS = 9
_LONG_MOVES, _STEPS_AN_EPISODE = 200, 64
_WITH_DICE = {"entropy": (0.01, 0.01), "gamma": 1.0}
_MOST_AFTERSTATES = 64
_LONGEST_RANDOM_START = 12
_LONG = Budget(iterations=2000, steps=30_000_000, time=600)
"""From where a wider network repays its slower steps."""
_MANY_EPISODES, _VECTORISED_EPISODES = 1024, 4097
_SMALL_GAME_VISITS = 2.5
_BATCH_BYTES = 2**28
_LAYER_WEIGHTS = 2**22
_LARGEST_VIEW_FOR_A_CRITIC = 1024


def with_defaults(settings: Settings, game: Game, profile: Profile) -> Settings:
    """For a new league."""
    settings = _with_method(settings, game, profile)
    chosen, network = _learner(game, profile), _network(settings, game, profile)
    if network.patterns and profile.is_open:
        plies = round(profile.moves * len(game.seats))
        chosen |= {"random_start": min(plies // 2, _LONGEST_RANDOM_START), "trace": 0.5}
    if settings.network.items:
        chosen |= _ITEMS
    if profile.hold:
        chosen |= _real_time(game, profile, settings.network.hold)
    is_long = profile.hold or (profile.moves >= _LONG_MOVES and not profile.is_in_turns)
    runs_on = is_long and settings.learner.unroll is None
    if runs_on:
        chosen |= _wide_batch(settings, game, profile)
    if settings.network.values_afterstates:
        has_chance = profile.afterstates and profile.afterstates.has_chance
        chosen = {"moves": chosen["moves"]} | _AFTERSTATES | (_WITH_DICE if has_chance else {})
    chosen |= _within_memory(game, LearnerSettings().model_dump() | chosen)
    if settings.learner.model_fields_set & _SIZES:  # They are chosen together, or not at all.
        chosen = {key: value for key, value in chosen.items() if key not in _SIZES}
    learner = _fill(settings.learner, chosen)
    if runs_on:
        learner = _fill(learner, {"episodes": max(2, learner.batch // _STEPS_AN_EPISODE)})
    evaluation = _fill(settings.eval, {"every": 100} if learner.episodes else {})
    return settings.model_copy(update={"learner": learner, "network": network, "eval": evaluation})


def with_moves(learner: LearnerSettings, profile: Profile) -> LearnerSettings:
    return learner.model_copy(update={"moves": learner.moves or _rounded(profile.moves)})


def with_format_1_entropy(learner: LearnerSettings, profile: Profile) -> LearnerSettings:
    """Format 1 stores the final entropy before it is lowered for a small game."""
    start, end = learner.entropy
    if end < start:
        end *= min(1.0, _final_entropy(profile) / LearnerSettings().entropy[1])
    return learner.model_copy(update={"entropy": (start, end)})


def _with_method(settings: Settings, game: Game, profile: Profile) -> Settings:
    """Chooses the head and the algorithm, and gives the network the facts that they need."""
    network, learner = settings.network, settings.learner
    is_large = profile.visits < _SMALL_GAME_VISITS
    is_plain = network.encoder == "none" and not (network.patterns or network.lines)
    if learner.algorithm == "td" or (is_large and _suits_afterstates(settings, game, profile)):
        network = _fill(network, {"head": "afterstate"})
    elif network.items or (profile.items and is_plain and (is_large or game.item_facts)):
        network = _fill(network, {"head": "pointer"})
    if network.values_afterstates:
        mirror = profile.afterstates.mirror if profile.afterstates else None
        network = _fill(network, {"mirror": mirror, "critic": "shared"})
        learner = _fill(learner, {"algorithm": "td"})
    if network.head == "pointer":
        network = _fill(network, {"items": profile.items, "blocks": 1, "critic": "shared"})
    if profile.hold and not network.values_afterstates:
        network = _fill(network, {"hold": profile.hold})
        if any(suits_levels(seat.action_space) for seat in game.seats):
            network = _fill(network, {"levels": _LEVELS})
    return settings.model_copy(update={"network": network, "learner": learner})


def _suits_afterstates(settings: Settings, game: Game, profile: Profile) -> bool:
    """Whether the game has dice or moving pieces, and the user has asked for nothing of PPO's."""
    found, seat = profile.afterstates, game.seats[0]
    asks_for_ppo = (
        settings.learner.model_fields_set & _ONLY_FOR_PPO
        or settings.network.critic in ("opponent", "state")
        or not settings.network.is_dense
        or settings.machine.workers
        or settings.ray.inference_actors
        or any(each.processes > 1 for each in settings.ray.learners.values())
    )
    if asks_for_ppo or found is None or found.options > _MOST_AFTERSTATES:
        return False
    board = Board.of(seat.observation_space, game.channel_axis)
    has_pieces = (
        board
        and _has_boards(game, game.channel_axis)
        and mask_size(seat.action_space) > board.cells + 1
    )
    return found.has_chance or bool(has_pieces)


def _learner(game: Game, profile: Profile) -> dict[str, Any]:
    chosen: dict[str, Any] = {
        "moves": _rounded(profile.moves),
        "entropy": (0.3, _final_entropy(profile)),
    }
    if local_game(game).max_episodes >= (
        _MANY_EPISODES if profile.is_open else _VECTORISED_EPISODES
    ):
        chosen |= {"batch": 16384, "minibatch": 2048, "epochs": 2 if profile.is_open else 1}
    if not profile.is_open:
        # With one move each, as in a matrix game, play circles fastest of all.
        cycling = min(1 if profile.moves == 1 else (profile.moves / 3) ** 2, 2 * profile.visits)
        is_long_and_small = profile.moves > 2.5 and profile.visits > 1
        chosen |= {
            "magnet": (2.0 if is_long_and_small else _rounded(min(max(cycling, 0.3), 1.0)),) * 2,
            "barrier": 0.3 if profile.visits >= _SMALL_GAME_VISITS else 0.1,
            "entropy": (0.4, _final_entropy(profile)),
            "learning_rate": (5e-3 if profile.visits > 1 else 3e-3, 5e-5),
        }
    if _is_continuous(game):
        chosen |= _CONTINUOUS
    if profile.time_limit is not None:
        chosen |= {"gamma": max(0.5, round(1 - 2 / profile.time_limit, 3)), "entropy": (0.05, 0.01)}
    return chosen


def _real_time(game: Game, profile: Profile, hold: int) -> dict[str, Any]:
    """What a move does shows within a few seconds, however long the episode is."""
    moves = _rounded(max(1.0, profile.moves / hold))
    horizon = max(2, min(_HORIZON, moves / 2)) if profile.time_limit else _HORIZON
    ticks = horizon * hold * (len(game.seats) if profile.is_in_turns else 1)
    scale = math.sqrt(max(moves / _HORIZON, 1))  # The regularisers are divided by sqrt(moves).
    return _REAL_TIME | {
        "moves": moves,
        "gamma": round(1 - 1 / ticks, 4),
        "entropy": (_rounded(0.07 * scale), _rounded(0.015 * scale)),
        "magnet": (_rounded(0.05 * scale),) * 2,
    }


def _wide_batch(settings: Settings, game: Game, profile: Profile) -> dict[str, int]:
    """A game that steps in Python reuses its steps more, and fits its batch to a budget in time."""
    batch, is_vectorised = 16384, local_game(game).max_episodes >= _MANY_EPISODES
    if settings.budget.time and not is_vectorised:
        movers = 1 if profile.is_in_turns else len(game.seats)
        step = move_seconds(settings, local_game(game), 32) * settings.network.hold / movers
        steps = settings.budget.time / step
        # Batches under 4,096 learn badly, so a run makes do with 16 updates before it takes those.
        batch = _power_of_two(min(batch, max(steps / 256, min(steps / 16, 4096), 256)))
    return {
        "batch": batch,
        "minibatch": min(batch // 4, 1024),
        "epochs": 2 if is_vectorised else 4,
    }


def _within_memory(game: Game, learner: dict[str, Any]) -> dict[str, int]:
    """A step holds its observation, and a mask and some logits for each action."""
    spaces_ = ((seat.observation_space, seat.action_space) for seat in game.seats)
    step = max(flat_size(o) * flat_dtype(o).itemsize + 10 * mask_size(a) for o, a in spaces_)
    batch = min(learner["batch"], _power_of_two(_BATCH_BYTES / max(step, 1)))
    return {"batch": batch, "minibatch": min(learner["minibatch"], max(batch // 4, 1))}


def _final_entropy(profile: Profile) -> float:
    """A noisy gradient needs entropy to keep good actions alive, and costs accuracy for it."""
    return _rounded(min(max(0.1 / max(profile.visits, 1e-9), 0.001), 0.15))


def _network(settings: Settings, game: Game, profile: Profile) -> NetworkSettings:
    network = settings.network
    if network.critic == "state" and game.state_space is None:
        raise UsageError('This game has no global state. Set network.critic = "opponent".')
    if network.critic == "auto":
        view = sum(flat_size(seat.observation_space) for seat in game.seats)
        is_cheap = network.is_dense and view <= _LARGEST_VIEW_FOR_A_CRITIC
        critic = "opponent" if is_cheap and not (profile.is_open or profile.hold) else "shared"
        network = network.model_copy(update={"critic": critic})
    is_small = profile.visits >= _SMALL_GAME_VISITS or (_is_continuous(game) and not profile.hold)
    is_plain = network.is_dense and not (network.lines or network.items)
    suits_patterns = is_plain and profile.is_open and not is_small
    has_boards = _has_boards(game, network.channel_axis or game.channel_axis)
    network = _fill(network, {"patterns": suits_patterns and has_boards})
    is_wide = network.patterns and network.head == "linear" and not settings.budget.is_below(_LONG)
    inputs = max(flat_size(s.observation_space) for s in game.seats) * (network.encoder == "none")
    outputs = max(mask_size(seat.action_space) for seat in game.seats)
    widths = (_power_of_two(_LAYER_WEIGHTS / max(size, 1)) for size in (inputs, outputs))
    hidden = [min(64 if is_small else 256 if is_wide else 128, max(width, 4)) for width in widths]
    if hidden[0] < 64 and "hidden" not in network.model_fields_set:
        remark(
            "narrow_network",
            f"An observation has {inputs:,} numbers, so the first layer is only {hidden[0]} wide. "
            'Make it smaller, or for an image set network.encoder = "resnet".',
        )
    network, is_resnet = _fill(network, {"hidden": hidden}), network.encoder == "resnet"
    if is_resnet or network.patterns:
        network = _fill(network, {"channel_axis": game.channel_axis})
    for shape in {seat.observation_space.shape or () for seat in game.seats}:
        if is_resnet and network.channel_axis is None and len(shape) == 3:
            axis = guess_channel_axis(shape)
            remark(
                "channel_axis",
                f"Observations of shape {shape} are taken to have their planes {axis}. If they do "
                "not, set network.channel_axis, and start again.",
            )
    return network


def _has_boards(game: Game, channel_axis: str | None) -> bool:
    """Of a size, and with few enough kinds of piece, for patterns to pay."""
    boards = [Board.of(seat.observation_space, channel_axis) for seat in game.seats]
    return all(
        b and min(b.height, b.width) >= 4 and b.cells <= 400 and b.kinds <= 12 for b in boards
    )


def _is_continuous(game: Game) -> bool:
    return any(isinstance(seat.action_space, spaces.Box) for seat in game.seats)


def _fill(section: S, chosen: dict[str, Any]) -> S:
    return section.model_copy(
        update={k: chosen[k] for k in chosen.keys() - section.model_fields_set}
    )


def _power_of_two(most: float) -> int:
    return 2 ** max(0, int(math.log2(most)))


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
