"""Frozen players as policies, with a bound on the weights held in memory."""

from collections import OrderedDict
from collections.abc import Callable

from leaguectl.core.errors import UsageError
from leaguectl.core.game import Game
from leaguectl.core.policy import Policy
from leaguectl.core.trust import check_trust
from leaguectl.games.uniform import Uniform
from leaguectl.league.roster import Player
from leaguectl.policies.bots import load_bot
from leaguectl.policies.model import Model
from leaguectl.policies.model_file import decode_model
from leaguectl.policies.neural import NeuralPolicy

_MODULE_OVERHEAD = 64_000  # bytes of Python objects around a model's tensors


class PolicyCache:
    """`fetch` gives the model file for a key. The models used longest ago are dropped first."""

    def __init__(
        self,
        game: Game,
        fetch: Callable[[str], bytes],
        megabytes: float = 32,
        device: str = "cpu",
        trust: bool = False,
    ) -> None:
        self._game, self._fetch, self._device, self._trust = game, fetch, device, trust
        self._room = megabytes * 1e6
        self._models: OrderedDict[str, tuple[Model, int]] = OrderedDict()
        self._scripted: dict[str, Policy | None] = {"uniform": Uniform(game.seats)}

    def policy(self, player: Player, temperature: float = 1.0) -> Policy:
        if player.weights is None and player.source is not None:
            return self._script(player.name, player.source)
        return NeuralPolicy(self.model(player), temperature)

    def model(self, player: Player) -> Model:
        if (key := player.model_key) not in self._models:
            data = self._fetch(key)
            model = decode_model(data, f"The model of {player.name}", self._trust).to(self._device)
            self._models[key] = model, len(data) + _MODULE_OVERHEAD
            self._room -= self._models[key][1]
            while self._room < 0 and len(self._models) > 1:
                self._room += self._models.popitem(last=False)[1][1]
        self._models.move_to_end(key)
        return self._models[key][0]

    def _script(self, name: str, source: str) -> Policy:
        if source not in self._scripted:
            check_trust([source], self._trust)
            self._scripted[source] = (
                self._game.fixed_policy()
                if source == "fixed"
                else load_bot(source, name, self._game.seats)
            )
        if (policy := self._scripted[source]) is None:
            raise UsageError("This game has no fixed policy. Name a bot with game.fixed.")
        return policy
