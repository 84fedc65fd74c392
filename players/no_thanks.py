"""No Thanks, a card game by Thorsten Gimmler for three to seven who each play for themselves.

    leaguectl train players/no_thanks.py:env --set game.args.players=4

The cards are 3 to 35, less nine that are put away unseen. One is turned up. In turn, each player
pays a chip onto it to pass, or takes it with its chips and turns up the next. A card costs its
number in points, unless its owner also has the one just below. A chip takes a point off. When the
cards run out, the fewest points win.
"""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

LOWEST, CARDS, PUT_AWAY, CHIPS = 3, 33, 9, 11
TAKE, PASS = 0, 1


class NoThanks(AECEnv):
    def __init__(self, players=3, render_mode=None):
        self.metadata = {"name": "no_thanks", "render_modes": ["ansi"]}
        self.render_mode = render_mode
        # Names that differ only in a number show no teams, so each seat plays for itself.
        self.possible_agents = [f"player_{seat}" for seat in range(players)]
        self._actions = spaces.Discrete(2)
        self._observations = spaces.Dict(
            observation=spaces.Box(-np.inf, np.inf, (4 + 2 * players,), np.float32),
            action_mask=spaces.Box(0, 1, (2,), np.int8),
        )

    def observation_space(self, agent):
        return self._observations

    def action_space(self, agent):
        return self._actions

    def reset(self, seed=None, options=None):
        self.deck = (LOWEST + np.random.default_rng(seed).permutation(CARDS)[PUT_AWAY:]).tolist()
        self.card, self.pot = self.deck.pop(), 0
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[0]
        self.hands = {agent: set() for agent in self.agents}
        self.chips = dict.fromkeys(self.agents, CHIPS)
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        """The offer, then each player from this one on. Only one's own chips can be seen."""
        seen = [self.card, self.pot, len(self.deck), self.chips[agent]]
        for each in self._from(agent):
            seen += [self._cost(each), len(self.hands[each])]
        return {
            "observation": np.array(seen, np.float32),
            "action_mask": np.array([True, self.chips[agent] > 0], np.int8),
        }

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            return self._was_dead_step(action)
        if action == PASS:
            points, self.pot = 1, self.pot + 1
            self.chips[mover] -= 1
            self.agent_selection = self._from(mover)[1]
        else:  # Whoever takes a card moves again.
            points = self._cost(mover) - self.pot
            self.hands[mover].add(self.card)
            self.chips[mover] += self.pot
            self.terminations = dict.fromkeys(self.agents, not self.deck)
            self.card, self.pot = self.deck.pop() if self.deck else 0, 0
        # What costs one player helps the rest. The returns decide the places, unless each agent
        # finishes with an info["place"].
        self.rewards = dict.fromkeys(self.agents, points / (len(self.agents) - 1))
        self.rewards[mover] = -points
        self._cumulative_rewards[mover] = 0
        self._accumulate_rewards()

    def render(self):
        """What `leaguectl play` shows."""
        hands = [f"{agent} has {sorted(hand)}" for agent, hand in self.hands.items()]
        if not self.card:
            return "\n".join(hands)
        mine = self.chips[self.agent_selection]
        offer = f"Card {self.card} with {self.pot} chips. You have {mine}. 0 takes, 1 passes."
        return "\n".join([*hands, offer])

    def close(self):
        pass

    def _cost(self, agent):
        """The points that the card on offer would add to this agent's."""
        hand, card = self.hands[agent], self.card
        return card * (card - 1 not in hand) - (card + 1) * (card + 1 in hand)

    def _from(self, agent):
        seat = self.possible_agents.index(agent)
        return self.possible_agents[seat:] + self.possible_agents[:seat]


def env(players=3, render_mode=None):
    return NoThanks(players, render_mode)
