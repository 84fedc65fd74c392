"""The driver's side of the object store: frozen weights and users' files, ready to be fetched."""

from dataclasses import replace
from functools import partial

import ray
from ray import ObjectRef

from leaguectl.core.lru_cache import LRUCache
from leaguectl.distributed import code_upload
from leaguectl.distributed.object_store import Weights
from leaguectl.distributed.rollout_actor import PolicySpec
from leaguectl.league.roster import Player
from leaguectl.networks.model_file import decode_model
from leaguectl.training.context import TrainingContext


def known_sources(context: TrainingContext) -> set[str]:
    """What the league names at the start that may be code."""
    settings = context.settings
    bots = (p.source for p in context.league.state.roster if p.source and p.weights is None)
    return {settings.game.name, settings.network.encoder, *bots}


class WeightPublisher:
    """Puts frozen players' weights in the object store, once each.

    `uploaded` are the sources in the runtime environment. Other code goes with its player.
    """

    def __init__(self, context: TrainingContext, uploaded: set[str]) -> None:
        self._context, self._uploaded = context, uploaded
        megabytes = context.settings.machine.cache_megabytes
        self._weights: LRUCache[Weights] = LRUCache.of_megabytes(
            megabytes, lambda weights: weights.size
        )
        self._late: dict[str, ObjectRef | None] = {}

    def policy_spec(self, player: Player) -> PolicySpec:
        """A frozen player."""
        if player.weights is None and player.source is not None:
            self._context.policies.policy(player)  # Refuses a bot that is missing or not trusted.
            return PolicySpec(player, code=self._code(player.source))
        encoder = self._context.policies.model(player).settings.encoder  # Checks its trust.
        key = player.model_key
        return PolicySpec(player, self._weights.get(key, partial(self._publish, key, encoder)))

    def teacher(self, player: str) -> Weights | None:
        if (source := self._context.settings.learner_of(player).teacher) is None:
            return None
        key = self._context.checkpoint.teachers[source]
        encoder = decode_model(self._context.store.weights(key), source).settings.encoder
        return self._publish(key, encoder)

    def _publish(self, key: str, encoder: str) -> Weights:
        weights = Weights.publish(self._context.store.weights(key))
        return replace(weights, code=self._code(encoder))

    def _code(self, source: str) -> ObjectRef | None:
        """A folder is read again for each new source, which may be a new file in it."""
        if source not in self._late:
            bundle = code_upload.gather(
                {source} - self._uploaded, self._context.settings.ray.include
            )
            self._late[source] = ray.put(bundle) if bundle else None
        return self._late[source]
