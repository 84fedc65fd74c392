"""Makes the orders for actors from a league's jobs, and stores those that a commit interrupts."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np
import safetensors.numpy

from leaguectl.core.records import Job, Match
from leaguectl.league.roster import Player
from leaguectl.networks.model_file import encode_model
from leaguectl.store.folder import key_of
from leaguectl.training.context import TrainingContext
from leaguectl.training.overlap.actor import Order
from leaguectl.training.runner import LocalRunner


def order_for(job: Job, context: TrainingContext, runner: LocalRunner) -> Order:
    """With the learners' weights as they are now."""
    players, files = {}, {}
    for name in dict.fromkeys([job.player, *(match.opponent for match in job.matches)]):
        players[name] = player = context.league.state.roster[name]
        if player.kind == "active":
            with runner.learner(name) as learner:
                data = encode_model(learner.online if name == job.player else learner.ema)
            players[name], files[key] = replace(player, weights=(key := key_of(data))), data
    return _with_frozen_weights(job, players, files, context)


def save_orders(orders: Sequence[Order], rounds: int) -> bytes:
    """As safetensors. Frozen players' weights are left out, since the league has them."""
    about, arrays = [], {}
    for order in orders:
        about.append([asdict(order.job), [asdict(player) for player in order.players.values()]])
        active = (player.model_key for player in order.players.values() if player.kind == "active")
        arrays |= {key: np.frombuffer(order.files[key], np.uint8) for key in active}
    text = json.dumps({"rounds": rounds, "orders": about})
    return safetensors.numpy.save(arrays | {"about": np.frombuffer(text.encode(), np.uint8)})


def load_orders(data: bytes, context: TrainingContext) -> tuple[list[Order], int] | None:
    """The orders and the league's `rounds`. None if one of their players has left since."""
    files = {key: array.tobytes() for key, array in safetensors.numpy.load(data).items()}
    about, roster, orders = json.loads(files.pop("about")), context.league.state.roster, []
    for job, seated in about["orders"]:
        players = {fields["name"]: Player(**fields) for fields in seated}
        if not all(_is_same(then, roster[then.id]) for then in players.values()):
            return None
        job = Job(**job | {"matches": tuple(Match(**match) for match in job["matches"])})
        orders.append(_with_frozen_weights(job, players, files, context))
    return orders, int(about["rounds"])


def _is_same(then: Player, now: Player) -> bool:
    if (then.name, then.kind, then.source) != (now.name, now.kind, now.source):
        return False
    return then.kind == "active" or (then.weights, then.matchable) == (now.weights, now.matchable)


def _with_frozen_weights(
    job: Job, players: dict[str, Player], files: Mapping[str, bytes], context: TrainingContext
) -> Order:
    frozen = [context.league.state.roster[p.id] for p in players.values() if p.kind != "active"]
    for player in frozen:
        context.policies.policy(player)  # Refuses what is missing, damaged or not trusted.
    stored = {p.weights: context.store.weights(p.weights) for p in frozen if p.weights}
    return Order(job, players, {**files, **stored})
