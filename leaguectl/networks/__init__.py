"""A player's networks: trunks, heads, action distributions, and the files that hold them."""
