"""Wrappers that run several instances of a game: one for each episode, or for each worker."""
