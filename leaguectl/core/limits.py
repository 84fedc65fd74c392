"""Sizes past which leaguectl refuses at once instead of running out of memory or time."""

MAX_ACTIONS = 65_536
MAX_OBSERVATION = 4_000_000
MAX_SEATS = 64
MAX_PLAYERS = 100_000
MAX_EPISODES = 10_000_000
MAX_PARAMETERS = 1_000_000_000
MAX_MAGNITUDE = 1e15
"""Of a reward or an observed number. Sums of their squares must fit in float32."""
MAX_CONFIG_BYTES = 1_000_000
MAX_RESULTS_BYTES = 1_000_000_000
MAX_PLAYERS_IN_A_GAME = 1_000
MAX_TEMPERATURE = 1000
