"""Makes the orders for actors from a league's jobs, and stores those that a commit interrupts."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np
import safetensors.numpy

from leaguectl.core.records import Job, Match
from leaguectl.networks.model_file import decode_model, encode_model
from leaguectl.store.folder import key_of
from leaguectl.training.context import TrainingContext
from leaguectl.training.overlap.actor import Order
from leaguectl.training.runner import LocalRunner


def order_for(job: Job, context: TrainingContext, runner: LocalRunner) -> Order:
    """With the learners' weights as they are now."""
    live = {}
    for name in job.players & context.settings.players.keys():
        with runner.learner(name) as learner:
            live[name] = encode_model(learner.online if name == job.player else learner.ema)
    return _order(job, live, context)


def save_orders(orders: Sequence[Order], rounds: int) -> bytes:
    """As safetensors. Frozen players' weights are left out, since the league has them."""
    jobs, files = [], {}
    for order in orders:
        jobs.append([asdict(order.job), {name: p.id for name, p in order.players.items()}])
        for name, player in order.players.items():
            if player.kind == "active":
                files[f"{order.job.number}.{name}"] = order.files[player.model_key]
    files["about"] = json.dumps({"rounds": rounds, "jobs": jobs}, sort_keys=True).encode()
    return safetensors.numpy.save({name: np.frombuffer(files[name], np.uint8) for name in files})


def load_orders(data: bytes, context: TrainingContext) -> tuple[list[Order], int]:
    """The orders, and the league's `rounds`. Raises if one of their players has left since."""
    files = {name: array.tobytes() for name, array in safetensors.numpy.load(data).items()}
    about, roster, orders = json.loads(files["about"]), context.league.state.roster, []
    for fields, ids in about["jobs"]:
        job = Job(**fields | {"matches": tuple(Match(**match) for match in fields["matches"])})
        active = job.players & context.settings.players.keys()
        if job.player not in active or any(roster[n].id != ids[n] for n in job.players):
            raise ValueError("the league's players have changed")
        live = {name: files[f"{job.number}.{name}"] for name in active}
        for name, model in live.items():
            decode_model(model, name)  # Actors trust what they are sent, so it is checked here.
        orders.append(_order(job, live, context))
    return orders, int(about["rounds"])


def _order(job: Job, live: Mapping[str, bytes], context: TrainingContext) -> Order:
    """`live` has the model file of each active player in the job."""
    players, files = {}, {}
    for name in job.players:
        players[name] = player = context.league.state.roster[name]
        if name in live:
            players[name] = replace(player, weights=key_of(live[name]))
            files[players[name].model_key] = live[name]
        else:
            context.policies.policy(player)  # Refuses what is missing, damaged or not trusted.
            if player.weights:
                files[player.weights] = context.store.weights(player.weights)
    return Order(job, players, files)
