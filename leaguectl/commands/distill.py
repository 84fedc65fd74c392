"""`distill`: a small network learns to play like a large one, or like a slow bot."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import torch

from leaguectl.commands.record import Demonstrator
from leaguectl.config.layers import resolve
from leaguectl.config.parsing import Layer
from leaguectl.config.settings import Budget, NetworkSettings
from leaguectl.core.errors import UsageError
from leaguectl.core.game import Game
from leaguectl.core.planner import Planner
from leaguectl.core.policy import Policy, PolicyWrapper, Turn
from leaguectl.games.uniform import Uniform
from leaguectl.league.state import Counters
from leaguectl.learning.examples import ExampleBatch, make_examples
from leaguectl.learning.imitation import LEARNING_RATE, Imitator
from leaguectl.matches.summary import MatchResult, play_match
from leaguectl.networks.model import Model
from leaguectl.networks.model_file import encode_model
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.recorder import TeacherLogits
from leaguectl.search.afterstates import AfterstatePolicy
from leaguectl.session.open_league import OpenLeague, probabilities_of
from leaguectl.store.outputs import check_model_output, write_atomically
from leaguectl.training.budget import next_slice, spent

_STUDENT = "@student"  # No player can have this name.
_TIMED_JOB_SECONDS = 0.25
_KEPT, _REVIEWED = 16, 3
"""Batches held in memory, and those of them that are gone over again after each new one."""


@dataclass(frozen=True)
class Distillation:
    teacher: str
    model: str
    hidden: list[int]
    parameters: int
    teacher_parameters: int | None
    steps: int
    agreement: float | None
    """On fresh episodes: how often the student's likeliest move is the teacher's."""
    score: float
    match: MatchResult
    """The student against the teacher."""
    speed_up: float
    """The teacher's time for a move over the student's, in batches as in training."""


def distill(
    league: OpenLeague,
    player: str,
    output: Path,
    layers: Sequence[Layer],
    budget: Budget,
    games: int | None,
    seed: int,
    notify: Callable[[str], None],
) -> Distillation:
    """The teacher plays itself, `uniform` and the student, which learns from the teacher's moves.

    `layers` change the student's network from its default, a quarter as wide as the teacher's.
    """
    check_model_output(output)
    teacher, name = league.policy(player), league.state.find(player).name
    large = teacher.model if isinstance(teacher, NeuralPolicy | AfterstatePolicy) else None
    small = _student_of(large.settings if large else league.settings.network)
    network = resolve(layers, league.settings.model_copy(update={"network": small})).network
    if large and network.levels != large.settings.levels:
        raise UsageError("A student has the network.levels of its teacher. Leave that setting out.")
    imitator = Imitator(Model(league.game.seats, network, seed).to(league.device))
    rng = np.random.default_rng(seed)
    model, student = imitator.model, NeuralPolicy(imitator.model)
    opponents = {name: teacher, "uniform": Uniform(league.game.seats), _STUDENT: student}
    demonstrator = Demonstrator(league, (name, teacher), opponents, rng, _teacher_logits(teacher))

    notify(f"Teaching a network of {network.hidden} to play like {name}.")
    used = _teach(imitator, demonstrator, budget, rng)
    write_atomically(output, encode_model(model))
    # A teacher that was slow to learn from is as slow to measure, so the samples follow suit.
    sample, games = used.steps / 8, games or int(np.clip(used.games / 4, 20, 1000))
    metrics = imitator.evaluate([make_examples(model, demonstrator.play(moves=sample).moves)])
    match = play_match(league, (_STUDENT, student), (name, teacher), games, seed)
    slow, fast = (_seconds_a_move(league, policy, seed) for policy in (teacher, student))
    return Distillation(
        teacher=name,
        model=str(output),
        hidden=network.hidden,
        parameters=_parameters(model),
        teacher_parameters=_parameters(large) if large else None,
        steps=used.steps,
        agreement=metrics.agreement if metrics else None,
        score=match.score,
        match=match,
        speed_up=slow / fast,
    )


def _teach(
    imitator: Imitator, demonstrator: Demonstrator, budget: Budget, rng: np.random.Generator
) -> Counters:
    """Learns from new episodes until the budget is spent. Its steps are the teacher's moves."""
    used, start = Counters(), perf_counter()
    batches: deque[ExampleBatch] = deque(maxlen=_KEPT)
    while (progress := spent(budget, used)) < 1:
        recorder = demonstrator.play(moves=next_slice(budget, used))
        batches.append(make_examples(imitator.model, recorder.moves))
        imitator.fit_normaliser(batches[-1])
        rate = LEARNING_RATE * (1 - progress)
        for index in (-1, *rng.integers(len(batches), size=_REVIEWED)):
            imitator.learn(batches[index], (rate, rate), rng)
        used.steps += max(1, sum(map(len, batches[-1].values())))
        used.games, used.seconds = used.games + len(recorder.returns), perf_counter() - start
    return used


