"""The reference workload as one jitted JAX program on pgx's Connect Four.

A step is a learner's move and the frozen copy's reply. Finished episodes restart at once, so every
batch is full. Prints the steady-state steps a second as JSON; compiling is not timed.
"""

import argparse
import json
import time

import jax
import jax.numpy as jnp
import optax
import pgx

BATCH, MINIBATCH, EPOCHS = 32768, 1024, 2
GAMMA, TRACE, CLIP = 0.997, 0.95, 0.2

env = pgx.make("connect_four")
optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(3e-4))


def initial_weights(key):
    shapes = [(84, 128, 2**0.5), (128, 128, 2**0.5), (128, 8, 0.01)]
    return [
        (jax.nn.initializers.orthogonal(gain)(k, (a, b)), jnp.zeros(b))
        for k, (a, b, gain) in zip(jax.random.split(key, 3), shapes, strict=True)
    ]


def forward(weights, observations, masks):
    x = observations.reshape(-1, 84).astype(jnp.float32)
    for w, b in weights[:-1]:
        x = jax.nn.relu(x @ w + b)
    x = x @ weights[-1][0] + weights[-1][1]
    return jax.nn.log_softmax(jnp.where(masks, x[:, :7], -1e9)), x[:, 7]


def where(condition, a, b):
    return jax.tree.map(
        lambda x, y: jnp.where(condition.reshape(-1, *[1] * (x.ndim - 1)), x, y), a, b
    )


def sample(weights, state, key):
    log_probs, values = forward(weights, state.observation, state.legal_action_mask)
    actions = jax.random.categorical(key, log_probs)
    return actions, jnp.take_along_axis(log_probs, actions[:, None], 1)[:, 0], values


def openings(frozen, key, envs):
    """Fresh episodes with the learner to move; in every other one the opponent has opened."""
    first, second = jax.random.split(key)
    state = jax.vmap(env.init)(jax.random.split(first, envs))
    opened = jax.vmap(env.step)(state, sample(frozen, state, second)[0])
    return where(jnp.arange(envs) % 2 == 1, opened, state)


def collect(weights, frozen, state, key):
    envs = len(state.current_player)
    fresh = openings(frozen, key, envs)

    def move(state, key):
        mine, theirs = jax.random.split(key)
        actions, log_probs, values = sample(weights, state, mine)
        middle = jax.vmap(env.step)(state, actions)
        after = jax.vmap(env.step)(middle, sample(frozen, middle, theirs)[0])
        rewards = (middle.rewards + after.rewards)[jnp.arange(envs), state.current_player]
        row = state.observation, state.legal_action_mask, actions, log_probs
        return where(after.terminated, fresh, after), (row, values, rewards, after.terminated)

    state, (rows, values, rewards, ended) = jax.lax.scan(
        move, state, jax.random.split(key, BATCH // envs)
    )

    def backwards(carry, step):
        (advantage, next_row), (value, reward, done) = carry, step
        advantage = reward + GAMMA * ~done * (next_row + TRACE * advantage) - value
        return (advantage, value), advantage

    last = forward(weights, state.observation, state.legal_action_mask)[1]
    _, advantages = jax.lax.scan(
        backwards, (jnp.zeros(envs), last), (values, rewards, ended), reverse=True
    )
    data = (*rows, advantages, advantages + values)
    flat = jax.tree.map(lambda x: x.reshape(BATCH, *x.shape[2:]), data)
    return state, flat, rewards.sum() / ended.sum()


def loss(weights, batch):
    observations, masks, actions, before, advantages, targets = batch
    log_probs, values = forward(weights, observations, masks)
    ratio = jnp.exp(jnp.take_along_axis(log_probs, actions[:, None], 1)[:, 0] - before)
    gain = jnp.minimum(ratio * advantages, ratio.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(1)
    return (-gain + 0.5 * (values - targets) ** 2 - 0.01 * entropy).mean()


@jax.jit
def iterate(learner, frozen, state, key):
    key, playing, shuffling = jax.random.split(key, 3)
    state, data, mean_return = collect(learner[0], frozen, state, playing)

    def descend(learner, rows):
        weights, moments = learner
        gradient = jax.grad(loss)(weights, jax.tree.map(lambda x: x[rows], data))
        change, moments = optimizer.update(gradient, moments)
        return (optax.apply_updates(weights, change), moments), None

    orders = [jax.random.permutation(k, BATCH) for k in jax.random.split(shuffling, EPOCHS)]
    learner, _ = jax.lax.scan(descend, learner, jnp.concatenate(orders).reshape(-1, MINIBATCH))
    return learner, state, key, mean_return


def measure(envs, seconds):
    key = jax.random.key(0)
    frozen = initial_weights(key)
    learner, state = (frozen, optimizer.init(frozen)), openings(frozen, key, envs)
    for _ in range(2):
        learner, state, key, mean_return = jax.block_until_ready(
            iterate(learner, frozen, state, key)
        )
    start, steps = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        learner, state, key, mean_return = jax.block_until_ready(
            iterate(learner, frozen, state, key)
        )
        steps += BATCH
    return {"steps_per_second": steps / elapsed, "mean_return": float(mean_return)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--envs", type=int, default=2048)
    arguments = parser.parse_args()
    print(json.dumps(measure(arguments.envs, arguments.seconds)))
