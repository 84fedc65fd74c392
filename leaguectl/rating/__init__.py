"""Rating maths, as pure functions on arrays."""

NASH_CANDIDATES = 256
"""How far standings search for the Nash mixture. It is here so that `--help` needs no NumPy."""
