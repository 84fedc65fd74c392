"""Games from outside, behind the Game protocol. `core/libraries.py` says how to add a library."""
