"""The training loop, evaluation, and where jobs run."""
