"""The graph of an OpenSpiel game, by walking every history."""

import math
import random
from array import array
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from leaguectl.core.errors import UserCodeError
from leaguectl.core.policy import Turn
from leaguectl.core.seats import count_sides
from leaguectl.games.adapters.openspiel import (
    CHANCE,
    NO_ACTION,
    SIMULTANEOUS,
    TERMINAL,
    OpenSpielGame,
    as_masks,
)
from leaguectl.games.tree.graph import NOBODY, Graph, PlayableGraph

SAMPLE = 256
"""The states of each depth from which a game's size is estimated."""
MAX_NUMBERS = 2**26
"""The most numbers that the distinct observations and their masks may hold."""

_Views = dict[tuple[bytes, tuple[int, ...]], int]
"""A row for each distinct tensor with its legal actions."""


def openspiel_graph(game: OpenSpielGame, max_nodes: int) -> Graph | None:
    """None if the game is too large, has teams, or hides its chance moves."""
    if len(game.seats) != count_sides(game.seats) or game.hides_chance:
        return None
    try:
        root = game.spiel.new_initial_state()
        return None if _looks_larger(root, 1.5 * max_nodes) else _Walk(game).run(root, max_nodes)
    except RuntimeError as error:
        raise UserCodeError.wrap(game.name, error) from error


def _looks_larger(root: Any, limit: float) -> bool:
    """Estimates each depth's width as the last one's times the mean branching of a sample.

    This is stochastic enumeration (Rubinstein 2013), with a fixed seed so that the answer never
    varies. Independent playouts would miss the few long lines that make up most of some trees.
    """
    rng = random.Random(0)
    states, width, total = [root], 1.0, 1.0
    while total <= limit:
        options = [_options(state) for state in states]
        counts = [math.prod(map(len, choices)) for choices in options]
        if not any(counts):
            return False
        width *= sum(counts) / len(counts)
        total += width
        picks = rng.choices(range(len(states)), counts, k=SAMPLE)
        states = [_child(states[i], [rng.choice(legal) for legal in options[i]]) for i in picks]
    return True


def _options(state: Any) -> list[list[int]]:
    """The legal actions of each who moves now: chance, one seat or all."""
    if state.current_player() == SIMULTANEOUS:
        return [state.legal_actions(seat) or [NO_ACTION] for seat in range(state.num_players())]
    return [state.legal_actions()]


def _child(state: Any, actions: Sequence[int]) -> Any:
    if len(actions) == 1:
        return state.child(actions[0])
    child = state.clone()
    child.apply_actions(actions)
    return child


