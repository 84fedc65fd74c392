"""Little Whist, a small card game to copy, as a PettingZoo AEC environment.

    leaguectl train players/whist.py:env --set game.fixed=players/whist.py:act

Two players get 7 cards each from a deck of 4 suits and 7 ranks. One more is turned up, and its suit
is trumps. A player must follow the suit that was led, if they can. The higher card of that suit
takes the trick unless it is trumped, and its player leads next. Each trick wins a point.

The observation is a row of 28 numbers for each thing that can be true of a card, and action n plays
card n. That is all that leaguectl needs to give every card a token: see docs/networks.md.
"""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

SUITS, RANKS, HAND = 4, 7, 7
CARDS = SUITS * RANKS
"""Card n is of suit n // RANKS, and of rank n % RANKS."""
SUIT, RANK = np.divmod(np.arange(CARDS), RANKS)
IN_HAND, TURNED_UP, LED, GONE = range(4)


class Whist(AECEnv):
    def __init__(self, render_mode=None):
        self.render_mode, self.possible_agents = render_mode, ["north", "south"]
        self.metadata = {
            "name": "whist",
            "render_modes": ["ansi"],
            "perfect_information": False,
            "item_facts": {"suits": SUITS, "order": "suit"},
        }
        self._actions = spaces.Discrete(CARDS)
        self._observations = spaces.Dict(
            observation=spaces.Box(0, 1, (4, CARDS), np.int8),
            action_mask=spaces.Box(0, 1, (CARDS,), np.int8),
        )

    def observation_space(self, agent):
        return self._observations

    def action_space(self, agent):
        return self._actions

    def reset(self, seed=None, options=None):
        deck = np.random.default_rng(seed).permutation(CARDS).tolist()
        self.hands = {"north": deck[:HAND], "south": deck[HAND : 2 * HAND]}
        self.turned_up, self.led, self.gone = deck[-1], None, []
        self.agents = list(self.possible_agents)
        self.agent_selection = "north"
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        planes = np.zeros((4, CARDS), np.int8)
        planes[IN_HAND, self.hands[agent]] = planes[GONE, self.gone] = 1
        planes[TURNED_UP, self.turned_up] = 1
        legal = planes[IN_HAND].copy()
        if self.led is not None:
            planes[LED, self.led] = 1
            following = legal * np.equal(SUIT, SUIT[self.led])
            legal = following if following.any() else legal
        return {"observation": planes, "action_mask": legal}

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            return self._was_dead_step(action)
        other = "south" if mover == "north" else "north"
        self.hands[mover].remove(action)
        self._cumulative_rewards[mover], point = 0, 0
        if self.led is None:
            self.led = action
        else:
            point = 1 if beats(action, self.led, self.turned_up) else -1
            self.gone, self.led = [*self.gone, self.led, action], None
        self.rewards = {mover: point, other: -point}
        self.terminations = dict.fromkeys(self.agents, len(self.gone) == 2 * HAND)
        self._accumulate_rewards()
        self.agent_selection = mover if point > 0 else other

    def redraw(self, agent, rng):
        """Deals the other hand afresh from the unseen cards, so that `agent` can search."""
        other = "south" if agent == "north" else "north"
        seen = {*self.hands[agent], *self.gone, self.led, self.turned_up}
        unseen = [card for card in range(CARDS) if card not in seen]
        self.hands[other] = rng.permutation(unseen)[: len(self.hands[other])].tolist()

    def render(self):
        """What `leaguectl play` shows: only what the player to move may see."""
        hand = " ".join(f"{card}={name(card)}" for card in sorted(self.hands[self.agent_selection]))
        led = "your lead" if self.led is None else f"{name(self.led)} was led"
        return f"{name(self.turned_up)} is turned up; {led}\n{hand}"

    def close(self):
        pass


def beats(card, led, turned_up):
    return RANK[card] > RANK[led] if SUIT[card] == SUIT[led] else SUIT[card] == SUIT[turned_up]


def name(card):
    return "89TJQKA"[RANK[card]] + "cdhs"[SUIT[card]]


def env(render_mode=None):
    return Whist(render_mode)


def act(observation, mask):
    """A bot. It leads its highest card, and takes a trick as cheaply as it can."""
    turned_up, legal = observation[TURNED_UP].argmax(), np.flatnonzero(mask)
    legal = sorted(legal, key=lambda card: (SUIT[card] == SUIT[turned_up], RANK[card]))
    if not observation[LED].any():
        return max(legal, key=lambda card: RANK[card])
    led = observation[LED].argmax()
    return next((card for card in legal if beats(card, led, turned_up)), legal[0])
