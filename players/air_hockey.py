"""Air hockey, a real-time game with continuous actions, and a bot that plays it.

    leaguectl train players/air_hockey.py:AirHockey --time 300
    leaguectl eval --greedy --against players/air_hockey.py:bot
    leaguectl watch --greedy --against players/air_hockey.py:bot -o hockey.gif

A goal is a point, and so is the other side's keeping the puck in its half for four seconds. The
match ends at three points, or after 40 seconds of 30 ticks. Positions are complex numbers, and each
seat sees the table turned so that its own goal is at -1.
"""

import numpy as np
from gymnasium import spaces

from leaguectl import Game, Seat, Step

HALF_WIDTH, HALF_GOAL, PUCK, MALLET = 0.5, 0.35, 0.04, 0.06
PUCK_SPEED, MALLET_SPEED = 0.1, 0.02
POINTS, TICKS, LONGEST_POSSESSION = 3, 1200, 120
TURN = np.array([1, -1])  # Multiplying by this turns the table for each seat.


def capped(z, most):
    return z * (most / np.maximum(abs(z), most))


def within(z, left, right, half_width):
    return np.clip(z.real, left, right) + 1j * np.clip(z.imag, -half_width, half_width)


class AirHockey(Game):
    can_restart = True  # Optional. Without it, a batch waits for its longest match.

    def __init__(self):
        seen, push = spaces.Box(-1, 1, (13,)), spaces.Box(-1, 1, (2,))
        self.seats = [Seat("left", 0, seen, push), Seat("right", 1, seen, push)]

    def reset(self, seeds):
        count = len(seeds)
        self.puck, self.puck_speed = np.zeros((2, count), complex)
        self.mallets, self.speeds = np.zeros((2, count, 2), complex)  # As their own seats see them.
        self.ticks, self.possession = np.zeros((2, count), int)
        self.points, self.serves = np.zeros((count, 2), int), np.zeros((count, 2 * POINTS))
        self.restart(np.arange(count), seeds)

    def restart(self, episodes, seeds):
        self.serves[episodes] = [np.random.default_rng(seed).random(2 * POINTS) for seed in seeds]
        self.ticks[episodes] = self.points[episodes] = 0
        self.serve(episodes)

    def serve(self, episodes):
        """The puck slides from the centre into either half."""
        draw = self.serves[episodes, self.points[episodes].sum(1) % (2 * POINTS)]
        angle = np.pi * (draw > 0.5) + 2 * (2 * draw % 1 - 0.5)
        self.puck[episodes], self.puck_speed[episodes] = 0, 0.02 * np.exp(1j * angle)
        self.mallets[episodes], self.speeds[episodes], self.possession[episodes] = -0.8, 0, 0

    def acting(self):
        return np.ones((len(self.puck), 2), bool)

    def observe(self, seat, episodes):
        mallets, speeds = self.mallets[episodes], self.speeds[episodes] / MALLET_SPEED
        own, other = (mallets[:, seat], speeds[:, seat]), (mallets[:, ~seat], speeds[:, ~seat])
        puck = self.puck[episodes], self.puck_speed[episodes] / PUCK_SPEED
        vectors = np.column_stack([*own, *puck, *other]) * [1, 1, TURN[seat], TURN[seat], -1, -1]
        clock = self.possession[episodes] / LONGEST_POSSESSION
        return np.column_stack([vectors.view(float), clock]).astype(np.float32), None

    def step(self, actions):
        push = capped(np.stack(actions, 1) @ [1, 1j], 1)
        wanted = self.mallets + (self.speeds + MALLET_SPEED * push) / 2
        moved = within(wanted, MALLET - 1, -MALLET, HALF_WIDTH - MALLET)
        self.mallets, self.speeds = moved, moved - self.mallets

        before = self.puck
        self.puck_speed = 0.995 * self.puck_speed
        self.puck = before + self.puck_speed
        for seat in (0, 1):
            self.hit(TURN[seat] * self.mallets[:, seat], TURN[seat] * self.speeds[:, seat])
        is_goal = (abs(self.puck.real) > 1 - PUCK) & (abs(self.puck.imag) < HALF_GOAL)
        self.bounce()

        self.ticks += 1
        self.possession = (self.possession + 1) * (before.real * self.puck.real > 0)
        has_point = is_goal | (self.possession >= LONGEST_POSSESSION)
        rewards = (has_point * np.sign(self.puck.real))[:, None] * TURN
        if has_point.any():
            self.points += rewards > 0
            self.serve(np.flatnonzero(has_point))
        return Step(rewards, terminated=(self.points.max(1) >= POINTS) | (self.ticks >= TICKS))

    def hit(self, mallet, speed):
        gap = self.puck - mallet
        if len(touching := np.flatnonzero(abs(gap) < PUCK + MALLET)):
            normal = np.exp(1j * np.angle(gap[touching]))
            closing = np.minimum(((self.puck_speed - speed)[touching] / normal).real, 0)
            self.puck[touching] = mallet[touching] + (PUCK + MALLET) * normal
            rebound = self.puck_speed[touching] - 1.9 * closing * normal
            self.puck_speed[touching] = capped(rebound, PUCK_SPEED)

    def bounce(self):
        inside = within(self.puck, PUCK - 1, 1 - PUCK, HALF_WIDTH - PUCK)
        beyond = (self.puck - inside).view(float)
        speed = self.puck_speed.view(float)
        speed[beyond * speed > 0] *= -0.9
        self.puck = inside

    def render_rgb(self, episode):
        y, x = np.ogrid[HALF_WIDTH:-HALF_WIDTH:160j, -1:1:320j]
        picture, (left, right) = np.full((160, 320, 3), 240, np.uint8), self.mallets[episode] * TURN
        picture[(abs(x) < 0.006) | (abs(abs(x + 1j * y) - 0.15) < 0.006)] = 200
        picture[(abs(x) > 0.98) & (abs(y) < HALF_GOAL)] = 60
        for seat, mallet, colour in (0, left, (0, 114, 178)), (1, right, (213, 94, 0)):
            picture[abs(x + 1j * y - mallet) < MALLET] = colour
            for point in range(1, 1 + self.points[episode, seat]):
                picture[abs(x + 1j * (y - 0.45) + 0.06 * point * TURN[seat]) < 0.02] = colour
        picture[abs(x + 1j * y - self.puck[episode]) < PUCK] = 30
        return picture


def bot(observations, masks):
    """Guards its goal. When a slow puck is in its half, it gets behind it and shoots at goal."""
    mallet, speed, puck, puck_speed = (observations[:, :8].reshape(-1, 4, 2) @ [1, 1j]).T
    ahead = within(puck + 4 * PUCK_SPEED * puck_speed, PUCK - 1, 1 - PUCK, HALF_WIDTH - PUCK)
    guard = -1 + 0.22 * np.exp(1j * np.angle(ahead + 1))
    aim = np.exp(1j * np.angle(1 - ahead))
    offset = (ahead - mallet) / aim  # Its real part is along the shot.
    behind = ahead - aim * (0.14 + 0.14j * np.sign(offset.imag) * (offset.real < 0.04))
    attack = np.where(offset.real > np.maximum(abs(offset.imag), 0.04), ahead + 0.05 * aim, behind)
    target = np.where((ahead.real < 0.03) & (abs(puck_speed) < 0.4), attack, guard)
    push = capped((target - mallet) / MALLET_SPEED - speed, 1)
    return np.column_stack([push.real, push.imag]).clip(-1, 1)


bot.batched = True