class _Walk:
    """A depth-first walk. Nodes are numbered as they are visited, and edge k leads to node k + 1.

    An information set is named by the seat's last one, the action that it took there, and what it
    knows now. So the responder has perfect recall, whatever the policy's tensor leaves out.
    """

    def __init__(self, game: OpenSpielGame) -> None:
        self._game = game
        self._has_strings = game.kind.provides_information_state_string
        self._is_open = game.perfect_information
        self._shape = game.seats[0].observation_space.shape or ()
        self._width = game.spiel.num_distinct_actions()
        self._seats = range(len(game.seats))
        self._views: list[_Views] = [{} for _ in self._seats]
        self._waiting_views: list[_Views] | None = [{} for _ in self._seats]
        """None once they are too many. The graph can then be measured, but not played."""
        self._infosets: dict[Hashable, int] = {}
        self._nodes = array("q")  # parent, action, owner, row, infoset, each seat's waiting row
        self._numbers = array("d")  # the chance of the edge in, and each seat's return

    def run(self, root: Any, max_nodes: int) -> Graph | None:
        max_views = MAX_NUMBERS // (math.prod(self._shape) + self._width)
        stack: list[Any] = [(root, (), (None,) * len(self._seats), 0, 0, 1.0)]
        for node in range(max_nodes):
            stack += self._visit(node, *stack.pop())
            if sum(map(len, self._views)) > max_views:
                break
            if sum(map(len, self._waiting_views or ())) > max_views:
                self._waiting_views = None
            if not stack:
                return self._graph()
        return None

    def _visit(
        self,
        node: int,
        state: Any,
        chosen: tuple[int, ...],
        memories: tuple[Hashable, ...],
        parent: int,
        action: int,
        chance: float,
    ) -> list[Any]:
        """Records a node and returns its children. `chosen` is a simultaneous move so far."""
        seat = mover = state.current_player()
        zeros = (0,) * len(memories)
        if mover == SIMULTANEOUS:
            while len(chosen) < len(memories) and not state.legal_actions(len(chosen)):
                chosen = (*chosen, NO_ACTION)
            if (seat := len(chosen)) == len(memories):
                state = _child(state, chosen)
                return self._visit(node, state, (), memories, parent, action, chance)
        is_paid = mover == TERMINAL or (self._game.pays_early and mover != CHANCE)
        self._numbers.extend((chance, *(state.returns() if is_paid else zeros)))
        if mover in (TERMINAL, CHANCE):
            self._nodes.extend((parent, action, NOBODY, 0, 0, *zeros))
            outcomes = state.chance_outcomes() if mover == CHANCE else ()
            return [(state.child(a), (), memories, node, a, p) for a, p in outcomes]

        legal = tuple(state.legal_actions(seat))
        row, waiting_rows = self._row(self._views, state, seat, legal), list(zeros)
        for other in self._seats:
            if self._waiting_views and other != seat:
                theirs = tuple(state.legal_actions(other)) if mover == SIMULTANEOUS else ()
                waiting_rows[other] = self._row(self._waiting_views, state, other, theirs)
        name = (seat, memories[seat], row, self._knowledge(state, seat))
        infoset = self._infosets.setdefault(name, len(self._infosets))
        self._nodes.extend((parent, action, seat, row, infoset, *waiting_rows))
        children = []
        for a in legal:
            later = (*memories[:seat], (infoset, a), *memories[seat + 1 :])
            child = (state, (*chosen, a)) if mover == SIMULTANEOUS else (state.child(a), ())
            children.append((*child, later, node, a, 1.0))
        return children

    def _row(self, views: Sequence[_Views], state: Any, seat: int, legal: tuple[int, ...]) -> int:
        view = self._game.tensor(state, seat), legal
        return views[seat].setdefault(view, len(views[seat]))

    def _knowledge(self, state: Any, seat: int) -> str:
        """What the rules let the seat know, beyond the tensors that it has seen."""
        if self._has_strings:
            return state.information_state_string(seat)
        return state.history_str() if self._is_open else ""

    def _graph(self) -> Graph:
        nodes = np.reshape(self._nodes, (-1, 5 + len(self._seats)))
        parents, actions, owners, rows, infosets = nodes[:, :5].T.copy()
        numbers = np.reshape(self._numbers, (-1, 1 + len(self._seats)))
        extras = self._waiting_views or [{} for _ in self._seats]
        views = tuple(map(self._turn, self._seats, extras))
        counts = [len(own) for own in self._views]
        turns = tuple(
            Turn(view.seat, view.observations[:count], np.asarray(view.masks)[:count])
            for view, count in zip(views, counts, strict=True)
        )
        graph = Graph(
            turns=turns,
            owners=owners,
            rows=rows,
            infosets=infosets,
            returns=np.where((owners == NOBODY)[:, None], numbers[:, 1:], 0),
            parents=parents[1:],
            children=np.arange(1, len(owners)),
            actions=actions[1:],
            chances=numbers[1:, 0].copy(),
        )
        if self._waiting_views is None:
            return graph
        sights = np.where(owners[:, None] == self._seats, rows[:, None], nodes[:, 5:] + counts)
        sights[owners == NOBODY] = 0
        return PlayableGraph(
            **vars(graph), views=views, sights=sights, earned=numbers[:, 1:].copy()
        )

    def _turn(self, seat: int, extras: _Views) -> Turn:
        views = [*self._views[seat], *extras]
        tensors = np.frombuffer(bytearray().join(tensor for tensor, _ in views), np.float32)
        masks = as_masks([legal for _, legal in views], self._width)
        return Turn(seat, tensors.reshape(-1, *self._shape), masks)