def _teacher_logits(teacher: Policy) -> TeacherLogits | None:
    """A teacher's whole distribution says more than one move drawn from it. A bot shows none."""
    if isinstance(teacher, NeuralPolicy):

        def parameters(turn: Turn) -> np.ndarray:
            logits = torch.from_numpy(teacher.forward(turn).outputs.logits)
            masks = None if turn.masks is None else torch.from_numpy(turn.masks)
            return teacher.model.distribution(turn.seat).parameters(logits, masks).numpy()

        return parameters
    if isinstance(teacher, Uniform) or (probabilities := probabilities_of(teacher)) is None:
        return None

    def logarithms(turn: Turn) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(probabilities(turn)).clip(min=-1e4).astype(np.float32)

    return logarithms


class _Timed(PolicyWrapper, Planner):
    """Plays as `policy` does, whether or not that searches, and adds up the time that it takes."""

    def __init__(self, policy: Any) -> None:
        super().__init__(policy)
        self._policy, self.seconds = policy, 0.0
        self.is_planner, self.is_seat_blind = policy.is_planner, policy.is_seat_blind

    def act(self, turn: Turn, rng: np.random.Generator) -> Any:
        return self._time(self._policy.act, turn, rng)

    def plan(self, game: Game, turn: Turn, rng: np.random.Generator) -> np.ndarray:
        return self._time(self._policy.plan, game, turn, rng)

    def _time(self, method: Callable[..., Any], *arguments: Any) -> Any:
        start = perf_counter()
        result = method(*arguments)
        self.seconds += perf_counter() - start
        return result


def _seconds_a_move(league: OpenLeague, policy: Policy, seed: int) -> float:
    """Inside the policy alone: the best of a few jobs against `uniform`."""
    timed, rivals = _Timed(policy), {"uniform": Uniform(league.game.seats)}
    demonstrator = Demonstrator(league, (_STUDENT, timed), rivals, np.random.default_rng(seed))
    best, size = np.inf, 0.0
    for _ in range(6):
        timed.seconds, start = 0.0, perf_counter()
        if moves := sum(len(some.actions) for some in demonstrator.play(moves=size).moves):
            best = min(best, timed.seconds / moves)
            size = moves * _TIMED_JOB_SECONDS / (perf_counter() - start)
    return best


def _student_of(network: NetworkSettings) -> NetworkSettings:
    """A quarter as wide. To play without looking ahead, it needs all of its teacher's width."""
    if network.values_afterstates:
        return network.model_copy(update={"head": "linear", "mirror": None})

    def quarter(width: int, least: int = 8) -> int:
        return min(width, max(least, width // 4))

    channels = quarter(network.channels, 16 if network.items else 8)
    return network.model_copy(
        update={"hidden": list(map(quarter, network.hidden)), "channels": channels}
    )


def _parameters(model: Model) -> int:
    return sum(parameter.numel() for parameter in model.parameters())
