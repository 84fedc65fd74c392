"""The one rollout loop, for training, evaluation and play."""

from collections.abc import Mapping, Sequence

import numpy as np

from leaguectl.core.game import Game
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Outcomes
from leaguectl.core.settings import GameSettings
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.rollout.table import Observer, Table


def play(
    game: Game,
    settings: GameSettings,
    job: Job,
    cast: Mapping[str, Policy],
    observers: Sequence[Observer] = (),
    stopwatch: Stopwatch | None = None,
) -> Outcomes:
    """Plays every episode of `job` to its end. `cast` has a policy for each name in the job."""
    rng, stopwatch = np.random.default_rng(job.seed), stopwatch or Stopwatch()
    seeds = rng.integers(2**31, size=job.episodes)
    if settings.paired:
        seeds[1::2] = seeds[:-1:2]
    names = list(dict.fromkeys([job.player, *(match.opponent for match in job.matches)]))
    opponents = np.repeat(
        [names.index(match.opponent) for match in job.matches], [m.episodes for m in job.matches]
    )
    owners = np.stack([opponents * (job.sides != side) for side in (0, 1)])
    players = {name: cast[name] for name in names}

    tables, steps = [], 0
    for wave in np.array_split(np.arange(job.episodes), -(-job.episodes // game.max_episodes)):
        table = Table(game, settings, players, owners[:, wave], seeds[wave], observers, stopwatch)
        while table.live.any():
            table.move(rng)
        tables.append((table.side_returns(), table.stated, table.truncated))
        steps += table.moves_of_first

    returns, stated, truncated = (np.concatenate(part) for part in zip(*tables, strict=True))
    swapped = job.sides == 1
    return Outcomes(
        returns=np.where(swapped[:, None], returns[:, ::-1], returns),
        stated=np.where(swapped, -stated, stated),
        steps=steps,
        truncated=int(truncated.sum()),
    )
