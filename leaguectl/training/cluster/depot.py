"""The driver's side of the object store: frozen weights and users' files, ready to be fetched."""

from dataclasses import replace
from functools import partial

import ray
from ray import ObjectRef

from leaguectl.core.shelf import Shelf
from leaguectl.league.roster import Player
from leaguectl.policies.model_file import decode_model
from leaguectl.training.cluster import shipping
from leaguectl.training.cluster.cargo import Weights
from leaguectl.training.cluster.rollout import Part
from leaguectl.training.setup import Venue


def known_sources(venue: Venue) -> set[str]:
    """What the league names at the start that may be code."""
    settings = venue.settings
    bots = (p.source for p in venue.league.ledger.roster if p.source and p.weights is None)
    return {settings.game.name, settings.network.encoder, *bots}


class Depot:
    """`shipped` are the sources in the runtime environment. Other code goes with its player."""

    def __init__(self, venue: Venue, shipped: set[str]) -> None:
        self._venue, self._shipped = venue, shipped
        megabytes = venue.settings.machine.cache_megabytes
        self._weights: Shelf[Weights] = Shelf.of_megabytes(megabytes, lambda weights: weights.size)
        self._late: dict[str, ObjectRef | None] = {}

    def part(self, player: Player) -> Part:
        """A frozen player."""
        if player.weights is None and player.source is not None:
            self._venue.policies.policy(player)  # Refuses a bot that is missing or not trusted.
            return Part(player, code=self._code(player.source))
        encoder = self._venue.policies.model(player).settings.encoder  # Checks its trust.
        key = player.model_key
        return Part(player, self._weights.get(key, partial(self._publish, key, encoder)))

    def teacher(self, player: str) -> Weights | None:
        if (source := self._venue.settings.learner_of(player).teacher) is None:
            return None
        key = self._venue.saved.teachers[source]
        encoder = decode_model(self._venue.store.weights(key), source).settings.encoder
        return self._publish(key, encoder)

    def _publish(self, key: str, encoder: str) -> Weights:
        weights = Weights.publish(self._venue.store.weights(key))
        return replace(weights, code=self._code(encoder))

    def _code(self, source: str) -> ObjectRef | None:
        """A folder is read again for each new source, which may be a new file in it."""
        if source not in self._late:
            bundle = shipping.gather({source} - self._shipped, self._venue.settings.ray.include)
            self._late[source] = ray.put(bundle) if bundle else None
        return self._late[source]
