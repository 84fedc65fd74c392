"""A small OpenSpiel game, played from its walked tree: the same episodes, by array look-ups."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from leaguectl.core.game import Game, GameWrapper, Step
from leaguectl.games.adapters.openspiel import NO_ACTION, OpenSpielGame
from leaguectl.games.chance import uniforms
from leaguectl.games.tree.graph import NOBODY, PlayableGraph


class TreeGame(GameWrapper):
    """Each edge owns a stretch of the number line, within [parent, parent + 1).

    A chance move's is as long as its probability, and an action's starts at action / actions. So
    one sorted search takes a whole batch of episodes to their next nodes.
    """

    inner: OpenSpielGame

    def __init__(self, inner: OpenSpielGame, graph: PlayableGraph) -> None:
        super().__init__(inner)
        self.graph, self.max_episodes = graph, Game.max_episodes
        self._observations = [view.observations for view in graph.views]
        self._masks = [np.asarray(view.masks) for view in graph.views]
        self._width = self._masks[0].shape[1]
        self._ended = np.bincount(graph.parents, minlength=len(graph.owners)) == 0
        self._is_chance = (graph.owners == NOBODY) & ~self._ended
        can_move = [masks.any(1).take(graph.sights[:, s]) for s, masks in enumerate(self._masks)]
        self._acting = np.column_stack(can_move) & (graph.owners != NOBODY)[:, None]

        order = np.lexsort((-graph.children, graph.parents))  # As OpenSpiel lists them.
        parents, chances = graph.parents[order], graph.chances[order]
        before = np.cumsum(chances) - chances
        before -= before[parents.searchsorted(parents)]
        offsets = np.where(self._is_chance[parents], before, graph.actions[order] / self._width)
        self._starts, self._children = parents + offsets, graph.children[order]
        self.reset(np.zeros(0, np.int64))

    def reset(self, seeds: np.ndarray) -> None:
        self._seeds = seeds.copy()
        self._nodes, self._draws = np.zeros((2, len(seeds)), np.int64)
        self._returns = np.zeros((len(seeds), len(self.seats)))
        self._play_chance()

    def acting(self) -> np.ndarray:
        return self._acting.take(self._nodes, axis=0)

    def observe(self, seat: int, episodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = self.graph.sights[self._nodes.take(episodes), seat]
        return self._observations[seat].take(rows, axis=0), self._masks[seat].take(rows, axis=0)

    def step(self, actions: Sequence[np.ndarray]) -> Step:
        for seat, acts in enumerate(self.acting().T):
            episodes = np.flatnonzero(acts)
            self._advance(episodes, (actions[seat].take(episodes) + 0.5) / self._width)
        self._play_chance()
        before, self._returns = self._returns, self.graph.earned.take(self._nodes, axis=0)
        return Step((self._returns - before).astype(np.float32), self._ended.take(self._nodes))

    def copy(self, episodes: np.ndarray, seeds: np.ndarray) -> Game | None:
        """In OpenSpiel's own states, which its own search needs."""
        if self.inner.kind.dynamics != self.inner.kind.Dynamics.SEQUENTIAL:
            return None
        return self.inner.at(list(map(self._state, self._nodes[episodes].tolist())), seeds)

    def redraw(self, seat: int, episodes: np.ndarray, seeds: np.ndarray) -> Game | None:
        twin = self.copy(episodes, seeds)
        return twin and twin.redraw(seat, np.arange(len(episodes)), seeds)

    def native(self, episode: int) -> Any:
        return self._state(int(self._nodes[episode]))

    def _forward_episode(self, method: str, episode: int, *arguments: Any) -> Any:
        """The inner game holds no episodes, so the protocol's defaults answer."""
        return getattr(Game, method)(self, episode, *arguments)

    def _state(self, node: int) -> Any:
        """Edge k leads to node k + 1. The edges of a simultaneous move come seat by seat."""
        path, state = [], self.inner.spiel.new_initial_state()
        while node:
            path.append(self.graph.actions[node - 1])
            node = self.graph.parents[node - 1]
        while path:
            if state.is_simultaneous_node():
                legal = map(state.legal_actions, range(len(self.seats)))
                state.apply_actions([path.pop() if any_ else NO_ACTION for any_ in legal])
            else:
                state.apply_action(path.pop())
        return state

    def _play_chance(self) -> None:
        while len(episodes := np.flatnonzero(self._is_chance.take(self._nodes))):
            self._advance(episodes, uniforms(self._seeds[episodes], self._draws[episodes]))
            self._draws[episodes] += 1

    def _advance(self, episodes: np.ndarray, offsets: np.ndarray) -> None:
        nodes = self._nodes.take(episodes)
        points = np.minimum(nodes + offsets, np.nextafter(nodes + 1.0, 0))
        self._nodes[episodes] = self._children.take(self._starts.searchsorted(points, "right") - 1)
