"""Plays a job: games and policies in, outcomes and trajectories out."""
